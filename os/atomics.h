/* Atomic access and fences. Any thread may enter.
 *
 * Memory order, argued once. What a thread wrote before it stopped is visible to the collector, and the
 * reverse, through the host's stop and resume. What a phase wrote is visible to the next through the gang's
 * join. What a marker wrote is visible to a pause, and the reverse, through the markers' gate. So access
 * within a phase is relaxed unless it publishes other memory, and then it is a release paired with an
 * acquire. "Ordered" is sequentially consistent: it is for two threads that each write one word and then
 * read the other's. */
#ifndef OS_ATOMICS_H
#define OS_ATOMICS_H

#include "os/work.h"

#include <stdbool.h>
#include <stdint.h>

/* Threads meet only in these, so these are where the simulated machine may switch from one to another,
 * and where it follows cache lines. */
#ifdef HARROW_SIMULATED
#define ATOMIC_READ(access)                                                                                  \
    ({                                                                                                       \
        __auto_type value_read = (access);                                                                   \
        may_switch();                                                                                        \
        value_read;                                                                                          \
    })
#define ATOMIC_WRITE(access)                                                                                 \
    ({                                                                                                       \
        may_switch();                                                                                        \
        (access);                                                                                            \
        may_switch();                                                                                        \
    })
#define ATOMIC_CHANGE(access)                                                                                \
    ({                                                                                                       \
        count_work(WORK_ATOMIC, 1);                                                                          \
        may_switch();                                                                                        \
        ATOMIC_READ(access);                                                                                 \
    })
#define LINE_READ(address) ((__typeof__(&*(address)))count_line_read(address))
#define LINE_STORED(address) ((__typeof__(&*(address)))count_line_store(address))
#define LINE_CHANGED(address) ((__typeof__(&*(address)))count_line_change(address))
#else
#define LINE_READ(address) address
#define LINE_STORED(address) address
#define LINE_CHANGED(address) address
#define ATOMIC_READ(access) access
#define ATOMIC_WRITE(access) access
#define ATOMIC_CHANGE(access) access
#endif

#define load_relaxed(address) ATOMIC_READ(__atomic_load_n(LINE_READ(address), __ATOMIC_RELAXED))
#define load_acquire(address) ATOMIC_READ(__atomic_load_n(LINE_READ(address), __ATOMIC_ACQUIRE))
#define load_ordered(address) ATOMIC_READ(__atomic_load_n(LINE_READ(address), __ATOMIC_SEQ_CST))
#define store_relaxed(address, value)                                                                        \
    ATOMIC_WRITE(__atomic_store_n(LINE_STORED(address), value, __ATOMIC_RELAXED))
#define store_release(address, value)                                                                        \
    ATOMIC_WRITE(__atomic_store_n(LINE_STORED(address), value, __ATOMIC_RELEASE))
#define store_ordered(address, value)                                                                        \
    ATOMIC_WRITE(__atomic_store_n(LINE_STORED(address), value, __ATOMIC_SEQ_CST))
#define add_relaxed(address, value)                                                                          \
    ATOMIC_CHANGE(__atomic_fetch_add(LINE_CHANGED(address), value, __ATOMIC_RELAXED))
#define subtract_relaxed(address, value)                                                                     \
    ATOMIC_CHANGE(__atomic_fetch_sub(LINE_CHANGED(address), value, __ATOMIC_RELAXED))
#define add_ordered(address, value)                                                                          \
    ATOMIC_CHANGE(__atomic_fetch_add(LINE_CHANGED(address), value, __ATOMIC_SEQ_CST))
#define subtract_ordered(address, value)                                                                     \
    ATOMIC_CHANGE(__atomic_fetch_sub(LINE_CHANGED(address), value, __ATOMIC_SEQ_CST))
#define or_ordered(address, value)                                                                           \
    ATOMIC_CHANGE(__atomic_fetch_or(LINE_CHANGED(address), value, __ATOMIC_SEQ_CST))
#define and_ordered(address, value)                                                                          \
    ATOMIC_CHANGE(__atomic_fetch_and(LINE_CHANGED(address), value, __ATOMIC_SEQ_CST))
#define or_release(address, value)                                                                           \
    ATOMIC_CHANGE(__atomic_fetch_or(LINE_CHANGED(address), value, __ATOMIC_RELEASE))
#define or_relaxed(address, value)                                                                           \
    ATOMIC_CHANGE(__atomic_fetch_or(LINE_CHANGED(address), value, __ATOMIC_RELAXED))
#define and_relaxed(address, value)                                                                          \
    ATOMIC_CHANGE(__atomic_fetch_and(LINE_CHANGED(address), value, __ATOMIC_RELAXED))
#define exchange_ordered(address, value)                                                                     \
    ATOMIC_CHANGE(__atomic_exchange_n(LINE_CHANGED(address), value, __ATOMIC_SEQ_CST))
#define compare_exchange(address, expected, value)                                                           \
    ATOMIC_CHANGE(__atomic_compare_exchange_n(LINE_CHANGED(address), expected, value, false,                 \
                                              __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))

/* Makes `*maximum` at least `value`. */
ALWAYS_INLINE void raise_to(uint64_t *maximum, uint64_t value) {
    for (uint64_t seen = load_relaxed(maximum); seen < value && !compare_exchange(maximum, &seen, value);)
        continue;
}

/* Orders this thread's earlier stores before its later ones, as x86-64 does by itself. ThreadSanitizer has no
 * model of fences, and gcc refuses them under it. */
ALWAYS_INLINE void release_fence(void) {
#ifndef __SANITIZE_THREAD__
    __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
}

#endif
