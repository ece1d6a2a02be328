/* Measures any program that uses Harrow: settings go in through the environment, and figures come back in
 * event logs. One thread may enter. */
#ifndef TOOLS_RUN_COMMAND_RUN_H
#define TOOLS_RUN_COMMAND_RUN_H

#include "tools/run/fresh_run.h"

/* Unless it is a peer, fails if no process of the command created a heap. Figures are over all that did. */
bool command_run_measure(const struct fresh_run_setup *setup, char *const *command,
                         const struct configuration *configuration, struct measurement *measurement,
                         harrow_error *error);

#endif
