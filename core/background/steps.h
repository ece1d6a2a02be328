/* A cycle's work beside the program, in steps of about a tenth of a millisecond.
 *
 * Any thread may take a step. It borrows one of the cycle's tracers for it, and between steps owns nothing;
 * so a thread that is descheduled or goes away strands no work. A stage is over when nobody is in a step and
 * no work is left. The last to leave the gate empty-handed only suspects that: the holder of the collection
 * lock makes sure, with the gate closed. */
#ifndef CORE_BACKGROUND_STEPS_H
#define CORE_BACKGROUND_STEPS_H

#include "core/background/cycle.h"

enum step_result {
    STEP_WORKED,
    STEP_LEFT_SPARE_WORK, /* it worked, and another thread would find some too */
    STEP_FOUND_NO_WORK,   /* but others are in steps, and may make some */
    STEP_STAGE_SEEMS_OVER,
    STEP_GATE_CLOSED,
    STEP_NO_CYCLE,
};

/* `home` is the tracer to try first. */
enum step_result steps_take_one(struct cycle *cycle, unsigned home);

/* Sweeps a little. Returns false if it found nothing to claim. Within a step, or a phase. */
bool steps_sweep(struct cycle *cycle, unsigned home_arena);

/* The rest is for the holder of the collection lock. */

/* Once the gate is closed and empty: whether the stage has no work left. */
bool steps_are_exhausted(const struct cycle *cycle);

/* Opens the gate again. */
void steps_resume(struct cycle *cycle);

#endif
