/* Atomic access, waiting, the clock and helper threads. Any thread may enter.
 *
 * Memory order, argued once. What a thread wrote before it stopped is visible to the collector, and the
 * reverse, through the host's stop and resume. What a phase wrote is visible to the next through the
 * backend's join. So access within a phase is relaxed unless it publishes other memory, and then it is a
 * release paired with an acquire. Every wait spins briefly and then sleeps: threads may outnumber processors.
 */
#ifndef NUMA_SYNC_H
#define NUMA_SYNC_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define load_relaxed(address) __atomic_load_n(address, __ATOMIC_RELAXED)
#define load_acquire(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
#define load_ordered(address) __atomic_load_n(address, __ATOMIC_SEQ_CST)
#define store_relaxed(address, value) __atomic_store_n(address, value, __ATOMIC_RELAXED)
#define store_release(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)
#define store_ordered(address, value) __atomic_store_n(address, value, __ATOMIC_SEQ_CST)
#define add_relaxed(address, value) __atomic_fetch_add(address, value, __ATOMIC_RELAXED)
#define subtract_relaxed(address, value) __atomic_fetch_sub(address, value, __ATOMIC_RELAXED)
#define add_ordered(address, value) __atomic_fetch_add(address, value, __ATOMIC_SEQ_CST)
#define subtract_ordered(address, value) __atomic_fetch_sub(address, value, __ATOMIC_SEQ_CST)
#define or_relaxed(address, value) __atomic_fetch_or(address, value, __ATOMIC_RELAXED)
#define exchange_ordered(address, value) __atomic_exchange_n(address, value, __ATOMIC_SEQ_CST)
#define compare_exchange(address, expected, value)                                                           \
    __atomic_compare_exchange_n(address, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

#define ALWAYS_INLINE static inline __attribute__((always_inline, unused))
#define NEVER_INLINE __attribute__((noinline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* Two lines, because processors fetch them in pairs. */
enum { CACHE_LINE_BYTES = 64, UNSHARED_BYTES = 128 };

enum { NS_PER_US = 1000, NS_PER_MS = 1000000, NS_PER_S = 1000000000 };

uint64_t now_ns(void);
void sleep_ns(uint64_t duration_ns);

/* One wait for a condition that nobody signals. Starts zeroed. */
struct backoff {
    unsigned rounds;
};
void backoff_wait(struct backoff *backoff);

/* Returns once `*word` differs from `value`, or after `timeout_ns` if that is not 0, or spuriously. */
void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns);
void futex_wake_all(uint32_t *word);

/* A flag that threads wait on to be lowered. Starts zeroed, which is open. */
struct gate {
    uint32_t state;
};
void gate_close(struct gate *gate);
void gate_open(struct gate *gate);
void gate_pass(struct gate *gate);

/* A mutex that needs no set-up, spins before it sleeps, and may be reset to zero in a forked child. */
struct lock {
    uint32_t state;
};
bool lock_try(struct lock *lock);
void lock_acquire(struct lock *lock);
void lock_release(struct lock *lock);

/* Orders this thread's earlier stores before its later ones, as x86-64 does by itself. ThreadSanitizer has no
 * model of fences, and gcc refuses them under it. */
ALWAYS_INLINE void release_fence(void) {
#ifndef __SANITIZE_THREAD__
    __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
}

/* Makes every thread of the process pass a full memory barrier. Usable only if the first call succeeded. */
bool process_fence_register(void);
void process_fence(void);

/* Starts a thread with every signal blocked, so that the program's signals go to its own threads. */
bool helper_thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument);

#endif
