/* Where a tracer copies survivors: a gap for each route in each arena, so that a survivor stays on its node
 * and is counted by where it came from. A buffer's region belongs to that tracer alone. For the team, in a
 * pause. */
#ifndef CORE_TRACE_COPY_BUFFERS_H
#define CORE_TRACE_COPY_BUFFERS_H

#include "core/heap/gap_bins.h"
#include "core/trace/trace.h"

struct copy_buffer {
    struct gap gap;
    uintptr_t counted_to; /* what lies between here and gap.from is not yet in any total */
    enum copy_route route;
    unsigned arena_index;
    struct gap_finder finder;
};

ALWAYS_INLINE size_t copy_buffer_index(size_t arena_index, enum copy_route route) {
    return arena_index * ROUTE_COUNT + route;
}

/* Gives each tracer its buffers. Returns false if there is no memory. */
bool copy_buffers_create(struct trace *trace);

/* Cannot fail: the collection condemned no more than there is room to copy. */
void copy_buffer_refill(struct tracer *tracer, struct copy_buffer *buffer, size_t bytes);

/* Brings the tracer's copied bytes, and the live bytes of its regions, up to date. */
void copy_buffers_count(struct tracer *tracer);

/* Before the area's regions are collected or swept: no tracer goes on using them. */
void copy_buffers_drop(struct trace *trace, enum area area);

/* The most fresh regions that the team could take to copy this much along so many routes. */
size_t copy_buffers_worst_regions(const struct trace *trace, size_t bytes, unsigned route_count);

#endif
