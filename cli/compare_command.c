/* `harrow compare`: an experiment whose configurations are the backends. Main thread only. */
#include "cli/contenders.h"
#include "cli/grid.h"
#include "cli/jobs.h"
#include "cli/results_table.h"
#include "cli/runner.h"
#include "tools/run/results_json.h"
#include "tools/run/results_text.h"
#include <string.h>

/* The time budget keeps a plain `harrow compare` under a minute, with room for a slow last round. */
enum { DEFAULT_ROUNDS = 5, DEFAULT_TIME_BUDGET_S = 45 };
/* With fewer rounds than these, hardly any difference between services is clear. */
enum { SERVICE_SURE_ROUNDS = 4, SERVICE_TIME_BUDGET_S = 360 };

static const char *const default_workloads[] = {"churn", "trees", "gcbench", "cache", "large", NULL};

static bool has_only_sides(const struct experiment *experiment) {
    const struct series *first = experiment->series;
    return !strchr(first->configuration->name, '=') &&
           (experiment->series_count == SIDE_COUNT || first[SIDE_COUNT].job != first->job);
}

static void print_results(const struct options *options, const struct experiment *experiment) {
    const char *size = workload_size_name(options->size);
    const struct job *job = experiment->series->job;
    json_object *result = json_object_new_object(), *rows = results_to_json(experiment);
    json_object_object_add(result, "kind", json_object_new_string("compare"));
    json_object_object_add(result, "size", json_object_new_string(size));
    json_object_object_add(result, "threads", json_object_new_uint64(options_threads(options)));
    json_object_object_add(result, "equal_budgets", json_object_new_boolean(options->equal_budgets));
    json_object_object_add(result, "interrupted", json_object_new_boolean(experiment->was_stopped));
    json_object_object_add(result, "results", rows);
    if (options->json) {
        command_print_json(json_object_get(result));
    } else if (options->csv) {
        results_print_csv(stdout, rows);
    } else if (options->command || experiment->was_stopped || !has_only_sides(experiment)) {
        results_print_verdicts(stdout, rows);
    } else if (options->threads.length > 1 || options->scales.length > 1) {
        printf("Size %s\n\n", size);
        results_print_scaling(experiment);
    } else {
        printf("Size %s, %u thread%s, %s\n\n", size, job->threads, job->threads == 1 ? "" : "s",
               options->equal_budgets ? "equal total budgets" : "each backend's own budgets");
        results_print_table(experiment);
    }
    json_object_put(result);
}

static enum exit_status compare(const struct options *options, const struct job_list *list,
                                const struct grid *grid) {
    unsigned rounds = options->runs ? options->runs : DEFAULT_ROUNDS;
    struct experiment_plan plan = {list->jobs,
                                   list->count,
                                   grid->points,
                                   grid->count,
                                   .min_rounds = rounds,
                                   .max_rounds = rounds,
                                   .sure_rounds = options->runs,
                                   .time_budget_s = DEFAULT_TIME_BUDGET_S};
    if (options->load.url && !options->runs) {
        plan.sure_rounds = SERVICE_SURE_ROUNDS;
        plan.time_budget_s = SERVICE_TIME_BUDGET_S;
    }
    return runner_run_and_print(options, plan, list->jobs, print_results);
}

enum exit_status compare_command(const struct options *options) {
    struct job_list list;
    struct contenders contenders;
    struct grid grid = {0};
    harrow_error error;
    enum exit_status status =
        jobs_from_options(&list, options, default_workloads, &error) &&
                contenders_prepare(&contenders, options, &error) &&
                grid_from_options(&grid, options, &contenders.configurations[contenders.first],
                                  contenders.last + 1 - contenders.first, &error)
            ? compare(options, &list, &grid)
            : command_fail(STATUS_BAD_USAGE, "%s", error.message);
    grid_release(&grid);
    jobs_release(&list);
    return status;
}
