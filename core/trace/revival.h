/* A revival: traces ahead of time what a cycle's dead objects keep alive for their finalizers.
 *
 * That can be most of the heap. It must not be marked until the short weak handles are cleared, and by then
 * the final pause can no longer give up. So it is traced first, into a second bitmap that the pause later
 * merges into the marks. A revival begins in a final pause, once all that lives is marked. If that pause
 * gives up, the cycle's steps go on with it, and rescan the written pages for it as they do for the marking.
 * Nothing is taken out of the bitmap: what the program cuts off meanwhile, from an object that it has got
 * back through a weak reference, is kept as if it had been cut off after the pause.
 *
 * A revival that runs out of memory, or meets an object whose stores nobody watches, is dropped, and the
 * pause revives with no deadline. `marking` is the cycle's trace. Whoever has one of its tracers also has the
 * revival's tracer of the same index. */
#ifndef CORE_TRACE_REVIVAL_H
#define CORE_TRACE_REVIVAL_H

#include "core/trace/trace.h"

/* For the leader, once the marking is complete. Returns false if the marking's deadline came first. */
bool revival_trace(struct trace *marking, struct trace *revival);

/* The rest do nothing unless one has begun. This ends it, and returns its bytes. For the leader. */
size_t revival_merge(struct trace *marking);

/* For a step: scans for a moment, or returns false if there is no work. */
bool revival_step(const struct tracer *marker);

/* For a handle whose object is not marked, and for written pages within one region. */
void revival_sift(const struct tracer *marker, struct handle *handle, enum handle_kind kind,
                  struct object *object);
void revival_revisit(const struct tracer *marker, uintptr_t from, uintptr_t to);

#endif
