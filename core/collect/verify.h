/* The heap checker behind the Verify setting. It ends the process, with a message that names the object, the
 * slot and the type, at the first broken rule. It recounts each region's objects; core/heap/invariants.h
 * recounts the totals from the regions. For the leader, in a pause, outside any trace. */
#ifndef CORE_COLLECT_VERIFY_H
#define CORE_COLLECT_VERIFY_H

#include "core/collect/state.h"

/* `moment` is "before" or "after". */
void verify_heap(struct collector *collector, const char *moment);

/* At the end of background marking: whatever a root, a young object or a marked object refers to in gen2 is
 * marked. So marking again from the roots could find nothing new. */
void verify_marking(struct collector *collector);

#endif
