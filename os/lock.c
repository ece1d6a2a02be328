/* See lock.h. */
#include "os/lock.h"

#include "os/wait.h"

enum lock_state { FREE, HELD, HELD_WITH_SLEEPERS };

static THREAD_LOCAL unsigned held_by_rank[RANK_COUNT];
static THREAD_LOCAL bool is_order_suspended;

/* Several, or counting the waits for one lock would make all waiters queue for another. Atomic. */
enum { WAIT_COUNTERS = 32 };
static struct { _Alignas(UNSHARED_BYTES) uint64_t ns; } waits[WAIT_COUNTERS];

void lock_note_wait(uint64_t duration_ns) {
    add_relaxed(&waits[thread_processor() % WAIT_COUNTERS].ns, duration_ns);
}

uint64_t lock_waits_ns(void) {
    uint64_t sum_ns = 0;
    for (size_t i = 0; i < WAIT_COUNTERS; i++)
        sum_ns += load_relaxed(&waits[i].ns);
    return sum_ns;
}

void lock_order_suspend(bool is_suspended) {
    own(is_order_suspended) = is_suspended;
}

static void check_order(const struct lock *lock) {
    /* A collection callback may steer another heap, and so hold two collection locks. */
    unsigned forbidden_ranks = lock->rank == RANK_COLLECTION ? lock->rank : lock->rank + 1;
    for (unsigned rank = 0; DEBUG_CHECKS && rank < forbidden_ranks; rank++)
        if (own(held_by_rank)[rank] && !own(is_order_suspended))
            report_fatal("lock order: a lock of rank %u is taken under one of rank %u", lock->rank, rank);
}

static void note_acquired(struct lock *lock) {
    if (DEBUG_CHECKS) {
        own(held_by_rank)[lock->rank]++;
        store_relaxed(&lock->holder, thread_self());
    }
}

bool lock_is_mine(const struct lock *lock) {
    return load_relaxed(&lock->holder) == thread_self();
}

bool lock_is_taken(const struct lock *lock) {
    return load_relaxed(&lock->state) != FREE;
}

bool lock_try(struct lock *lock) {
    uint32_t free = FREE;
    await_turn();
    if (!compare_exchange(&lock->state, &free, HELD))
        return false;
    note_acquired(lock);
    return true;
}

static bool try_if_free(struct lock *lock) {
    await_turn();
    return load_relaxed(&lock->state) == FREE && lock_try(lock);
}

static void wait_for(struct lock *lock) {
    for (struct backoff backoff = {0}; backoff_wait_awake(&backoff);)
        if (try_if_free(lock))
            return;
    while (exchange_ordered(&lock->state, HELD_WITH_SLEEPERS) != FREE)
        futex_wait(&lock->state, HELD_WITH_SLEEPERS, 0);
    note_acquired(lock);
}

void lock_acquire_unordered(struct lock *lock) {
    DCHECK(!lock_is_mine(lock));
    if (try_if_free(lock))
        return;
    uint64_t since_ns = now_ns();
    wait_for(lock);
    if (lock->rank < RANK_THREAD_LIST)
        lock_note_wait(now_ns() - since_ns);
}

void lock_acquire(struct lock *lock) {
    check_order(lock);
    lock_acquire_unordered(lock);
}

void lock_release(struct lock *lock) {
    if (DEBUG_CHECKS) {
        CHECK(lock_is_mine(lock));
        own(held_by_rank)[lock->rank]--;
        store_relaxed(&lock->holder, 0);
    }
    await_turn();
    if (exchange_ordered(&lock->state, FREE) == HELD_WITH_SLEEPERS)
        futex_wake_one(&lock->state);
}
