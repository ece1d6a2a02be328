/* The table of what actors do, and the loop that draws from it. Every actor enters. */
#ifndef TOOLS_STRESS_OPERATIONS_H
#define TOOLS_STRESS_OPERATIONS_H

#include "tools/stress/actor.h"

/* Returns when the time is up or a check has failed. */
void operations_run(struct actor *actor);

#endif
