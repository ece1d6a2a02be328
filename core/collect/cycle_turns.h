/* Keeps a cycle moving: what a marker does in its turn, and who asks for the cycle's next pause. */
#ifndef CORE_COLLECT_CYCLE_TURNS_H
#define CORE_COLLECT_CYCLE_TURNS_H

#include "core/collect/state.h"

/* A marker_turn, given the collector. It takes the collection lock at the end of a stage, so the caller must
 * be neither its holder nor a running thread of the program. */
uint64_t background_take_turn(void *argument, unsigned index);

/* Any thread: how long it is until the cycle may have the pause that it wants. */
uint64_t background_rest_ns(const struct collector *collector);

/* Under the collection lock, after a step found that its stage seems over: moves the cycle on if it is.
 * Returns how long to rest, if it is too soon after the last pause for another. */
uint64_t background_end_stage(struct collector *collector);

#endif
