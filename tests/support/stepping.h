/* A heap whose background cycle advances only when the test says so. */
#ifndef TESTS_SUPPORT_STEPPING_H
#define TESTS_SUPPORT_STEPPING_H

#include "core/background/cycle.h"
#include "tests/support/fixture.h"

/* Call it before the first background collection. */
void marker_take_over(struct fixture *f);

/* Instead of that: cycles start as usual, but no marker ever takes a turn, so only assists move them on. */
void marker_leave_to_assists(struct fixture *f);

/* Runs the first pause. */
void marker_start(struct fixture *f);

enum cycle_state marker_state(struct fixture *f);
void marker_step(struct fixture *f);
void marker_run_to(struct fixture *f, enum cycle_state state);

#endif
