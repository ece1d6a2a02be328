/* Finishes a trace: dependent handles, weak handles, finalization and the host's weak table, in .NET's order.
 * Afterwards every handle holds what the tracer calls its survivor. For the leader, in a pause. */
#ifndef CORE_COLLECT_WEAK_H
#define CORE_COLLECT_WEAK_H

#include "core/collect/collector.h"

/* Everything that the roots reach has been traced. */
void weak_settle(struct collector *collector);

#endif
