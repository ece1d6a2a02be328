/* See metrics.h. The names are an interface: add to them, and change none. */
#include "daemon/metrics.h"

#include "control/metrics.h"
#include "control/prometheus.h"
#include "daemon/process_metrics.h"
#include "hosts/native/instance.h"
#include "os/atomics.h"
#include "os/clock.h"

#include <string.h>

#ifdef HARROW_USES_JEMALLOC
#include <jemalloc/jemalloc.h>
#endif

void metrics_start(struct metrics *metrics, harrow_heap *heap, struct cache *cache, struct budget *budget) {
    *metrics = (struct metrics){.heap = heap, .cache = cache, .budget = budget};
}

static void print_traffic(FILE *out, const struct metrics *metrics) {
    struct cache_stats cache = cache_read_stats(metrics->cache);
    family_print_number(family_begin(out, "cache_entries", "gauge", "Keys in the cache."), cache.entries);
    family_print_number(family_begin(out, "cache_bytes", "gauge", "The cache's keys, values and table."),
                        cache.bytes);
    family_print_number(family_begin(out, "cache_cap_bytes", "gauge", "The most that the cache may hold."),
                        cache.cap_bytes);
    family_print_number(family_begin(out, "cache_hits_total", "counter", "Reads that found their key."),
                        cache.hits);
    family_print_number(family_begin(out, "cache_misses_total", "counter", "Reads that did not."),
                        cache.misses);
    family_print_number(family_begin(out, "cache_evictions_total", "counter", "Keys dropped to make room."),
                        cache.evictions);
    family_print_number(family_begin(out, "http_connections", "gauge", "Open connections."),
                        load_relaxed(&metrics->connections));
    struct family family =
        family_begin(out, "http_responses_total", "counter", "Responses, by class of status.");
    family_print_labelled(family, "status", "2xx", load_relaxed(&metrics->replies[2]));
    family_print_labelled(family, "status", "3xx", load_relaxed(&metrics->replies[3]));
    family_print_labelled(family, "status", "4xx", load_relaxed(&metrics->replies[4]));
    family_print_labelled(family, "status", "5xx", load_relaxed(&metrics->replies[5]));
}

/* A sanitizer brings its own malloc. */
static void print_native_memory(FILE *out) {
#ifdef HARROW_USES_JEMALLOC
    static const char *const names[] = {"stats.allocated", "stats.active", "stats.metadata", "stats.resident",
                                        "stats.mapped"};
    mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t));
    struct family family =
        family_begin(out, "jemalloc_bytes", "gauge", "Memory outside the heap, as jemalloc counts it.");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        size_t bytes;
        if (mallctl(names[i], &bytes, &(size_t){sizeof bytes}, NULL, 0) == 0)
            family_print_labelled(family, "kind", strchr(names[i], '.') + 1, bytes);
    }
#else
    (void)out;
#endif
}

static void print_cpu_time(FILE *out) {
    struct timespec used = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    family_print_seconds(
        family_begin(out, "cpu_seconds_total", "counter", "CPU time of all of the daemon's threads."),
        (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec);
}

static void print_processes(FILE *out, struct budget *budget) {
    if (budget->total_bytes) {
        family_print_number(
            family_begin(out, "memory_budget_bytes", "gauge", "What the processes may take together."),
            budget->total_bytes);
        family_print_number(family_begin(out, "memory_budget_live_bytes", "gauge", "Their live data."),
                            load_relaxed(&budget->live_bytes));
    }
    json_object *statuses = remote_statuses(budget->folder, NULL);
    if (statuses)
        process_metrics_print(out, statuses, budget);
    json_object_put(statuses);
}

bool metrics_print(struct metrics *metrics, FILE *out) {
    print_processes(out, metrics->budget);
    print_traffic(out, metrics);
    print_native_memory(out);
    print_cpu_time(out);
    return control_print_metrics(native_instance_of(metrics->heap), out);
}
