/* `harrow tune`: searches, confirms the winner against the start in fresh runs, and writes the file.
 * Main thread only. */
#include "cli/grid.h"
#include "cli/jobs.h"
#include "cli/resolution.h"
#include "cli/runner.h"
#include "cli/tune_outcome.h"
#include "config/sources.h"
#include "config/writer.h"
#include "os/clock.h"
#include "os/messages.h"
#include "tools/run/process.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 120, SERVICE_SECONDS = 600, SURE_ROUNDS = 3, LEAST_ROUNDS = 6, MOST_ROUNDS = 30 };

/* No candidate's budgets may claim more than this part of memory. */
enum { MEMORY_DIVISOR = 4 };

static const char *const default_workloads[] = {"gcbench", NULL};

struct tuning_run {
    const struct options *options;
    const struct job *job;
    struct resolution start;
    struct runner runner;
    uint64_t started_ns;
    unsigned seconds;
};

static double seconds_left(const struct tuning_run *run) {
    return fmax(run->seconds - seconds_since(run->started_ns), 0);
}

static bool resolve(void *context, const struct changes *changes, struct blueprint *blueprint) {
    const struct resolution *start = &((const struct tuning_run *)context)->start;
    harrow_error ignored;
    if (!resolution_try(start, changes->assignments, changes->count, blueprint, &ignored))
        return false;
    size_t bytes = 0, limit_bytes = blueprint->hard_limit_bytes;
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        bytes += (size_t)least_budget_bytes(&blueprint->tuning, generation) * blueprint->fixed.nursery_count;
    return bytes <= start->memory.total_bytes / MEMORY_DIVISOR && (!limit_bytes || bytes <= limit_bytes);
}

/* The caller frees its name. */
static struct configuration configuration_for(struct tuning_run *run, const struct changes *changes) {
    struct blueprint blueprint = {0};
    resolve(run, changes, &blueprint);
    return (struct configuration){assignments_to_text(changes->assignments, changes->count),
                                  blueprint.fixed.server, changes->assignments, changes->count, .peer = NULL};
}

static bool measure(void *context, const struct changes *changes, double timeout_s,
                    struct measurement *measurement, double *elapsed_s, harrow_error *error) {
    struct tuning_run *run = context;
    struct configuration configuration = configuration_for(run, changes);
    struct fresh_run_setup setup = run->runner.setup;
    setup.timeout_s = fmin(setup.timeout_s, timeout_s);
    runner_show_status("%.0f s left: trying %.56s", seconds_left(run),
                       changes->count && configuration.name ? configuration.name : "the starting settings");
    uint64_t started_ns = now_ns();
    bool has_run = fresh_run_measure(&setup, run->job, &configuration, measurement, error);
    *elapsed_s = seconds_since(started_ns);
    runner_clear_status();
    free((char *)configuration.name);
    return has_run;
}

static enum exit_status conclude(struct tuning_run *run, const struct search *search,
                                 const struct experiment *experiment) {
    if (experiment->was_stopped)
        return command_fail(STATUS_INTERRUPTED, "interrupted; no file was written");
    if (experiment->series->failed)
        return runner_outcome(experiment);
    struct tune_outcome outcome = tune_judge(search, experiment);
    const struct configuration *chosen = outcome.chosen->configuration;
    harrow_error error;
    harrow_error cause;
    if (!resolution_finish(&run->start, chosen->assignments, chosen->assignment_count, SOURCE_OVERRIDE,
                           &error))
        return command_fail(STATUS_RUN_FAILED, "%s", error.message);
    outcome.path = outcome.meets_ceilings ? run->options->output_path : NULL;
    bool is_written = !outcome.path || config_write_file(&run->start.settings, outcome.path, &cause);
    outcome.path = is_written ? outcome.path : NULL;
    if (run->options->json)
        command_print_json(tune_outcome_to_json(&outcome));
    else
        tune_print_outcome(&outcome);
    if (!is_written)
        return command_fail(STATUS_RUN_FAILED, "%s", cause.message);
    return outcome.meets_ceilings
               ? STATUS_DONE
               : command_fail(STATUS_RUN_FAILED,
                              "no settings were found that stay under the ceilings; no file was written");
}

static enum exit_status confirm(struct tuning_run *run, const struct search *search) {
    struct configuration sides[] = {configuration_for(run, &(struct changes){.count = 0}),
                                    configuration_for(run, &search->best)};
    char *names[] = {(char *)sides[0].name, (char *)sides[1].name};
    sides[0].name = "start";
    bool has_winner = search->best.count && names[1];
    struct experiment_plan plan = {run->job,
                                   1,
                                   sides,
                                   has_winner ? 2 : 1,
                                   .min_rounds = has_winner ? LEAST_ROUNDS : SURE_ROUNDS,
                                   .max_rounds = MOST_ROUNDS,
                                   .sure_rounds = has_winner ? SURE_ROUNDS : 1,
                                   .time_budget_s = seconds_left(run),
                                   .compared = aim_metric(&search->aim)};
    struct experiment experiment = {0};
    enum exit_status status = runner_run(&run->runner, plan, &experiment)
                                  ? conclude(run, search, &experiment)
                                  : command_fail(STATUS_RUN_FAILED, "out of memory");
    experiment_release(&experiment);
    free(names[0]);
    free(names[1]);
    return status;
}

static enum exit_status tune(struct tuning_run *run) {
    const struct options *options = run->options;
    struct search search = {.aim = {options->goal, (double)options->max_pause_ns / 1e6,
                                    (double)options->max_memory_bytes / (1 << 20),
                                    .is_for_service = options->load.url != NULL},
                            .time_budget_s = run->seconds,
                            .resolve = resolve,
                            .measure = measure,
                            .must_stop = process_was_interrupted,
                            .context = run};
    harrow_error error;
    if (tuner_search(&search, &error) || process_was_interrupted())
        return confirm(run, &search);
    return command_fail(STATUS_RUN_FAILED, "%s failed with the starting settings: %s", run->job->name,
                        error.message);
}

/* A variable that observes or checks a program is meant for this shell, and not for wherever the tuned file
 * goes. Such a setting goes back to what the starting file said, if it said anything. */
static bool forget_observing_variables(struct settings *settings, const struct options *options,
                                       harrow_error *error) {
    static const enum setting_id ids[] = {SETTING_EVENT_LOG,
                                          SETTING_OUT_OF_MEMORY_SNAPSHOT,
                                          SETTING_CONTROL,
                                          SETTING_CONTROL_DIRECTORY,
                                          SETTING_VERIFY,
                                          SETTING_STRESS,
                                          SETTING_STRESS_MEMORY_FAILURES,
                                          SETTING_STRESS_DIRECT_ALLOCATION};
    const char *path = options->config_path ? options->config_path : config_file_in_environment(environ);
    struct settings file = {0};
    bool is_done = !path || config_read_file(&file, path, error);
    for (size_t i = 0; is_done && i < sizeof ids / sizeof ids[0]; i++)
        if (settings->requests[ids[i]].source == SOURCE_HARROW_VARIABLE)
            is_done = settings_restore(settings, &file, ids[i], error);
    settings_release(&file);
    return is_done;
}

static bool prepare(struct tuning_run *run, struct job_list *list, harrow_error *error) {
    const struct options *options = run->options;
    harrow_error cause;
    struct blueprint blueprint;
    if (!jobs_from_options(list, options, default_workloads, error))
        return false;
    if (list->count > 1)
        return fail_with(error, "give either a workload or a command, not both");
    if (options->output_path && !config_can_write(options->output_path, &cause))
        return fail_with(error, "%s", cause.message);
    run->job = list->jobs;
    return resolution_gather(&run->start, options, error) &&
           resolution_try(&run->start, NULL, 0, &blueprint, error) &&
           forget_observing_variables(&run->start.settings, options, error);
}

enum exit_status tune_command(const struct options *options) {
    unsigned usual_seconds = options->load.url ? SERVICE_SECONDS : DEFAULT_SECONDS;
    struct tuning_run run = {.options = options,
                             .runner = runner_for(options),
                             .started_ns = now_ns(),
                             .seconds = options->seconds ? options->seconds : usual_seconds};
    struct job_list list;
    harrow_error error;
    enum exit_status status =
        prepare(&run, &list, &error) ? tune(&run) : command_fail(STATUS_BAD_USAGE, "%s", error.message);
    resolution_release(&run.start);
    jobs_release(&list);
    return status;
}
