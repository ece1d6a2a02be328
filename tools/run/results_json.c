/* Turns series into rows. A failed series has null for every figure, so that it can never pass for a fast
 * one. No state; any thread. */
#include "tools/run/results_json.h"
#include "tools/run/min_heap.h"
#include "tools/run/service_results.h"

#include <math.h>

void job_write_json(const struct job *job, json_object *object) {
    json_object_object_add(object, "workload", json_object_new_string(job->name));
    if (job->load) {
        json_object_object_add(object, "url", json_object_new_string(job->load->url));
        json_object_object_add(object, "connections", json_object_new_uint64(job->load->connections));
        json_object_object_add(object, "warm_up_s", json_object_new_uint64(job->load->warm_up_s));
        json_object_object_add(object, "duration_s", json_object_new_uint64(job->load->duration_s));
    }
    if (job->command)
        return;
    json_object_object_add(object, "size", json_object_new_string(workload_size_name(job->size)));
    json_object_object_add(object, "threads", json_object_new_uint64(job->threads));
    json_object_object_add(object, "scale", json_object_new_uint64(job->scale));
    json_object_object_add(object, "repeat", json_object_new_uint64(job->repeat));
}

static json_object *settings_to_json(const struct configuration *configuration) {
    json_object *settings = json_object_new_object();
    for (size_t i = 0; i < configuration->assignment_count; i++)
        json_object_object_add(settings, configuration->assignments[i].name,
                               json_object_new_string(configuration->assignments[i].value));
    return settings;
}

static void add_figures(json_object *row, const struct series *series) {
    struct measurement median = series->runs[0];
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        median.metrics[metric] = series_summary(series, metric).median;

    if (series->failed)
        metrics_write_json(median.metrics, row);
    else
        measurement_write_json(&median, row);
    json_object_object_del(row, "full_ms"); /* one run's; the series has full_median_ms */
    struct interval interval =
        series->job->load ? (struct interval){NAN, NAN} : series_ratio_interval(series, METRIC_WALL_S);
    json_object_object_add(row, "wall_ratio", json_number(series_time_ratio(series).median));
    json_object_object_add(row, "wall_ratio_low", json_number(interval.low));
    json_object_object_add(row, "wall_ratio_high", json_number(interval.high));
    json_object_object_add(row, "verdict", json_object_new_string(series_verdict(series)));
    if (series->job->load)
        service_add_comparisons(row, series);
    if (series->configuration->peer && !median.heaps) {
        json_object_object_add(row, "backend", json_object_new_string("peer"));
        json_object_object_del(row, "heaps");
        json_object_object_del(row, "active_heaps");
    }
    if (series->job->command || series->configuration->peer) {
        static const char *const unknowns[] = {"threads", "checksum", "checksum_verified", "allocs", NULL};
        for (const char *const *key = unknowns; *key; key++)
            json_object_object_del(row, *key);
        job_write_json(series->job, row);
        return;
    }
    json_object_object_add(row, "speedup", json_number(series_speedup(series)));
    json_object_object_add(row, "speedup_low", json_number(series_speedup_interval(series).low));
    json_object_object_add(row, "speedup_high", json_number(series_speedup_interval(series).high));
    json_object_object_add(row, "efficiency", json_number(series_efficiency(series)));
    json_object_object_add(row, "time_per_scale", json_number(series_cost_of_scale(series, METRIC_WALL_S)));
    json_object_object_add(row, "memory_per_scale",
                           json_number(series_cost_of_scale(series, METRIC_MAX_RSS_MIB)));
}

static void add_range(json_object *row, const struct series *series) {
    double minima[METRIC_COUNT];
    double maxima[METRIC_COUNT];
    for (int metric = 0; metric < METRIC_COUNT; metric++) {
        struct summary summary = series_summary(series, metric);
        minima[metric] = summary.min;
        maxima[metric] = summary.max;
    }
    json_object *min = json_object_new_object();
    json_object *max = json_object_new_object();
    metrics_write_json(minima, min);
    metrics_write_json(maxima, max);
    json_object_object_add(min, "wall_ratio", json_number(series_time_ratio(series).min));
    json_object_object_add(max, "wall_ratio", json_number(series_time_ratio(series).max));
    json_object_object_add(row, "min", min);
    json_object_object_add(row, "max", max);
}

json_object *series_to_json(const struct series *series) {
    const struct configuration *configuration = series->configuration;
    json_object *row = json_object_new_object();
    job_write_json(series->job, row);
    json_object_object_add(row, "configuration", json_object_new_string(configuration->name));
    json_object_object_add(row, "backend", json_object_new_string(backend_name(configuration->server)));
    json_object_object_add(row, "settings", settings_to_json(configuration));
    json_object_object_add(row, "runs", json_object_new_uint64(series->run_count));
    json_object_object_add(row, "failed", json_object_new_boolean(series->failed));
    size_t limit_bytes = configuration_limit_bytes(configuration, series->job);
    if (limit_bytes)
        json_object_object_add(row, "heap_limit_bytes", json_object_new_uint64(limit_bytes));
    if (series->job->min_heap_bytes)
        json_object_object_add(row, "min_heap_bytes", json_object_new_uint64(series->job->min_heap_bytes));
    if (series_overridden_setting(series))
        json_object_object_add(row, "overridden", json_object_new_string(series_overridden_setting(series)));
    add_figures(row, series);
    if (series->failed)
        json_object_object_add(row, "error", json_object_new_string(series->error.message));
    else
        add_range(row, series);
    return row;
}

json_object *results_to_json(const struct experiment *experiment) {
    json_object *rows = json_object_new_array();
    for (size_t i = 0; i < experiment->series_count; i++)
        if (experiment->series[i].run_count || experiment->series[i].failed)
            json_object_array_add(rows, series_to_json(&experiment->series[i]));
    return rows;
}
