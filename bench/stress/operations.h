/* The table of what actors do, and the loop that draws from it. Every actor enters. */
#ifndef BENCH_STRESS_OPERATIONS_H
#define BENCH_STRESS_OPERATIONS_H

#include "bench/stress/actor.h"

/* Returns when the time is up or a check has failed. */
void operations_run(struct actor *actor);

#endif
