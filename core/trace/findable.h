/* Whether the program could reach dead objects, if a cycle's final pause gave up after the short weak handles
 * were cleared. Until the next attempt, the other weak handles would still lead to them.
 *
 * Both answers err towards true. For the leader, in a pause, once everything that lives is marked. */
#ifndef CORE_TRACE_FINDABLE_H
#define CORE_TRACE_FINDABLE_H

#include "core/trace/trace.h"

/* Through a handle or a weak slot. */
bool dead_can_be_found(const struct trace *trace);

/* A dead object whose type has a finalizer, through a handle and any number of other dead objects. */
bool finalizable_dead_can_be_found(const struct trace *trace);

#endif
