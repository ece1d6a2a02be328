/* Deals with handles while the program runs, so that a cycle's pauses need look at few of them.
 *
 * A stage's first pass sifts every handle, and leaves in SET_FOR_CYCLE only those that still matter. Storing
 * a reference to gen2 puts a handle back. Later passes and the pauses go by that set.
 *
 * While marking, a handle stops mattering once what it refers to is marked or young. That stays true: marks
 * are not taken back, and what enters gen2 is born marked. So the final pause sees only the handles that were
 * just stored, and those of objects that are probably dead. While logging, a handle stops mattering once it
 * is in the log of each tracked region that it refers to.
 *
 * For steps, and for workers in a pause. Each sifts some thousands, and returns false if none were left. */
#ifndef CORE_BACKGROUND_SIFTING_H
#define CORE_BACKGROUND_SIFTING_H

#include "core/trace/trace.h"

/* Shades what strong handles refer to, and the dependents of keys that are alive. */
bool sift_for_marking(struct handle_sifting *sifting, struct tracer *tracer);

bool sift_for_logging(struct handle_sifting *sifting, struct space *space);

#endif
