/* Writes and reads measurements as JSON. The member names are relied on by scripts. No state; any thread. */
#include "bench/measurement.h"

#include "os/messages.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GENERATIONS = METRIC_GEN2_COLLECTIONS + 1, CHECKSUM_DIGITS = 16 };

/* The first three metrics have no names of their own: they form the array "gen_collections". */
static const char *const metric_names[METRIC_COUNT] = {
    [METRIC_BACKGROUND_COLLECTIONS] = "background_collections",
    [METRIC_WALL_S] = "wall_s",
    [METRIC_ALLOCATED_MIB] = "alloc_mib",
    [METRIC_ALLOCATION_MIB_PER_S] = "alloc_mib_per_s",
    [METRIC_MAX_RSS_MIB] = "max_rss_mib",
    [METRIC_PEAK_COMMITTED_MIB] = "peak_committed_mib",
    [METRIC_PAUSES] = "pauses",
    [METRIC_PAUSE_TOTAL_MS] = "pause_total_ms",
    [METRIC_PAUSE_P50_MS] = "pause_p50_ms",
    [METRIC_PAUSE_P90_MS] = "pause_p90_ms",
    [METRIC_PAUSE_P99_MS] = "pause_p99_ms",
    [METRIC_PAUSE_MAX_MS] = "pause_max_ms",
    [METRIC_THROTTLE_TOTAL_MS] = "throttle_total_ms",
    [METRIC_STALL_MAX_MS] = "stall_max_ms",
    [METRIC_CPU_S] = "cpu_s",
    [METRIC_GC_CPU_S] = "gc_cpu_s",
    [METRIC_MMU_10_MS] = "mmu_10ms",
    [METRIC_MMU_100_MS] = "mmu_100ms",
    [METRIC_LATENCY_P50_US] = "p50_us",
    [METRIC_LATENCY_P99_US] = "p99_us",
    [METRIC_LATENCY_P999_US] = "p999_us",
    [METRIC_LATENCY_MAX_US] = "max_us",
    [METRIC_FULL_MEDIAN_MS] = "full_median_ms",
    [METRIC_REQUESTS_PER_S] = "requests_per_s",
    [METRIC_REQUEST_P50_MS] = "latency_p50_ms",
    [METRIC_REQUEST_P99_MS] = "latency_p99_ms",
    [METRIC_REQUEST_MAX_MS] = "latency_max_ms",
};

const char *backend_name(bool server) {
    return server ? "server" : "workstation";
}

const char *metric_name(enum metric metric) {
    return metric_names[metric];
}

json_object *json_number(double value) {
    if (!isfinite(value))
        return NULL;
    char text[32];
    snprintf(text, sizeof text, "%.9g", value);
    return json_object_new_double_s(value, text);
}

json_object *json_numbers(const double *values, size_t count) {
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        json_object_array_add(array, json_number(values[i]));
    return array;
}

void metrics_write_json(const double metrics[METRIC_COUNT], json_object *object) {
    json_object_object_add(object, "gen_collections", json_numbers(metrics, GENERATIONS));
    for (int metric = GENERATIONS; metric < METRIC_COUNT; metric++)
        if (metric < FIRST_OPTIONAL_METRIC || !isnan(metrics[metric]))
            json_object_object_add(object, metric_names[metric], json_number(metrics[metric]));
}

void measurement_write_json(const struct measurement *measurement, json_object *object) {
    char checksum[CHECKSUM_DIGITS + 1];
    snprintf(checksum, sizeof checksum, "%016" PRIx64, measurement->checksum);
    json_object_object_add(object, "threads", json_object_new_uint64(measurement->threads));
    json_object_object_add(object, "backend", json_object_new_string(backend_name(measurement->server)));
    json_object_object_add(object, "heaps", json_object_new_uint64(measurement->heaps));
    json_object_object_add(object, "active_heaps", json_object_new_uint64(measurement->active_heaps));
    json_object_object_add(object, "checksum", json_object_new_string(checksum));
    json_object_object_add(object, "checksum_verified",
                           json_object_new_boolean(measurement->checksum_verified));
    json_object_object_add(object, "allocs", json_object_new_uint64(measurement->allocations));
    metrics_write_json(measurement->metrics, object);
    if (!isnan(measurement->metrics[METRIC_FULL_MEDIAN_MS]))
        json_object_object_add(object, "full_ms",
                               json_numbers(measurement->full_collection_ms, TIMED_FULL_COLLECTIONS));
}

static double number_or_nan(const json_object *value) {
    bool is_number =
        json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int);
    return is_number ? json_object_get_double(value) : NAN;
}

static void read_numbers(const json_object *array, double *values, size_t count) {
    bool is_array = json_object_is_type(array, json_type_array);
    for (size_t i = 0; i < count; i++)
        values[i] = is_array ? number_or_nan(json_object_array_get_idx(array, i)) : NAN;
}

static bool read_metrics(double metrics[METRIC_COUNT], const json_object *object, harrow_error *error) {
    read_numbers(json_object_object_get(object, "gen_collections"), metrics, GENERATIONS);
    for (int metric = GENERATIONS; metric < METRIC_COUNT; metric++)
        metrics[metric] = number_or_nan(json_object_object_get(object, metric_names[metric]));

    for (int metric = 0; metric < FIRST_OPTIONAL_METRIC; metric++)
        if (isnan(metrics[metric]))
            return fail_with(error, "the result has no %s",
                             metric < GENERATIONS ? "gen_collections" : metric_names[metric]);
    return true;
}

static bool read_measurement(struct measurement *measurement, const json_object *object,
                             harrow_error *error) {
    if (!json_object_is_type(object, json_type_object))
        return fail_with(error, "the result is not a JSON object");
    const char *backend = json_object_get_string(json_object_object_get(object, "backend"));
    const char *checksum = json_object_get_string(json_object_object_get(object, "checksum"));
    if (!backend || !checksum)
        return fail_with(error, "the result has no %s", backend ? "checksum" : "backend");

    *measurement = (struct measurement){
        .server = strcmp(backend, backend_name(true)) == 0,
        .heaps = (unsigned)json_object_get_uint64(json_object_object_get(object, "heaps")),
        .active_heaps = (unsigned)json_object_get_uint64(json_object_object_get(object, "active_heaps")),
        .threads = (unsigned)json_object_get_uint64(json_object_object_get(object, "threads")),
        .checksum = strtoull(checksum, NULL, 16),
        .checksum_verified = json_object_get_boolean(json_object_object_get(object, "checksum_verified")),
        .allocations = json_object_get_uint64(json_object_object_get(object, "allocs")),
    };
    read_numbers(json_object_object_get(object, "full_ms"), measurement->full_collection_ms,
                 TIMED_FULL_COLLECTIONS);
    return read_metrics(measurement->metrics, object, error);
}

bool measurement_parse(struct measurement *measurement, const char *text, harrow_error *error) {
    json_object *object = json_tokener_parse(text);
    bool is_valid = read_measurement(measurement, object, error);
    json_object_put(object);
    return is_valid;
}
