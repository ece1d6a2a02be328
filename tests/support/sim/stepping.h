/* A heap on the simulated machine whose markers take no turns. Its cycles advance when the test takes a turn
 * for them, and by the assists of a thread that allocates much. */
#ifndef TESTS_SUPPORT_SIM_STEPPING_H
#define TESTS_SUPPORT_SIM_STEPPING_H

#include "core/background/cycle.h"
#include "tests/support/fixture.h"

/* Call it before the first background collection. */
void marker_take_over(struct fixture *f);

/* Runs the first pause. */
void marker_start(struct fixture *f);

enum cycle_state marker_state(struct fixture *f);
/* Waits first, if the cycle rests between pauses. */
void marker_step(struct fixture *f);
void marker_run_to(struct fixture *f, enum cycle_state state);

#endif
