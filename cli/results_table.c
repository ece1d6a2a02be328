/* Lays out one line for each series, within 120 columns. Main thread only. */
#include "cli/results_table.h"

#include <math.h>
#include <stdio.h>

static double median_of(const struct series *series, enum metric metric) {
    return series_summary(series, metric).median;
}

/* One run has no spread, which is not the same as a spread of 0. */
static void print_with_spread(const struct series *series, enum metric metric, int decimals) {
    struct summary summary = series_summary(series, metric);
    char spread[16] = "";
    if (series->run_count > 1)
        snprintf(spread, sizeof spread, "%.0f%%", spread_percent(summary));
    printf(" %7.*f %s%-4s", decimals, summary.median, *spread ? "±" : " ", spread);
}

static void print_ratio(const struct series *series) {
    double ratio = series_time_ratio(series).median;
    if (series == series->baseline || isnan(ratio))
        printf(" %5s", "");
    else
        printf(" %5.2f", ratio);
}

static void print_series(const struct series *series) {
    printf("%-14s %-11s", series == series->baseline ? series->job->name : "", series->configuration->name);
    if (series->failed) {
        printf(" FAILED: %s\n", series->error.message);
        return;
    }
    char collections[64];
    snprintf(collections, sizeof collections, "%.0f/%.0f/%.0f", median_of(series, METRIC_GEN0_COLLECTIONS),
             median_of(series, METRIC_GEN1_COLLECTIONS), median_of(series, METRIC_GEN2_COLLECTIONS));
    printf(" %5u", series->runs[0].heaps);
    print_with_spread(series, METRIC_WALL_S, 3);
    print_ratio(series);
    printf(" %7.0f %14s %7.2f %7.2f", median_of(series, METRIC_ALLOCATION_MIB_PER_S), collections,
           median_of(series, METRIC_PAUSE_P50_MS), median_of(series, METRIC_PAUSE_P99_MS));
    print_with_spread(series, METRIC_PAUSE_MAX_MS, 2);
    print_with_spread(series, METRIC_MAX_RSS_MIB, 0);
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
    static const char heading[] = "%-14s %-11s %5s %7s %11s %7s %14s %7s %7s %7s %13s\n";
    printf(heading, "", "", "", "time", "time", "alloc", "collections", "pause", "pause", "pause", "peak");
    printf(heading, "workload", "backend", "heaps", "s", "ratio", "MiB/s", "gen0/1/2", "p50 ms", "p99 ms",
           "max ms", "MiB");
    for (size_t i = 0; i < experiment->series_count; i++)
        print_series(&experiment->series[i]);

    if (experiment->rounds == 1)
        puts("\nOne run each, so the spread is unknown; --runs N makes more.");
    else
        printf("\nMedians of %u runs, ± half their range. A ratio is the median over paired runs.\n",
               experiment->rounds);
    print_overall_ratios(experiment);
}

static void print_scaling_row(const struct series *series) {
    printf("%-14s %-11s %5u %7u", series->job->name, series->configuration->name, series->job->scale,
           series->job->threads);
    if (series->failed) {
        printf(" FAILED: %s\n", series->error.message);
        return;
    }
    print_with_spread(series, METRIC_WALL_S, 3);
    printf(" %8.2f %9.0f%% %9.2f %8.0f %10.2f %12.2f\n", series_speedup(series),
           100 * series_efficiency(series), median_of(series, METRIC_PAUSE_MAX_MS),
           median_of(series, METRIC_MAX_RSS_MIB), series_cost_of_scale(series, METRIC_WALL_S),
           series_cost_of_scale(series, METRIC_MAX_RSS_MIB));
}

void results_print_scaling(const struct experiment *experiment) {
    printf("%-14s %-11s %5s %7s %7s %14s %10s %9s %8s %10s %12s\n", "workload", "backend", "scale", "threads",
           "time s", "speed-up", "efficiency", "pause ms", "peak MiB", "time/scale", "memory/scale");
    const struct series *end = experiment->series + experiment->series_count;
    for (const struct series *first = experiment->series; first < end; first++)
        for (const struct series *series = first; series < end; series++)
            if (series->fewest_threads == first)
                print_scaling_row(series);
    printf("\nMedians of %u run%s. Speed-up and efficiency are against the fewest threads, and the last two "
           "columns\n"
           "against the least scale: 1.00 there means a cost in proportion to the scale. The pause is the "
           "longest.\n",
           experiment->rounds, experiment->rounds == 1 ? "" : "s");
}
