/* See process_metrics.h. The names are an interface: add to them, and change none. */
#include "daemon/process_metrics.h"

#include "control/metrics.h"
#include "control/prometheus.h"
#include "core/observe/counters.h"
#include "tools/remote/remote.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <inttypes.h>

static const struct figure {
    const char *name, *type, *help;
    const char *key; /* in a status */
    double scale;
} figures[] = {
    {"process_start_time_seconds", "gauge", "When the heap was created.", "start_time_s", 1},
    {"process_uptime_seconds", "gauge", "The heap's age at this reading.", "uptime_s", 1},
    {"process_cpu_seconds_total", "counter", "CPU time of all threads.", "cpu_s", 1},
    {"process_resident_bytes", "gauge", "Resident memory of the whole process.", "resident_bytes", 1},
    {"process_committed_bytes", "gauge", "Memory that counts against the limits.", "committed_bytes", 1},
    {"process_object_bytes", "gauge", "Objects that no collection has found dead.", "object_bytes", 1},
    {"process_live_bytes", "gauge", "What the last collection of gen2 left.", "live_bytes", 1},
    {"process_limit_bytes", "gauge", "The hard limit, or 0.", "limit_bytes", 1},
    {"process_soft_limit_bytes", "gauge", "The soft limit, or 0.", "soft_limit_bytes", 1},
    {"process_active_heaps", "gauge", "The heaps in use.", "active_heaps", 1},
    {"process_allocated_bytes_total", "counter", "Allocation.", "allocated_bytes", 1},
    {"process_background_collections_total", "counter", "Collections of gen2 in the background.",
     "background_collections", 1},
    {"process_pause_max_seconds", "gauge", "The longest pause so far.", "pause_max_ms", 1e-3},
    {"process_stall_max_seconds", "gauge", "The longest that a thread was held.", "stall_max_ms", 1e-3},
    {"process_throttle_seconds_total", "counter", "Time in assists.", "throttle_ms", 1e-3},
};

/* Visits those that answered. */
#define for_each_status(status, statuses)                                                                    \
    for (size_t at = 0; ((status) = json_object_array_get_idx(statuses, at)); at++)                          \
        if (!*text_of(status, "error"))

static void print_sample(FILE *out, const char *name, const json_object *status, double value) {
    fprintf(out, "harrow_%s{pid=\"%s\"} %.15g\n", name, text_of(status, "pid"), value);
}

static void print_labelled(struct family family, const json_object *status, const char *label,
                           const char *text, uint64_t value) {
    fprintf(family.out, "harrow_%s{pid=\"%s\",%s=\"%s\"} %" PRIu64 "\n", family.name, text_of(status, "pid"),
            label, text, value);
}

static void print_generations(FILE *out, const json_object *statuses) {
    static const char *const names[] = {"0", "1", "2"};
    const json_object *status;
    struct family family = family_begin(out, "process_collections_total", "counter",
                                        "Collections, each under the oldest generation that it took.");
    for_each_status(status, statuses) {
        for (size_t i = GEN0; i <= GEN2; i++)
            print_labelled(family, status, "generation", names[i],
                           excess(remote_element(status, "gen_collections", i),
                                  remote_element(status, "gen_collections", i + 1)));
    }
    family = family_begin(out, "process_budget_bytes", "gauge", "Each generation's budget.");
    for_each_status(status, statuses) {
        for (size_t i = GEN0; i <= GEN2; i++)
            print_labelled(family, status, "generation", names[i], remote_element(status, "budget_bytes", i));
    }
}

static void print_pauses(FILE *out, const json_object *statuses) {
    const json_object *status;
    family_begin(out, "process_pause_seconds", "histogram", "Pauses.");
    struct family buckets = {out, "process_pause_seconds_bucket"};
    for_each_status(status, statuses) {
        for (size_t i = 0; i < PAUSE_BOUND_COUNT; i++)
            print_labelled(buckets, status, "le", pause_bound_texts[i],
                           remote_element(status, "pauses_within", i));
        print_labelled(buckets, status, "le", "+Inf", (uint64_t)event_figure(status, "pauses"));
        print_sample(out, "process_pause_seconds_sum", status, event_figure(status, "pause_total_ms") / 1e3);
        print_sample(out, "process_pause_seconds_count", status, event_figure(status, "pauses"));
    }
}

/* A process that does not answer keeps its share, so it is printed too. */
static void print_shares(FILE *out, const json_object *statuses, struct budget *budget) {
    const json_object *status;
    family_begin(out, "process_share_bytes", "gauge", "What the memory budget last gave to it.");
    for (size_t i = 0; (status = json_object_array_get_idx(statuses, i)); i++) {
        uint64_t bytes = budget_share_bytes(budget, text_of(status, "pid"));
        if (bytes)
            print_sample(out, "process_share_bytes", status, (double)bytes);
    }
}

void process_metrics_print(FILE *out, const json_object *statuses, struct budget *budget) {
    const json_object *status;
    if (!json_object_array_length(statuses))
        return;
    family_begin(out, "process_up", "gauge", "Whether it answered.");
    for (size_t i = 0; (status = json_object_array_get_idx(statuses, i)); i++)
        print_sample(out, "process_up", status, !*text_of(status, "error"));
    for (const struct figure *figure = figures; figure < figures + sizeof figures / sizeof *figures;
         figure++) {
        family_begin(out, figure->name, figure->type, figure->help);
        for_each_status(status, statuses)
            print_sample(out, figure->name, status, event_figure(status, figure->key) * figure->scale);
    }
    print_generations(out, statuses);
    print_pauses(out, statuses);
    if (budget->total_bytes)
        print_shares(out, statuses, budget);
}
