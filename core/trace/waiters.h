/* An index of the ephemerons that wait for their keys, by the key's address. A trace that has one reports
 * each object that it reaches, and gets that key's dependents on its stack. So a chain is traced like a list.
 *
 * The index only saves time. It may miss an ephemeron, for lack of memory or in a race with the key's
 * marking, since a round over all of them has the last word (ephemerons.h). And a cycle's may hold one that
 * the program has since overwritten. That dependent then lives through the cycle, as the old value of a
 * strong slot does once it has been scanned. It is safe to hold, because only gen2's objects wait for a
 * cycle, and none of those moves or is freed before the marking ends.
 *
 * Any tracer may add and report, in a pause or in a step. Nothing is taken out. */
#ifndef CORE_TRACE_WAITERS_H
#define CORE_TRACE_WAITERS_H

#include "core/trace/trace.h"

/* For the leader, or whoever has parked the markers. The first gives the trace an empty index, if there is
 * memory, and has it filled with the ephemerons that it meets. */
void waiters_begin(struct trace *trace);
void waiters_end(struct trace *trace);

/* For an ephemeron whose key did not seem alive, if `trace->adds_waiters`. The dependent may be NULL. */
void waiters_add(struct tracer *tracer, struct object *key, struct object *dependent);

/* If `trace->waiters`: fetches what adding for this key will touch. */
void waiters_prefetch(struct tracer *tracer, const struct object *key);

/* If `trace->waiters`: for an object that this tracer was the first to reach, by the address that slots still
 * hold. Pushes its dependents as WORK_UNVISITED. */
void waiters_release(struct tracer *tracer, const struct object *key);

#endif
