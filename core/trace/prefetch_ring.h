/* A short queue that delays work until the memory prefetched for it has arrived. Private to one worker. */
#ifndef CORE_TRACE_PREFETCH_RING_H
#define CORE_TRACE_PREFETCH_RING_H

#include "core/work/work_stack.h"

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

/* For a ring of objects that are reached: restocks an empty packet, with half of the ring too. That may hold
 * most of the work that is left, since each object may lead to a whole tree or list. */
ALWAYS_INLINE void ring_share(struct ring *ring, struct work_stack *stack) {
    if (work_has_packet(stack))
        return;
    size_t count =
        smaller((ring->put - ring->taken + !work_is_empty(stack)) / 2, (size_t)(stack->end - stack->top));
    for (size_t i = 0; i < count; i++)
        *stack->top++ = ring_take(ring) & ~(work_item)WORK_UNVISITED;
    work_share(stack, count);
}

#endif
