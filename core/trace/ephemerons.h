/* Dependent handles, and the ephemerons inside objects: traces from each dependent whose key is alive, until
 * no more keys come alive.
 *
 * The trace is complete when a round over all of them finds no such dependent that has not been reached. For
 * most programs that is the first round or the second. A chain would need one for each link, so if the second
 * finds any, the ephemerons that still wait are indexed by their keys (waiters.h). The team then follows
 * every chain to its end, and the time is linear. A trace that met chains last time indexes after its first
 * round. For the leader, in a pause. */
#ifndef CORE_TRACE_EPHEMERONS_H
#define CORE_TRACE_EPHEMERONS_H

#include "core/trace/trace.h"

/* Returns false if the trace ran out of time first. It then keeps its index, for steps to go on with. */
bool ephemerons_trace(struct trace *trace);

#endif
