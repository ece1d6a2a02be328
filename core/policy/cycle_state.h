/* The states of a background cycle, in order. One variable holds the state, and all else derives from it. */
#ifndef CORE_POLICY_CYCLE_STATE_H
#define CORE_POLICY_CYCLE_STATE_H

#include <stdbool.h>

enum cycle_state {
    CYCLE_IDLE,
    CYCLE_MARKING,    /* tracing from the roots of the first pause */
    CYCLE_REVISITING, /* scanning written pages again, and tracing from them */
    CYCLE_FINISHING,  /* ready for the final pause */
    CYCLE_SWEEPING,
    CYCLE_LOGGING,    /* finding the references into sparse regions */
    CYCLE_COMPACTING, /* emptying those, a few in each pause */
};

static inline bool cycle_is_marking(enum cycle_state state) {
    return state >= CYCLE_MARKING && state <= CYCLE_FINISHING;
}

/* The collection of gen2 has begun and is not complete. Compaction comes after it. */
static inline bool cycle_is_collecting(enum cycle_state state) {
    return state >= CYCLE_MARKING && state <= CYCLE_SWEEPING;
}

static inline bool cycle_is_compacting(enum cycle_state state) {
    return state >= CYCLE_LOGGING;
}

#endif
