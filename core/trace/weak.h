/* Finishes a trace: dependent handles, weak handles, finalization and the host's weak table, in .NET's order.
 * Afterwards every handle holds what the trace calls its survivor. For the leader, in a pause.
 *
 * This is never cut short: the program must not see some weak references cleared and others not. So a cycle
 * does its tracing beforehand, while it can still give up. See revival.h. */
#ifndef CORE_TRACE_WEAK_H
#define CORE_TRACE_WEAK_H

#include "core/trace/trace.h"

/* Everything that the roots reach has been traced; by a cycle, through ephemerons too. */
void weak_settle(struct trace *trace);

#endif
