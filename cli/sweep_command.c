/* `harrow sweep`: an experiment over a grid of settings. Main thread only. */
#include "cli/grid.h"
#include "cli/jobs.h"
#include "cli/runner.h"
#include "tools/run/results_json.h"
#include "tools/run/results_text.h"

/* Rounds past the least are for differences that are not yet settled, and only within the time. */
enum { LEAST_ROUNDS = 6, MOST_ROUNDS = 30, EXTRA_ROUNDS_WITHIN_S = 120 };

static const char *const default_workloads[] = {"gcbench", NULL};

/* The baseline is a row of the first shard only, so that the shards' rows together are the grid. */
static json_object *shard_rows(const struct options *options, const struct experiment *experiment) {
    json_object *rows = json_object_new_array();
    for (const struct series *series = experiment->series;
         series < experiment->series + experiment->series_count; series++)
        if ((series->run_count || series->failed) &&
            (options->shard == 1 || series->configuration != experiment->series->configuration))
            json_object_array_add(rows, series_to_json(series));
    return rows;
}

static void print_results(const struct options *options, const struct experiment *experiment) {
    /* Shards know each other by it, so theirs is the first point even if that has failed. */
    const char *baseline =
        (options->shard_count > 1 ? experiment->series : experiment->series->baseline)->configuration->name;
    json_object *result = json_object_new_object(), *rows = shard_rows(options, experiment);
    json_object_object_add(result, "kind", json_object_new_string("sweep"));
    json_object_object_add(result, "baseline", json_object_new_string(baseline));
    json_object_object_add(result, "shard", json_object_new_uint64(options->shard));
    json_object_object_add(result, "shards", json_object_new_uint64(options->shard_count));
    json_object_object_add(result, "interrupted", json_object_new_boolean(experiment->was_stopped));
    json_object_object_add(result, "results", rows);
    if (options->json) {
        command_print_json(json_object_get(result));
    } else if (options->csv) {
        results_print_csv(stdout, rows);
    } else {
        results_print_verdicts(stdout, rows);
        if (!options->load.url) /* a service's table explains itself, and ends in its verdicts */
            puts(
                "\nMedians, but for the longest pause and stall of any run. A ratio is against the baseline, "
                "over runs in "
                "alternation.");
    }
    json_object_put(result);
}

static enum exit_status sweep(const struct options *options, const struct job_list *list,
                              const struct grid *grid) {
    unsigned rounds = options->runs ? options->runs : LEAST_ROUNDS;
    struct experiment_plan plan = {list->jobs,
                                   list->count,
                                   grid->points,
                                   grid->count,
                                   .min_rounds = rounds,
                                   .max_rounds = options->runs ? rounds : MOST_ROUNDS,
                                   .sure_rounds = rounds,
                                   .time_budget_s = EXTRA_ROUNDS_WITHIN_S,
                                   .compared = job_speed_metric(list->jobs)};
    return runner_run_and_print(options, plan, list->jobs, print_results);
}

enum exit_status sweep_command(const struct options *options) {
    struct job_list list;
    struct grid grid = {0};
    harrow_error error;
    enum exit_status status = jobs_from_options(&list, options, default_workloads, &error) &&
                                      grid_from_options(&grid, options, NULL, 0, &error)
                                  ? sweep(options, &list, &grid)
                                  : command_fail(STATUS_BAD_USAGE, "%s", error.message);
    grid_release(&grid);
    jobs_release(&list);
    return status;
}
