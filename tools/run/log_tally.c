/* See log_tally.h. */
#include "tools/run/log_tally.h"

#include "config/table.h"
#include "tools/run/log_reader.h"

#include <math.h>
#include <string.h>

static const double bytes_per_mib = 1 << 20, ns_per_ms = 1e6;

struct tally {
    struct measurement *measurement;
    struct counters counters;
    struct {
        uint64_t lines_to_mark;
        double mark_ms; /* the start of the latest collection before the mark */
        double allocated_mib;
    } log; /* the one that is being read */
};

static void count_line(const json_object *event, void *count) {
    (void)event;
    ++*(uint64_t *)count;
}

bool logs_mark(const glob_t *logs, json_object *marks, harrow_error *error) {
    for (size_t i = 0; i < logs->gl_pathc; i++) {
        uint64_t count = 0;
        bool was_cut;
        if (!log_read(logs->gl_pathv[i], count_line, &count, &was_cut, error))
            return false;
        json_object_object_add(marks, logs->gl_pathv[i], json_object_new_uint64(count));
    }
    return true;
}

static void describe_heap(const json_object *event, struct measurement *measurement) {
    const json_object *names = json_object_object_get(event, "overridden");
    for (size_t i = 0; json_object_is_type(names, json_type_array) && i < json_object_array_length(names);
         i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(names, i));
        enum setting_id id;
        if (name && setting_find(name, &id) && id < SETTING_COUNT)
            measurement->overridden |= UINT64_C(1) << id;
    }
    const char *backend = json_object_get_string(json_object_object_get(event, "backend"));
    measurement->server = backend && strcmp(backend, backend_name(true)) == 0;
    measurement->heaps = (unsigned)event_figure(event, "heaps");
    measurement->active_heaps = (unsigned)event_figure(event, "active_heaps");
    double *peak_mib = &measurement->metrics[METRIC_PEAK_COMMITTED_MIB];
    *peak_mib = fmax(*peak_mib, event_figure(event, "committed_bytes") / bytes_per_mib);
}

static void count_collection(const json_object *event, struct tally *tally) {
    double *metrics = tally->measurement->metrics;
    for (int generation = GEN0; generation <= GEN2; generation++)
        tally->counters.collections[generation] += generation <= event_figure(event, "generation");
    tally->counters.background_collections += event_figure(event, "background") != 0;
    metrics[METRIC_THROTTLE_TOTAL_MS] += event_figure(event, "throttle_ms");
    metrics[METRIC_STALL_MAX_MS] = fmax(metrics[METRIC_STALL_MAX_MS], event_figure(event, "stall_max_ms"));
    event_add_costs(event, metrics);
    const json_object *pauses = json_object_object_get(event, "pauses");
    for (size_t i = 0; json_object_is_type(pauses, json_type_array) && i < json_object_array_length(pauses);
         i++) {
        const json_object *pause = json_object_array_get_idx(pauses, i);
        /* A background collection has its line when it ends, so its first pause may precede the mark. */
        if (event_figure(pause, "start_ms") >= tally->log.mark_ms)
            counters_add_pause(&tally->counters, (uint64_t)(event_figure(pause, "pause_ms") * ns_per_ms));
    }
}

static void count_event(const json_object *event, void *context) {
    struct tally *tally = context;
    double allocated_mib = event_figure(event, "allocated_bytes") / bytes_per_mib;
    describe_heap(event, tally->measurement);
    if (tally->log.lines_to_mark) {
        tally->log.lines_to_mark--;
        tally->log.mark_ms = fmax(tally->log.mark_ms, event_figure(event, "start_ms"));
    } else {
        tally->measurement->metrics[METRIC_ALLOCATED_MIB] += allocated_mib - tally->log.allocated_mib;
        count_collection(event, tally);
    }
    tally->log.allocated_mib = allocated_mib;
}

void metrics_from_counters(double *metrics, const struct counters *counters) {
    for (int generation = GEN0; generation <= GEN2; generation++)
        metrics[METRIC_GEN0_COLLECTIONS + generation] = (double)counters->collections[generation];
    metrics[METRIC_BACKGROUND_COLLECTIONS] = (double)counters->background_collections;
    metrics[METRIC_PAUSES] = (double)counters->pauses;
    metrics[METRIC_PAUSE_TOTAL_MS] = (double)counters->pause_total_ns / ns_per_ms;
    metrics[METRIC_PAUSE_MAX_MS] = (double)counters->pause_max_ns / ns_per_ms;
    metrics[METRIC_PAUSE_P50_MS] = (double)counters_pause_percentile_ns(counters, 0.50) / ns_per_ms;
    metrics[METRIC_PAUSE_P90_MS] = (double)counters_pause_percentile_ns(counters, 0.90) / ns_per_ms;
    metrics[METRIC_PAUSE_P99_MS] = (double)counters_pause_percentile_ns(counters, 0.99) / ns_per_ms;
}

bool logs_tally(const glob_t *logs, const json_object *marks, struct measurement *measurement,
                harrow_error *error) {
    struct tally tally = {.measurement = measurement};
    double *metrics = measurement->metrics;
    metrics[METRIC_ALLOCATED_MIB] = metrics[METRIC_PEAK_COMMITTED_MIB] = 0;
    metrics[METRIC_THROTTLE_TOTAL_MS] = metrics[METRIC_STALL_MAX_MS] = 0;
    for (size_t i = 0; i < logs->gl_pathc; i++) {
        bool was_cut;
        memset(&tally.log, 0, sizeof tally.log);
        tally.log.lines_to_mark = json_object_get_uint64(json_object_object_get(marks, logs->gl_pathv[i]));
        if (!log_read(logs->gl_pathv[i], count_event, &tally, &was_cut, error))
            return false;
    }
    metrics_from_counters(metrics, &tally.counters);
    metrics[METRIC_ALLOCATION_MIB_PER_S] = metrics[METRIC_ALLOCATED_MIB] / metrics[METRIC_WALL_S];
    if (metrics[METRIC_GC_CPU_S] > metrics[METRIC_CPU_S])
        metrics[METRIC_GC_CPU_S] = metrics[METRIC_CPU_S];
    if (marks) /* a log has only the worst window of the heap's whole life */
        metrics[METRIC_MMU_10_MS] = metrics[METRIC_MMU_100_MS] = NAN;
    return true;
}
