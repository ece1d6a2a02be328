/* A collection of gen0, or of gen0 and gen1. For the leader, in a pause.
 *
 * It cannot run out of memory: regions are condemned to be copied only as far as there is certain room, and
 * the survivors of the others stay in place. */
#ifndef CORE_COLLECT_YOUNG_H
#define CORE_COLLECT_YOUNG_H

#include "core/collect/state.h"

/* A collection of gen1 may also empty a batch of gen2's regions; else `batch` is NULL. */
void collect_young(struct collector *collector, enum generation oldest, const struct sparse_batch *batch);

#endif
