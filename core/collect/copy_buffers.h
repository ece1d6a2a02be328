/* Where a worker copies survivors: a gap in a gen1 and in a gen2 region of each arena, so that a survivor
 * stays on its node. A buffer's region belongs to that worker alone. For the team, in a pause. */
#ifndef CORE_COLLECT_COPY_BUFFERS_H
#define CORE_COLLECT_COPY_BUFFERS_H

#include "core/collect/collector.h"

ALWAYS_INLINE size_t copy_buffer_index(size_t arena_index, enum generation generation) {
    return 2 * arena_index + generation - GEN1;
}

/* Cannot fail: the collection condemned no more than there is room to copy. */
void copy_buffer_refill(struct worker *worker, struct copy_buffer *buffer, size_t bytes);

/* Adds what the worker has copied to the totals. */
void copy_buffers_count(struct worker *worker);

/* Before `generation`'s regions are collected or swept: no worker goes on using them. */
void copy_buffers_drop(struct collector *collector, enum generation generation);

/* The most fresh regions that copying this much could take. */
size_t copy_buffers_worst_regions(const struct collector *collector, size_t bytes, unsigned workers);

#endif
