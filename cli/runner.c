/* See runner.h. */
#include "cli/runner.h"

#include "os/clock.h"
#include "tools/run/min_heap.h"
#include "tools/run/process.h"

#include <math.h>
#include <stdarg.h>
#include <unistd.h>

struct runner runner_for(const struct options *options) {
    process_catch_interrupts();
    return (struct runner){.setup = {options->timeout_s, options->config_path, options->assignments,
                                     options->assignment_count,
                                     .is_beside_stock = options->given & OPTION_STOCK}};
}

void runner_show_status(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (isatty(STDERR_FILENO))
        vfprintf(stderr, format, arguments);
    va_end(arguments);
}

void runner_clear_status(void) {
    runner_show_status("\r\033[K");
}

static void show_progress(const struct runner *runner, const struct series *series) {
    const struct experiment_plan *plan = runner->plan;
    size_t round = series->run_count + 1, round_runs = plan->job_count * plan->configuration_count;
    size_t runs = round_runs * (round > plan->min_rounds ? round : plan->min_rounds);
    runner_show_status("round %zu: %.24s, %.32s", round, series->job->name, series->configuration->name);
    if (runner->runs_done == 0)
        return;
    double elapsed_s = seconds_since(runner->started_ns);
    double left_s = elapsed_s / (double)runner->runs_done * (double)(runs - runner->runs_done);
    if (plan->sure_rounds < plan->min_rounds)
        left_s = fmin(left_s, fmax(plan->time_budget_s - elapsed_s, 0));
    runner_show_status("; %d:%02d left", (int)left_s / 60, (int)left_s % 60);
}

static bool measure(void *context, const struct series *series, struct measurement *measurement,
                    harrow_error *error) {
    struct runner *runner = context;
    show_progress(runner, series);
    bool is_measured =
        fresh_run_measure(&runner->setup, series->job, series->configuration, measurement, error);
    runner->runs_done++;
    runner_clear_status();
    return is_measured;
}

bool runner_run(struct runner *runner, struct experiment_plan plan, struct experiment *experiment) {
    plan.measure = measure;
    plan.must_stop = process_was_interrupted;
    plan.context = runner;
    *runner = (struct runner){runner->setup, &plan, now_ns(), 0};
    bool has_run = experiment_run(experiment, &plan);
    runner->plan = NULL;
    return has_run;
}

enum exit_status runner_outcome(const struct experiment *experiment) {
    enum exit_status status = STATUS_DONE;
    fflush(stdout);
    for (const struct series *series = experiment->series;
         series < experiment->series + experiment->series_count; series++) {
        if (series->failed)
            status = command_fail(STATUS_RUN_FAILED, "%s failed on %s: %s", series->job->name,
                                  series->configuration->name, series->error.message);
        if (series_overridden_setting(series))
            fprintf(
                stderr,
                "harrow: warning: the program sets %s itself, so the row '%s' is not what its name says\n",
                series_overridden_setting(series), series->configuration->name);
    }
    return experiment->was_stopped
               ? command_fail(STATUS_INTERRUPTED, "interrupted; the results are of the runs that finished")
               : status;
}

enum exit_status runner_find_min_heap(const struct runner *runner, struct job *job) {
    harrow_error error;
    runner_show_status("finding the least heap of %.48s", job->name);
    bool is_found = min_heap_find(&runner->setup, job, &error);
    runner_clear_status();
    if (process_was_interrupted())
        return command_fail(STATUS_INTERRUPTED, "interrupted");
    return is_found ? STATUS_DONE : command_fail(STATUS_RUN_FAILED, "%s", error.message);
}

static bool has_multiples(const struct experiment_plan *plan) {
    for (const struct configuration *one = plan->configurations;
         one < plan->configurations + plan->configuration_count; one++)
        for (size_t i = 0; i < one->assignment_count; i++)
            if (heap_multiple(one->assignments[i]))
                return true;
    return false;
}

enum exit_status runner_run_and_print(const struct options *options, struct experiment_plan plan,
                                      struct job *jobs, experiment_printer *print) {
    struct runner runner = runner_for(options);
    for (struct job *job = jobs; has_multiples(&plan) && job < jobs + plan.job_count; job++) {
        enum exit_status status = runner_find_min_heap(&runner, job);
        if (status != STATUS_DONE)
            return status;
        fprintf(stderr, "harrow: note: 1x is %.1f MiB for %s\n", (double)job->min_heap_bytes / (1 << 20),
                job->name);
    }
    struct experiment experiment;
    if (!runner_run(&runner, plan, &experiment))
        return command_fail(STATUS_RUN_FAILED, "out of memory");
    print(options, &experiment);
    enum exit_status status = runner_outcome(&experiment);
    experiment_release(&experiment);
    return status;
}
