/* Finishes a trace: dependent handles, weak handles, finalization and the host's weak table, in .NET's order.
 * Afterwards every handle holds what the trace calls its survivor. For the leader, in a pause.
 *
 * A cycle's trace may run out of time on the way, and be taken up again in a later pause. That is safe at
 * each point where it can happen. Before the short weak handles are cleared, nothing has changed. They are
 * cleared all at once, so the program never sees some of them gone and others not. After that, the dead are
 * in the state of any object that waits for a finalizer: only a finalizer or a long weak handle leads to
 * them, and the cycle follows what the program then does with them as it follows any other reference. It
 * gives up only if no such handle leads to a finalizable object, since the host may have finalized that in
 * the pause; and once finalizers are queued, only if none refers to a dead object at all. */
#ifndef CORE_TRACE_WEAK_H
#define CORE_TRACE_WEAK_H

#include "core/trace/trace.h"

enum weak_outcome {
    WEAK_SETTLED,
    WEAK_OUT_OF_TIME,
    WEAK_PARTLY_SETTLED, /* out of time, but with less left for the next attempt whatever the program does */
};

/* Everything that the roots reach has been traced. A trace with no deadline is always settled. */
enum weak_outcome weak_settle(struct trace *trace);

#endif
