/* Moves all of gen1 into gen2 without tracing it, for a program that is building something large.
 *
 * No card is missing afterwards: what referred into gen1 now refers to its own generation, and what gen1
 * refers to in gen0 had its card already. To a cycle the regions are born marked, and written. For the
 * leader, in a pause, before a collection of gen0. */
#ifndef CORE_COLLECT_PROMOTE_H
#define CORE_COLLECT_PROMOTE_H

#include "core/collect/state.h"

/* Returns false, having done nothing, if a handle pins something in gen1, which must not grow older. */
bool promote_gen1(struct collector *collector);

#endif
