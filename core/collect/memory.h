/* The collector's own memory.
 *
 * Work stacks take a fixed share of the limit, and count in full against it. With no limit they are sized by
 * the reservation, and cost only as much as they have grown. For the holder of the collection lock. */
#ifndef CORE_COLLECT_MEMORY_H
#define CORE_COLLECT_MEMORY_H

#include "core/collect/state.h"

/* Each worker needs one in a pause, and each marker and assisting thread between pauses. */
static inline unsigned cycle_tracer_count(const struct backend *backend) {
    return (unsigned)larger(backend->worker_count,
                            backend->marker_count ? backend->marker_count + backend->assist_count : 0);
}

/* At creation: sets the capacity of the work stacks, and charges for them and the tracers. */
bool memory_charge_traces(struct collector *collector);

/* A cycle that is marking keeps the stacks that it began with, after both. */
void memory_discard_work_stacks(struct collector *collector);
void memory_change_limit(struct collector *collector, size_t limit_bytes);

#endif
