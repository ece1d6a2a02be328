/* What one run measured, and its JSON form, which is also how a run reports to the process that started it.
 * Plain data; any thread. */
#ifndef BENCH_MEASUREMENT_H
#define BENCH_MEASUREMENT_H

#include "bench/request.h"

#include <harrow/base.h>
#include <json-c/json.h>

enum { TIMED_FULL_COLLECTIONS = 3 };

/* Everything that varies from run to run, so that all of it can be summarized in one way. */
enum metric {
    METRIC_GEN0_COLLECTIONS, /* a collection also counts for the younger generations */
    METRIC_GEN1_COLLECTIONS,
    METRIC_GEN2_COLLECTIONS,
    METRIC_BACKGROUND_COLLECTIONS,
    METRIC_WALL_S,
    METRIC_ALLOCATED_MIB,
    METRIC_ALLOCATION_MIB_PER_S,
    METRIC_MAX_RSS_MIB,
    METRIC_PEAK_COMMITTED_MIB,
    METRIC_PAUSES,
    METRIC_PAUSE_TOTAL_MS,
    METRIC_PAUSE_P50_MS,
    METRIC_PAUSE_P90_MS,
    METRIC_PAUSE_P99_MS,
    METRIC_PAUSE_MAX_MS,
    METRIC_THROTTLE_TOTAL_MS,
    /* The rest may be NAN: results of the first release lack the first five, and only some workloads, or
       services, have the others. */
    METRIC_STALL_MAX_MS,
    METRIC_CPU_S,
    METRIC_GC_CPU_S,
    METRIC_MMU_10_MS,
    METRIC_MMU_100_MS,
    METRIC_LATENCY_P50_US,
    METRIC_LATENCY_P99_US,
    METRIC_LATENCY_P999_US,
    METRIC_LATENCY_MAX_US,
    METRIC_FULL_MEDIAN_MS,
    METRIC_REQUESTS_PER_S, /* the only one of which more is better */
    METRIC_REQUEST_P50_MS,
    METRIC_REQUEST_P99_MS,
    METRIC_REQUEST_MAX_MS,
    METRIC_COUNT,
    FIRST_OPTIONAL_METRIC = METRIC_STALL_MAX_MS,
    FIRST_WORKLOAD_METRIC = METRIC_LATENCY_P50_US,
};

struct measurement {
    bool server;
    unsigned heaps, active_heaps; /* the second at the end */
    unsigned threads;
    uint64_t checksum;
    bool checksum_verified; /* false if none is known to check it against */
    uint64_t allocations;
    uint64_t overridden; /* a bit for each setting that the program fixed otherwise than it was asked */
    double metrics[METRIC_COUNT];
    double full_collection_ms[TIMED_FULL_COLLECTIONS]; /* only with METRIC_FULL_MEDIAN_MS */
};

const char *backend_name(bool server);

/* As in JSON. NULL for the counts of collections by generation, which form one array. */
const char *metric_name(enum metric metric);

/* These add members to `object`. */
void measurement_write_json(const struct measurement *measurement, json_object *object);
void metrics_write_json(const double metrics[METRIC_COUNT], json_object *object);

/* Reads what measurement_write_json wrote. */
bool measurement_parse(struct measurement *measurement, const char *text, harrow_error *error);

/* Printed without the noise digits of json-c's own format. NAN gives null. */
json_object *json_number(double value);
json_object *json_numbers(const double *values, size_t count);

#endif
