/* See metrics.h. The names are an interface: add to them, and change none. */
#include "daemon/metrics.h"

#include "hosts/native/native.h"
#include "instance/census.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#ifdef HARROW_USES_JEMALLOC
#include <jemalloc/jemalloc.h>
#endif

static const uint64_t pause_bounds_us[PAUSE_BOUND_COUNT] = {
    25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 25000, 50000, 100000, 250000, 500000, 1000000, 2500000};

static _Thread_local harrow_collection_info last_collection_here;

harrow_collection_info metrics_last_collection_here(void) {
    return last_collection_here;
}

static void count_collection(const harrow_collection_info *info, void *argument) {
    last_collection_here = *info;
    struct metrics *metrics = argument;
    struct collection_counts *counts = &metrics->counts;
    pthread_mutex_lock(&metrics->lock);
    for (enum reason reason = 0; reason < REASON_COUNT; reason++)
        counts->by_cause[info->generation][reason] += strcmp(info->reason, reason_name(reason)) == 0;
    counts->background += info->background;
    for (int i = 0; i < (info->background ? 2 : 1); i++) {
        size_t bucket = 0;
        while (bucket < PAUSE_BOUND_COUNT && info->pause_ns[i] > pause_bounds_us[bucket] * NS_PER_US)
            bucket++;
        counts->pauses[bucket]++;
        counts->pause_total_ns += info->pause_ns[i];
    }
    pthread_mutex_unlock(&metrics->lock);
}

void metrics_start(struct metrics *metrics, harrow_heap *heap, struct cache *cache) {
    *metrics = (struct metrics){heap, cache, .lock = PTHREAD_MUTEX_INITIALIZER};
    harrow_on_collection(heap, count_collection, metrics);
}

/* ---- Printing ---- */

struct family {
    FILE *out;
    const char *name;
};

static struct family begin(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP harrow_%s %s\n# TYPE harrow_%s %s\n", name, help, name, type);
    return (struct family){out, name};
}

static void print_labelled(struct family family, const char *label, const char *text, uint64_t value) {
    fprintf(family.out, "harrow_%s{%s=\"%s\"} %" PRIu64 "\n", family.name, label, text, value);
}

static void print_number(struct family family, uint64_t value) {
    fprintf(family.out, "harrow_%s %" PRIu64 "\n", family.name, value);
}

static void print_seconds(struct family family, const char *suffix, uint64_t duration_ns) {
    fprintf(family.out, "harrow_%s%s %.9f\n", family.name, suffix, (double)duration_ns / NS_PER_S);
}

static void print_pauses(FILE *out, const struct collection_counts *counts) {
    struct family family = begin(out, "pause_seconds", "histogram",
                                 "Pauses, from the request to stop the threads until they are released.");
    uint64_t within = 0;
    for (size_t i = 0; i <= PAUSE_BOUND_COUNT; i++) {
        char bound[32] = "+Inf";
        if (i < PAUSE_BOUND_COUNT)
            (void)snprintf(bound, sizeof bound, "%g", (double)pause_bounds_us[i] / 1e6);
        print_labelled((struct family){out, "pause_seconds_bucket"}, "le", bound,
                       within += counts->pauses[i]);
    }
    print_seconds(family, "_sum", counts->pause_total_ns);
    print_number((struct family){out, "pause_seconds_count"}, within);
}

static void print_collections(FILE *out, const struct collection_counts *counts) {
    begin(out, "collections_total", "counter", "Collections, each under the oldest generation that it took.");
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        for (enum reason reason = 0; reason < REASON_COUNT; reason++)
            fprintf(out, "harrow_collections_total{generation=\"%d\",reason=\"%s\"} %" PRIu64 "\n",
                    generation, reason_name(reason), counts->by_cause[generation][reason]);
    print_number(
        begin(out, "background_collections_total", "counter", "Collections of gen2 in the background."),
        counts->background);
}

static void print_collector(FILE *out, const harrow_stats *stats) {
    static const char *const generations[] = {"0", "1", "2"};
    begin(out, "info", "gauge", "The version and the backend in use.");
    fprintf(out, "harrow_info{version=\"%s\",backend=\"%s\"} 1\n", harrow_version(),
            stats->server ? "server" : "workstation");
    print_seconds(begin(out, "pause_max_seconds", "gauge", "The longest pause so far."), "",
                  stats->pause_max_ns);
    print_seconds(
        begin(out, "throttle_seconds_total", "counter", "Time that threads were held back outside pauses."),
        "", stats->throttle_total_ns);
    print_number(begin(out, "allocated_bytes_total", "counter", "Allocation."), stats->allocated_bytes);
    print_number(begin(out, "committed_bytes", "gauge", "Memory that counts against the limit."),
                 stats->committed_bytes);
    print_number(begin(out, "limit_bytes", "gauge", "The hard limit, or 0."), stats->limit_bytes);

    struct family family =
        begin(out, "budget_bytes", "gauge", "Each generation's budget, of all heaps together.");
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        print_labelled(family, "generation", generations[generation], stats->budget_bytes[generation]);
    family =
        begin(out, "generation_bytes", "gauge", "Objects that no collection has found dead, by generation.");
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        print_labelled(family, "generation", generations[generation], stats->generation_bytes[generation]);
    print_labelled(family, "generation", "large", stats->large_bytes);
    print_labelled(family, "generation", "pinned", stats->pinned_space_bytes);
}

static void print_column(struct family family, const struct heap_census *rows, unsigned heaps,
                         size_t offset) {
    for (unsigned heap = 0; heap <= heaps; heap++) {
        char name[16] = "shared";
        if (heap < heaps)
            (void)snprintf(name, sizeof name, "%u", heap);
        print_labelled(family, "heap", name, *(const size_t *)((const char *)&rows[heap] + offset));
    }
}

static bool print_heaps(FILE *out, harrow_heap *heap, unsigned heaps) {
    struct heap_census *rows = calloc(heaps + 1, sizeof *rows);
    bool is_counted = rows && census_take(&heap->instance, rows);
    if (is_counted) {
        print_column(
            begin(out, "heap_live_bytes", "gauge", "Objects that no collection has found dead, by heap."),
            rows, heaps, offsetof(struct heap_census, live_bytes));
        print_column(begin(out, "heap_committed_bytes", "gauge", "Committed memory, by heap."), rows, heaps,
                     offsetof(struct heap_census, committed_bytes));
        print_column(
            begin(out, "heap_resident_bytes", "gauge", "Resident memory without side tables, by heap."), rows,
            heaps, offsetof(struct heap_census, resident_bytes));
    }
    free(rows);
    return is_counted;
}

static void print_traffic(FILE *out, const struct metrics *metrics) {
    struct cache_stats cache = cache_read_stats(metrics->cache);
    print_number(begin(out, "cache_entries", "gauge", "Keys in the cache."), cache.entries);
    print_number(begin(out, "cache_bytes", "gauge", "The cache's keys, values and table."), cache.bytes);
    print_number(begin(out, "cache_cap_bytes", "gauge", "The most that the cache may hold."),
                 cache.cap_bytes);
    print_number(begin(out, "cache_hits_total", "counter", "Reads that found their key."), cache.hits);
    print_number(begin(out, "cache_misses_total", "counter", "Reads that did not."), cache.misses);
    print_number(begin(out, "cache_evictions_total", "counter", "Keys dropped to make room."),
                 cache.evictions);
    print_number(begin(out, "http_connections", "gauge", "Open connections."),
                 load_relaxed(&metrics->connections));
    struct family family = begin(out, "http_responses_total", "counter", "Responses, by class of status.");
    print_labelled(family, "status", "2xx", load_relaxed(&metrics->replies[2]));
    print_labelled(family, "status", "4xx", load_relaxed(&metrics->replies[4]));
    print_labelled(family, "status", "5xx", load_relaxed(&metrics->replies[5]));
}

/* A sanitizer brings its own malloc. */
static void print_native_memory(FILE *out) {
#ifdef HARROW_USES_JEMALLOC
    static const char *const names[] = {"stats.allocated", "stats.active", "stats.metadata", "stats.resident",
                                        "stats.mapped"};
    mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t));
    struct family family =
        begin(out, "jemalloc_bytes", "gauge", "Memory outside the heap, as jemalloc counts it.");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        size_t bytes;
        if (mallctl(names[i], &bytes, &(size_t){sizeof bytes}, NULL, 0) == 0)
            print_labelled(family, "kind", strchr(names[i], '.') + 1, bytes);
    }
#else
    (void)out;
#endif
}

bool metrics_print(struct metrics *metrics, FILE *out) {
    pthread_mutex_lock(&metrics->lock);
    struct collection_counts counts = metrics->counts;
    pthread_mutex_unlock(&metrics->lock);
    harrow_stats stats = {.size = sizeof stats};
    harrow_get_stats(metrics->heap, &stats);

    print_pauses(out, &counts);
    print_collections(out, &counts);
    print_collector(out, &stats);
    print_traffic(out, metrics);
    print_native_memory(out);
    return print_heaps(out, metrics->heap, stats.heaps);
}
