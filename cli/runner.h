/* Runs experiments for a subcommand: in fresh processes, with progress on a terminal, until Ctrl-C. Main
 * thread only. */
#ifndef CLI_RUNNER_H
#define CLI_RUNNER_H

#include "cli/commands.h"
#include "tools/run/fresh_run.h"

struct runner {
    struct fresh_run_setup setup;
    const struct experiment_plan *plan;
    uint64_t started_ns; /* of the experiment under way */
    size_t runs_done;
};

struct runner runner_for(const struct options *options);

/* Fills in how the plan's runs are made. False if there is no memory. */
bool runner_run(struct runner *runner, struct experiment_plan plan, struct experiment *experiment);

/* One line on standard error, if that is a terminal, until it is cleared. */
void runner_show_status(const char *format, ...) __attribute__((format(printf, 1, 2)));
void runner_clear_status(void);

/* Names each series that failed, or did not run as it was asked to, on standard error. */
enum exit_status runner_outcome(const struct experiment *experiment);

typedef void experiment_printer(const struct options *options, const struct experiment *experiment);

/* Sets the job's least heap, or else says why not. */
enum exit_status runner_find_min_heap(const struct runner *runner, struct job *job);

/* The whole of a subcommand that has one experiment: runs it, prints it and gives its outcome. `jobs` are the
 * plan's, whose least heaps it finds first if a limit is a multiple of those. */
enum exit_status runner_run_and_print(const struct options *options, struct experiment_plan plan,
                                      struct job *jobs, experiment_printer *print);

#endif
