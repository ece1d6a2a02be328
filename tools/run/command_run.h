/* Measures any program that uses Harrow: settings go in through the environment, and figures come back in
 * event logs. One thread may enter. */
#ifndef TOOLS_RUN_COMMAND_RUN_H
#define TOOLS_RUN_COMMAND_RUN_H

#include "tools/run/fresh_run.h"

/* Runs the configuration's peer, or else the job's command: to its end, or under the job's load. Figures are
 * over all of its processes that created a heap. Fails if none did, unless it is a peer; and if any did,
 * where it stands for .NET's own collector. */
bool command_run_measure(const struct fresh_run_setup *setup, const struct job *job,
                         const struct configuration *configuration, struct measurement *measurement,
                         harrow_error *error);

#endif
