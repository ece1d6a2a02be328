/* See metrics.h. The names are an interface: add to them, and change none. */
#include "control/metrics.h"

#include "control/prometheus.h"
#include "instance/census.h"
#include "instance/stats.h"

#include <inttypes.h>
#include <stdlib.h>

#define SECONDS(us, seconds) seconds,
const char *const pause_bound_texts[] = {PAUSE_BOUNDS(SECONDS)};

static void print_pauses(FILE *out, const struct counters *counts) {
    family_begin(out, "pause_seconds", "histogram",
                 "Pauses, from the request to stop the threads until they are released.");
    struct family buckets = {out, "pause_seconds_bucket"};
    for (size_t i = 0; i < PAUSE_BOUND_COUNT; i++)
        family_print_labelled(buckets, "le", pause_bound_texts[i], counts->pauses_within[i]);
    family_print_labelled(buckets, "le", "+Inf", counts->pauses);
    family_print_seconds((struct family){out, "pause_seconds_sum"}, counts->pause_total_ns);
    family_print_number((struct family){out, "pause_seconds_count"}, counts->pauses);
}

static void print_collections(FILE *out, const struct counters *counts) {
    family_begin(out, "collections_total", "counter",
                 "Collections, each under the oldest generation that it took.");
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        for (enum reason reason = 0; reason < REASON_COUNT; reason++)
            fprintf(out, "harrow_collections_total{generation=\"%d\",reason=\"%s\"} %" PRIu64 "\n",
                    generation, reason_name(reason), counts->by_reason[generation][reason]);
    family_print_number(family_begin(out, "background_collections_total", "counter",
                                     "Collections of gen2 in the background."),
                        counts->background_collections);
}

static void print_collector(FILE *out, const harrow_stats *stats) {
    static const char *const generations[] = {"0", "1", "2"};
    family_begin(out, "info", "gauge", "The version and the backend in use.");
    fprintf(out, "harrow_info{version=\"%s\",backend=\"%s\"} 1\n", HARROW_VERSION,
            stats->server ? "server" : "workstation");
    family_print_seconds(family_begin(out, "pause_max_seconds", "gauge", "The longest pause so far."),
                         stats->pause_max_ns);
    family_print_seconds(
        family_begin(out, "throttle_seconds_total", "counter",
                     "Time that threads spent helping or waiting for background collections."),
        stats->throttle_total_ns);
    family_print_seconds(
        family_begin(out, "stall_max_seconds", "gauge",
                     "The longest that a thread was held, by pauses, assists and waits together."),
        stats->stall_max_ns);

    family_print_number(
        family_begin(out, "committed_bytes", "gauge", "Memory that counts against the limit."),
        stats->committed_bytes);
    family_print_number(family_begin(out, "limit_bytes", "gauge", "The hard limit, or 0."),
                        stats->limit_bytes);

    family_print_number(family_begin(out, "soft_limit_bytes", "gauge", "The soft limit, or 0."),
                        stats->soft_limit_bytes);
    family_print_number(family_begin(out, "active_heaps", "gauge", "The heaps in use."), stats->active_heaps);
    struct family family =
        family_begin(out, "budget_bytes", "gauge", "Each generation's budget, of all heaps together.");
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        family_print_labelled(family, "generation", generations[generation], stats->budget_bytes[generation]);
    family = family_begin(out, "generation_bytes", "gauge",
                          "Objects that no collection has found dead, by generation.");
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        family_print_labelled(family, "generation", generations[generation],
                              stats->generation_bytes[generation]);
    family_print_labelled(family, "generation", "large", stats->large_bytes);
    family_print_labelled(family, "generation", "pinned", stats->pinned_space_bytes);
}

static void print_column(struct family family, const struct census_row *rows, unsigned heaps, size_t offset) {
    for (unsigned heap = 0; heap <= heaps; heap++) {
        char name[16] = "shared";
        if (heap < heaps)
            (void)snprintf(name, sizeof name, "%u", heap);
        family_print_labelled(family, "heap", name, *(const size_t *)((const char *)&rows[heap] + offset));
    }
}

static bool print_heaps(FILE *out, struct instance *instance, unsigned heaps) {
    struct census_row *rows = calloc(heaps + 1, sizeof *rows);
    bool is_counted = rows && census_take(instance, rows);
    if (is_counted) {
        print_column(family_begin(out, "heap_live_bytes", "gauge",
                                  "Objects that no collection has found dead, by heap."),
                     rows, heaps, offsetof(struct census_row, live_bytes));
        print_column(family_begin(out, "heap_committed_bytes", "gauge", "Committed memory, by heap."), rows,
                     heaps, offsetof(struct census_row, committed_bytes));
        print_column(family_begin(out, "heap_resident_bytes", "gauge",
                                  "Resident memory without side tables, by heap."),
                     rows, heaps, offsetof(struct census_row, resident_bytes));
    }
    free(rows);
    return is_counted;
}

bool control_print_metrics(struct instance *instance, FILE *out) {
    struct counters counters;
    instance_read_counters(instance, &counters);
    family_print_seconds(family_begin(out, "uptime_seconds", "gauge", "The heap's age at this reading."),
                         collector_age_ns(instance->collector));
    harrow_stats stats = instance_stats(instance);
    print_pauses(out, &counters);
    print_collections(out, &counters);
    print_collector(out, &stats);
    family_print_seconds(family_begin(out, "start_time_seconds", "gauge", "When the heap was created."),
                         instance->created_ns);
    family_print_number(family_begin(out, "allocated_bytes_total", "counter", "Allocation."),
                        instance_allocated_counter_bytes(instance));
    return print_heaps(out, instance, stats.heaps);
}
