/* `harrow compare`: an experiment whose configurations are the backends. Main thread only. */
#include "bench/fresh_run.h"
#include "bench/results_json.h"
#include "cli/commands.h"
#include "cli/contenders.h"
#include "cli/results_table.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* The time budget keeps a plain `harrow compare` under a minute, with room for a slow last round. */
enum { DEFAULT_ROUNDS = 5, DEFAULT_TIME_BUDGET_S = 45 };

static const struct workload *const default_workloads[] = {
    &churn_workload, &trees_workload, &gcbench_workload, &cache_workload, &large_workload};

static bool measure_with_progress(void *setup, const struct series *series, struct measurement *measurement,
                                  harrow_error *error) {
    bool is_terminal = isatty(STDERR_FILENO);
    if (is_terminal)
        fprintf(stderr, "round %zu: %s on %s ...", series->run_count + 1, series->job->workload->name,
                series->configuration->name);
    bool measured = fresh_run_measure(setup, series->job, series->configuration, measurement, error);
    if (is_terminal)
        fputs("\r\033[K", stderr);
    return measured;
}

static void print_results(const struct options *options, unsigned threads,
                          const struct experiment *experiment) {
    const char *size = workload_size_name(options->size);
    if (options->json) {
        json_object *result = json_object_new_object();
        json_object_object_add(result, "size", json_object_new_string(size));
        json_object_object_add(result, "threads", json_object_new_uint64(threads));
        json_object_object_add(result, "equal_budgets", json_object_new_boolean(options->equal_budgets));
        json_object_object_add(result, "results", results_to_json(experiment));
        command_print_json(result);
    } else if (options->threads.length > 1 || options->scales.length > 1) {
        printf("Size %s\n\n", size);
        results_print_scaling(experiment);
    } else {
        printf("Size %s, %u thread%s, %s\n\n", size, threads, threads == 1 ? "" : "s",
               options->equal_budgets ? "equal total budgets" : "each backend's own budgets");
        results_print_table(experiment);
    }
}

static enum exit_status report_failures(const struct experiment *experiment) {
    enum exit_status status = STATUS_DONE;
    for (size_t i = 0; i < experiment->series_count; i++) {
        const struct series *series = &experiment->series[i];
        if (series->failed)
            status = command_fail(STATUS_RUN_FAILED, "%s failed on %s: %s", series->job->workload->name,
                                  series->configuration->name, series->error.message);
    }
    return status;
}

static enum exit_status compare(const struct options *options, const struct job *jobs, size_t job_count) {
    struct contenders contenders;
    harrow_error error;
    if (!contenders_prepare(&contenders, options, &error))
        return command_fail(STATUS_BAD_USAGE, "%s", error.message);

    struct fresh_run_setup setup = {
        .harrow_path = "/proc/self/exe",
        .config_path = options->config_path,
        .assignments = options->assignments,
        .assignment_count = options->assignment_count,
    };
    struct experiment_plan plan = {
        .jobs = jobs,
        .job_count = job_count,
        .configurations = contenders.configurations,
        .configuration_count = SIDE_COUNT,
        .max_rounds = options->runs ? options->runs : DEFAULT_ROUNDS,
        .time_budget_s = options->runs ? INFINITY : DEFAULT_TIME_BUDGET_S,
        .measure = measure_with_progress,
        .context = &setup,
    };
    struct experiment experiment;
    if (!experiment_run(&experiment, &plan))
        return command_fail(STATUS_RUN_FAILED, "out of memory");
    print_results(options, jobs->threads, &experiment);
    enum exit_status status = report_failures(&experiment);
    experiment_release(&experiment);
    return status;
}

/* Adds the workload at each scale, and within that at each thread count. Returns how many that is. */
static size_t add_jobs(struct job *jobs, const struct options *options, const struct workload *workload) {
    struct job job = options_job(options, workload);
    size_t count = 0, thread_counts = workload->threading == THREADING_NONE ? 0 : options->threads.length;
    for (size_t scale = 0; scale < options->scales.length; scale++) {
        job.scale = options->scales.values[scale];
        for (size_t i = 0; i == 0 || i < thread_counts; i++) {
            job.threads = thread_counts ? options->threads.values[i] : job.threads;
            jobs[count++] = job;
        }
    }
    return count;
}

enum exit_status compare_command(const struct options *options) {
    size_t count = options->operand_count ? options->operand_count
                                          : sizeof default_workloads / sizeof default_workloads[0];
    struct job *jobs = calloc(count * MAX_LIST_LENGTH * MAX_LIST_LENGTH, sizeof *jobs);
    if (!jobs)
        return command_fail(STATUS_RUN_FAILED, "out of memory");
    harrow_error error;
    size_t found = 0, job_count = 0;
    for (const struct workload *workload; found < count; found++) {
        workload = options->operand_count ? workload_find(options->operands[found], &error)
                                          : default_workloads[found];
        if (!workload)
            break;
        job_count += add_jobs(jobs + job_count, options, workload);
    }
    enum exit_status status = found == count ? compare(options, jobs, job_count)
                                             : command_fail(STATUS_BAD_USAGE, "%s", error.message);
    free(jobs);
    return status;
}
