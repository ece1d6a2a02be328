/* A mutex that spins before it sleeps, and the order in which such locks are taken.
 *
 * A thread may take a lock only if its rank is lower than that of every lock that the thread holds; or if
 * both are collection locks, since a callback may steer another heap. Debug builds check that, and who holds
 * what. Any thread may enter. */
#ifndef OS_LOCK_H
#define OS_LOCK_H

#include "os/atomics.h"
#include "os/check.h"
#include "os/threads.h"

/* From the innermost lock to the outermost. */
enum lock_rank {
    RANK_LEAF, /* nothing is taken under it */
    RANK_ARENA,
    RANK_HANDLE_SHARD,
    RANK_NURSERY,
    RANK_RELEASES,
    RANK_THREAD_LIST, /* the host's, held throughout a pause */
    RANK_COLLECTION,
    RANK_UNORDERED, /* any lock may be taken under it, and it under any, with lock_acquire_unordered */
    RANK_COUNT,
};

/* A zeroed one is a free leaf. */
struct lock {
    uint32_t state;
    enum lock_rank rank;
    thread_id holder; /* kept only in debug builds; atomic */
};

bool lock_try(struct lock *lock);
void lock_acquire(struct lock *lock);
void lock_release(struct lock *lock);

/* For holding many locks of one rank, which cannot deadlock if they are taken in the order of their indexes.
 */
void lock_acquire_unordered(struct lock *lock);

/* A fork takes the locks of every heap in the process, in the sequence of one list. This turns the check of
 * the order off and on for the calling thread. */
void lock_order_suspend(bool is_suspended);

/* The time for which the process's threads have waited for locks, added up. The outer locks are held
 * throughout a pause, so whoever waits for one reports the part that was no pause. */
uint64_t lock_waits_ns(void);
void lock_note_wait(uint64_t duration_ns);

bool lock_is_mine(const struct lock *lock);  /* in debug builds */
bool lock_is_taken(const struct lock *lock); /* by anybody, at this moment */

/* Every build checks that somebody holds the lock, and a debug build that it is this thread. */
#define require_locked(lock)                                                                                 \
    do {                                                                                                     \
        CHECK(load_relaxed(&(lock)->state));                                                                 \
        DCHECK(lock_is_mine(lock));                                                                          \
    } while (0)

#endif
