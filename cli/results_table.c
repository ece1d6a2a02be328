/* Lays out one line for each series, under the name of its workload. Main thread only.
 */
#include "cli/results_table.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static double median_of(const struct series *series, enum metric metric) {
    return series_summary(series, metric).median;
}

/* One run has no spread, which is not the same as a spread of 0. */
static void print_with_spread(const struct series *series, enum metric metric, int width, int decimals) {
    struct summary summary = series_summary(series, metric);
    char spread[16] = "";
    if (series->run_count > 1)
        snprintf(spread, sizeof spread, "%.0f%%", spread_percent(summary));
    printf(" %*.*f %s%-4s", width, decimals, summary.median, *spread ? "±" : " ", spread);
}

static void print_ratio(const struct series *series) {
    double ratio = series_time_ratio(series).median;
    if (series == series->baseline || isnan(ratio))
        printf(" %5s", "");
    else
        printf(" %5.2f", ratio);
}

static void print_series(const struct series *series, bool is_first_of_job) {
    if (is_first_of_job)
        puts(series->job->name);
    printf("  %-15s", series->configuration->name);
    if (series->failed) {
        printf(" FAILED: %s\n", series->error.message);
        return;
    }
    char collections[64];
    snprintf(collections, sizeof collections, "%.0f/%.0f/%.0f", median_of(series, METRIC_GEN0_COLLECTIONS),
             median_of(series, METRIC_GEN1_COLLECTIONS), median_of(series, METRIC_GEN2_COLLECTIONS));
    printf(" %5u", series->runs[0].heaps);
    print_with_spread(series, METRIC_WALL_S, 7, 3);
    print_ratio(series);
    printf(" %6.2f %6.0f %13s %6.2f %7.2f %7.2f", median_of(series, METRIC_CPU_S),
           median_of(series, METRIC_ALLOCATION_MIB_PER_S), collections,
           median_of(series, METRIC_PAUSE_P50_MS), median_of(series, METRIC_PAUSE_P99_MS),
           series_summary(series, METRIC_PAUSE_MAX_MS).max);
    printf(" %7.2f %5s", series_summary(series, METRIC_STALL_MAX_MS).max, "");
    print_with_spread(series, METRIC_MAX_RSS_MIB, 5, 0);
    putchar('\n');
}

static void print_overall_ratios(const struct experiment *experiment) {
    const struct series *first = experiment->series;
    for (size_t i = 1; i < experiment->series_count && first[i].baseline == first; i++) {
        double ratio = experiment_time_ratio(experiment, first[i].configuration);
        if (!isnan(ratio))
            printf("Overall, %s takes %.2f times as long as %s (geometric mean).\n",
                   first[i].configuration->name, ratio, first->configuration->name);
    }
}

void results_print_table(const struct experiment *experiment) {
    static const char heading[] = "%-17s %5s %7s %11s %6s %6s %13s %6s %7s %7s %7s %11s\n";
    printf(heading, "", "", "time", "time", "CPU", "alloc", "collections", "pause", "pause", "pause", "stall",
           "peak");
    printf(heading, "", "heaps", "s", "ratio", "s", "MiB/s", "gen0/1/2", "p50 ms", "p99 ms", "max ms",
           "max ms", "MiB");
    for (size_t i = 0; i < experiment->series_count; i++)
        print_series(&experiment->series[i],
                     !i || experiment->series[i].job != experiment->series[i - 1].job);

    if (experiment->rounds == 1)
        puts("\nOne run each, so the spread is unknown; --runs N makes more.");
    else
        printf("\nMedians of %u runs, ± half their range; but maxima are of all runs. A ratio is the median "
               "over paired runs.\n",
               experiment->rounds);
    print_overall_ratios(experiment);
}

static void print_scaling_row(const struct series *series) {
    printf("  %-15s %5u %7u", series->configuration->name, series->job->scale, series->job->threads);
    if (series->failed) {
        printf(" FAILED: %s\n", series->error.message);
        return;
    }
    print_with_spread(series, METRIC_WALL_S, 7, 3);
    struct interval interval = series_speedup_interval(series);
    char range[48] = "";
    if (series != series->fewest_threads && !isnan(interval.low))
        snprintf(range, sizeof range, "%.2f to %.2f", interval.low, interval.high);
    printf(" %7.2f %8.2f %13s %9.0f%% %8.2f %8.2f %8.0f %10.2f %12.2f\n", median_of(series, METRIC_CPU_S),
           series_speedup(series), range, 100 * series_efficiency(series),
           series_summary(series, METRIC_PAUSE_MAX_MS).max, series_summary(series, METRIC_STALL_MAX_MS).max,
           median_of(series, METRIC_MAX_RSS_MIB), series_cost_of_scale(series, METRIC_WALL_S),
           series_cost_of_scale(series, METRIC_MAX_RSS_MIB));
}

void results_print_scaling(const struct experiment *experiment) {
    printf("%-17s %5s %7s %7s %13s %8s %13s %10s %8s %8s %8s %10s %12s\n", "", "scale", "threads", "time s",
           "CPU s", "speed-up", experiment->rounds > 1 ? "(95%)" : "", "efficiency", "pause ms", "stall ms",
           "peak MiB", "time/scale", "memory/scale");
    const struct series *end = experiment->series + experiment->series_count;
    for (const struct series *first = experiment->series; first < end; first++) {
        if (first == experiment->series || strcmp(first->job->name, first[-1].job->name) != 0)
            puts(first->job->name);
        for (const struct series *series = first; series < end; series++)
            if (series->fewest_threads == first)
                print_scaling_row(series);
    }
    printf("\nMedians of %u run%s. Speed-up and efficiency are against the fewest threads, and the last two "
           "columns\n"
           "against the least scale: 1.00 there means a cost in proportion to the scale. Pause and stall are "
           "the "
           "longest.\n",
           experiment->rounds, experiment->rounds == 1 ? "" : "s");
}
