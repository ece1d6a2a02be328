/* See tune_outcome.h. */
#include "cli/tune_outcome.h"

#include "cli/grid.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_json.h"
#include "tools/run/results_text.h"
#include <stdlib.h>

static double median_of(const struct series *series, enum metric metric) {
    return series_summary(series, metric).median;
}

static bool meets_ceilings(const struct aim *aim, const struct series *series) {
    return !series->failed && aim_excess(aim, median_of(series, METRIC_PAUSE_MAX_MS),
                                         median_of(series, METRIC_MAX_RSS_MIB)) == 1;
}

struct tune_outcome tune_judge(const struct search *search, const struct experiment *experiment) {
    const struct aim *aim = &search->aim;
    const struct series *start = experiment->series, *winner = start + experiment->series_count - 1;
    bool is_clearly_better = series_judge(winner, aim_metric(aim)) == JUDGED_BETTER;
    const struct series *chosen =
        meets_ceilings(aim, winner) && (is_clearly_better || !meets_ceilings(aim, start)) ? winner : start;
    return (struct tune_outcome){search, experiment, chosen, meets_ceilings(aim, chosen), NULL};
}

static json_object *trade_offs_to_json(const struct search *search) {
    json_object *rows = json_object_new_array();
    for (const struct trade_off *one = search->trade_offs; one < search->trade_offs + search->trade_off_count;
         one++) {
        json_object *row = json_object_new_object();
        char *name = assignments_to_text(one->changes.assignments, one->changes.count);
        json_object_object_add(row, "configuration", json_object_new_string(name && *name ? name : "start"));
        free(name);
        if (search->aim.is_for_service)
            json_object_object_add(row, "requests_per_s",
                                   json_number(TIMED_REQUESTS / one->figures[TRADED_TIME]));
        else
            json_object_object_add(row, "wall_s", json_number(one->figures[TRADED_TIME]));
        json_object_object_add(row, "stall_max_ms", json_number(one->figures[TRADED_STALL]));
        json_object_object_add(row, "max_rss_mib", json_number(one->figures[TRADED_MEMORY]));
        json_object_array_add(rows, row);
    }
    return rows;
}

static void print_trade_offs(const struct search *search) {
    json_object *rows = trade_offs_to_json(search), *row;
    bool is_service = search->aim.is_for_service;
    if (search->trade_off_count > 1)
        printf("\nThe best trade-offs that it saw, each from a few runs:\n%10s  stall ms  peak MiB\n",
               is_service ? "requests/s" : "time s");
    for (size_t i = 0; search->trade_off_count > 1 && (row = json_object_array_get_idx(rows, i)); i++)
        printf("%10.*f %9.2f %9.0f  %s\n", is_service ? 0 : 3,
               event_figure(row, is_service ? "requests_per_s" : "wall_s"), event_figure(row, "stall_max_ms"),
               event_figure(row, "max_rss_mib"), text_of(row, "configuration"));
    json_object_put(rows);
}

json_object *tune_outcome_to_json(const struct tune_outcome *outcome) {
    const struct series *start = outcome->experiment->series;
    json_object *result = json_object_new_object(), *best = series_to_json(outcome->chosen);
    json_object_object_add(result, "kind", json_object_new_string("tune"));
    json_object_object_add(result, "goal", json_object_new_string(goal_name(outcome->search->aim.goal)));
    json_object_object_add(result, "improved", json_object_new_boolean(outcome->chosen != start));
    json_object_object_add(result, "meets_ceilings", json_object_new_boolean(outcome->meets_ceilings));
    json_object_object_add(result, "tried", json_object_new_uint64(outcome->search->tried_count));
    json_object_object_add(result, "file", outcome->path ? json_object_new_string(outcome->path) : NULL);
    json_object_object_add(result, "settings", json_object_get(json_object_object_get(best, "settings")));
    json_object_object_add(result, "baseline", series_to_json(start));
    json_object_object_add(result, "best", best);
    json_object_object_add(result, "trade_offs", trade_offs_to_json(outcome->search));
    json_object_object_add(result, "results", results_to_json(outcome->experiment));
    return result;
}

static void print_change(const char *label, const struct series *chosen, enum metric metric,
                         const char *unit) {
    printf("  %-22s%10.*f -> %.*f%s\n", label, *unit ? 1 : 0, median_of(chosen->baseline, metric),
           *unit ? 1 : 0, median_of(chosen, metric), unit);
}

static void print_improvement(const struct tune_outcome *outcome) {
    static const char *const figures[GOAL_COUNT] = {"time", "longest pause", "peak memory"};
    const struct series *chosen = outcome->chosen;
    enum metric metric = aim_metric(&outcome->search->aim);
    struct interval interval = series_ratio_interval(chosen, metric);
    printf("Use %s\nIn fresh runs its %s is %.2f of the start's (%.2f to %.2f, with 95%% confidence). What "
           "changed, in medians:\n",
           chosen->configuration->name,
           metric == METRIC_REQUESTS_PER_S ? "throughput" : figures[outcome->search->aim.goal],
           series_ratio(chosen, metric).median, interval.low, interval.high);
    if (chosen->job->load) {
        print_change("requests a second", chosen, METRIC_REQUESTS_PER_S, "");
        print_change("p99 latency", chosen, METRIC_REQUEST_P99_MS, " ms");
    }
    print_change("collections", chosen, METRIC_GEN0_COLLECTIONS, "");
    print_change("  of gen1 or older", chosen, METRIC_GEN1_COLLECTIONS, "");
    print_change("  of gen2", chosen, METRIC_GEN2_COLLECTIONS, "");
    print_change("paused", chosen, METRIC_PAUSE_TOTAL_MS, " ms");
    print_change("in assists", chosen, METRIC_THROTTLE_TOTAL_MS, " ms");
    print_change("longest pause", chosen, METRIC_PAUSE_MAX_MS, " ms");
    print_change("longest stall", chosen, METRIC_STALL_MAX_MS, " ms");
    print_change("CPU time", chosen, METRIC_CPU_S, " s");
    print_change("peak memory", chosen, METRIC_MAX_RSS_MIB, " MiB");
    if (median_of(chosen, METRIC_GEN0_COLLECTIONS) < 1)
        puts("With these settings the run never fills gen0's budget, so a longer one will take more memory. "
             "Tune with "
             "an input of full size, or give --max-memory.");
}

void tune_print_outcome(const struct tune_outcome *outcome) {
    json_object *rows = results_to_json(outcome->experiment);
    results_print_verdicts(stdout, rows);
    json_object_put(rows);
    bool has_improved = outcome->chosen != outcome->experiment->series;
    printf("\nTried %u other configurations for %s.\n", outcome->search->tried_count,
           goal_name(outcome->search->aim.goal));
    if (has_improved)
        print_improvement(outcome);
    else
        puts(outcome->search->tried_count ? "Nothing is clearly better than the starting settings."
                                          : "There was no time for any: raise --seconds.");
    print_trade_offs(outcome->search);
    if (outcome->path)
        printf("Wrote %s, with the starting settings%s.\n", outcome->path,
               has_improved ? " and these changes" : "");
}
