/* What a command line asks to have measured. Main thread only. */
#ifndef CLI_JOBS_H
#define CLI_JOBS_H

#include "cli/options.h"

struct job_list {
    struct job *jobs;
    size_t count;
    char *command_name;
};

/* The workloads among the operands, each at every scale and thread count, and the command. With none of
 * those, the workloads in `defaults`, which ends with NULL. After a failure too, the list must be released.
 */
bool jobs_from_options(struct job_list *list, const struct options *options, const char *const *defaults,
                       harrow_error *error);
void jobs_release(struct job_list *list);

#endif
