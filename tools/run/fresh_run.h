/* Measures a job in a process of its own, so that no run inherits another's pages or peak memory.
 * One thread may enter. */
#ifndef TOOLS_RUN_FRESH_RUN_H
#define TOOLS_RUN_FRESH_RUN_H

#include "tools/run/experiment.h"

/* What all the runs of an experiment share. They also inherit the environment. */
struct fresh_run_setup {
    double timeout_s;                     /* of a run, or of a service's first answer */
    const char *config_path;              /* may be NULL */
    const struct assignment *assignments; /* a configuration's own override these */
    size_t assignment_count;
    bool is_beside_stock; /* the command is a .NET program, which also runs on .NET's own collector */
};

bool fresh_run_measure(const struct fresh_run_setup *setup, const struct job *job,
                       const struct configuration *configuration, struct measurement *measurement,
                       harrow_error *error);

#endif
