/* Marking: the trace of a full collection, and that of a cycle.
 *
 * A cycle's trace follows only references into gen2, and also runs beside the program, inside the markers'
 * gate. Any thread may enter with a tracer that it has to itself. */
#ifndef CORE_TRACE_MARK_H
#define CORE_TRACE_MARK_H

#include "core/trace/trace.h"

extern const struct trace_method marking_method;

/* Marks an object in the heap and queues it, unless it is marked or none of this trace's business. */
void mark_shade(struct tracer *tracer, struct object *object);

/* A seed: marks from the roots and the strong handles. In a full collection it also notes the pins. */
void mark_roots(struct tracer *tracer, void *unused);

/* For a cycle's trace: scans for about a tenth of a millisecond, or until the stack is empty. */
void mark_step(struct tracer *tracer);

/* Scans again the slots of marked objects in [from, to), within one region. */
void mark_revisit(struct tracer *tracer, uintptr_t from, uintptr_t to);

#endif
