/* Marking: the trace of a full collection, by the team, and of a background cycle, by its marker.
 *
 * The marker follows only references into gen2, and runs beside the program; it is used under the collection
 * lock. A worker is the marker if it is collector->marker. */
#ifndef CORE_COLLECT_MARK_H
#define CORE_COLLECT_MARK_H

#include "core/collect/team.h"

extern const struct tracer marking_tracer;

/* Marks an object in the heap and queues it, unless it is marked or none of this worker's business. */
void mark_shade(struct worker *worker, struct object *object);

/* A phase's seed: marks from the roots and the strong handles, and notes pins in the plan table. */
void mark_roots(struct worker *worker);

/* The marker scans about `object_count` objects. Returns whether more are queued. */
bool mark_step(struct worker *marker, size_t object_count);

/* Scans again the slots of marked objects in [from, to), within one region. */
void mark_revisit(struct worker *worker, uintptr_t from, uintptr_t to);

#endif
