/* Moves the young generations into gen2 as they are, without tracing them.
 *
 * That needs no roots, cards or handles, only a walk of gen0 to find where its objects start. What was dead
 * stays until gen2 is collected, and refers to nothing that has moved or been freed: it was alive at the last
 * pause, or was made since. Afterwards nothing is young, so no card is needed. To a cycle the regions are
 * born marked, and written. For the leader, in a pause. */
#ifndef CORE_COLLECT_PROMOTE_H
#define CORE_COLLECT_PROMOTE_H

#include "core/collect/state.h"

/* Returns false, having done nothing, if the plan is to trace them. */
bool promote_if_planned(struct collector *collector);

#endif
