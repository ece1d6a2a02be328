/* A short queue that delays work until the memory prefetched for it has arrived. Private to one worker. */
#ifndef CORE_TRACE_PREFETCH_RING_H
#define CORE_TRACE_PREFETCH_RING_H

#include "os/compiler.h"

#include <stddef.h>

enum { RING_CAPACITY = 32 };

/* The entries live apart, so that the two counters can stay in registers. */
struct ring {
    uintptr_t *entries; /* RING_CAPACITY of them */
    size_t taken, put;
};

ALWAYS_INLINE bool ring_is_empty(const struct ring *ring) {
    return ring->put == ring->taken;
}

ALWAYS_INLINE bool ring_is_full(const struct ring *ring) {
    return ring->put - ring->taken == RING_CAPACITY;
}

ALWAYS_INLINE void ring_put(struct ring *ring, uintptr_t entry) {
    ring->entries[ring->put++ % RING_CAPACITY] = entry;
}

ALWAYS_INLINE uintptr_t ring_middle(const struct ring *ring) {
    return ring->entries[(ring->taken + ring->put) / 2 % RING_CAPACITY];
}

ALWAYS_INLINE uintptr_t ring_take(struct ring *ring) {
    return ring->entries[ring->taken++ % RING_CAPACITY];
}

#endif
