/* See lock.h. */
#include "os/lock.h"

#include "os/wait.h"

enum lock_state { FREE, HELD, HELD_WITH_SLEEPERS };

/* Its address also names the thread, and unlike a thread id stays the same in a forked child. */
static _Thread_local unsigned held_by_rank[RANK_COUNT];

static _Thread_local bool is_order_suspended;

void lock_order_suspend(bool is_suspended) {
    is_order_suspended = is_suspended;
}

static void check_order(const struct lock *lock) {
    /* A collection callback may steer another heap, and so hold two collection locks. */
    unsigned forbidden_ranks = lock->rank == RANK_COLLECTION ? lock->rank : lock->rank + 1;
    for (unsigned rank = 0; DEBUG_CHECKS && rank < forbidden_ranks; rank++)
        if (held_by_rank[rank] && !is_order_suspended)
            report_fatal("lock order: a lock of rank %u is taken under one of rank %u", lock->rank, rank);
}

static void note_acquired(struct lock *lock) {
    if (DEBUG_CHECKS) {
        held_by_rank[lock->rank]++;
        store_relaxed(&lock->holder, held_by_rank);
    }
}

bool lock_is_mine(const struct lock *lock) {
    return load_relaxed(&lock->holder) == held_by_rank;
}

bool lock_is_taken(const struct lock *lock) {
    return load_relaxed(&lock->state) != FREE;
}

bool lock_has_sleepers(const struct lock *lock) {
    return load_relaxed(&lock->state) == HELD_WITH_SLEEPERS;
}

bool lock_try(struct lock *lock) {
    uint32_t free = FREE;
    if (!compare_exchange(&lock->state, &free, HELD))
        return false;
    note_acquired(lock);
    return true;
}

void lock_acquire_unordered(struct lock *lock) {
    DCHECK(!lock_is_mine(lock));
    struct backoff backoff = {0};
    do {
        if (load_relaxed(&lock->state) == FREE && lock_try(lock))
            return;
    } while (backoff_wait_awake(&backoff));
    while (exchange_ordered(&lock->state, HELD_WITH_SLEEPERS) != FREE)
        futex_wait(&lock->state, HELD_WITH_SLEEPERS, 0);
    note_acquired(lock);
}

void lock_acquire(struct lock *lock) {
    check_order(lock);
    lock_acquire_unordered(lock);
}

void lock_release(struct lock *lock) {
    if (DEBUG_CHECKS) {
        CHECK(lock_is_mine(lock));
        held_by_rank[lock->rank]--;
        store_relaxed(&lock->holder, NULL);
    }
    if (exchange_ordered(&lock->state, FREE) == HELD_WITH_SLEEPERS)
        futex_wake_one(&lock->state);
}
