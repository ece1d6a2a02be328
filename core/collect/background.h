/* Keeps a cycle moving: what a marker does in its turn, and who asks for the cycle's next pause. */
#ifndef CORE_COLLECT_BACKGROUND_H
#define CORE_COLLECT_BACKGROUND_H

#include "core/collect/state.h"

/* A marker_turn. It takes the collection lock at the end of a stage, so the caller must be neither its holder
 * nor a running thread of the program. */
uint64_t background_take_turn(void *collector, unsigned index);

#endif
