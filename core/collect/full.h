/* A blocking collection of every generation: mark, sweep, and slide where that pays. It needs no spare
 * memory. For the leader, in a pause, with no cycle under way. */
#ifndef CORE_COLLECT_FULL_H
#define CORE_COLLECT_FULL_H

#include "core/collect/state.h"

void collect_full(struct collector *collector);

#endif
