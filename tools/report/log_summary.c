/* See log_summary.h. */
#include "tools/report/log_summary.h"

#include "bench/measurement.h"
#include "tools/run/log_reader.h"
#include "tools/run/results_text.h"

#include <math.h>
#include <string.h>

static const double bytes_per_mib = 1 << 20, ns_per_ms = 1e6;

/* ---- Adding events ---- */

/* A missing or absurd figure must not upset the sums. */
static double at_most(double most, const json_object *number) {
    return fmin(fmax(json_object_get_double(number), 0), most);
}

static double read_ms(const json_object *object, const char *key) {
    const double thirty_years_ms = 1e12;
    return at_most(thirty_years_ms, json_object_object_get(object, key));
}

static double to_mib(const json_object *bytes) {
    return at_most((double)SIZE_MAX, bytes) / bytes_per_mib;
}

static double read_mib(const json_object *object, const char *key) {
    return to_mib(json_object_object_get(object, key));
}

static double total_mib(const json_object *event, const char *key) {
    const json_object *areas = json_object_object_get(event, key);
    double total = 0;
    json_object_iter area;
    if (json_object_is_type(areas, json_type_object))
        json_object_object_foreachC(areas, area) total += to_mib(area.val);
    return total;
}

static const json_object *item_of(const json_object *event, const char *key, size_t index) {
    const json_object *array = json_object_object_get(event, key);
    return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, index) : NULL;
}

static const char *name_of(int reason) {
    return reason == REASON_OTHER ? "other" : reason_name(reason);
}

static enum reason reason_of(const json_object *event) {
    const char *name = text_of(event, "reason");
    enum reason reason = 0;
    while (reason < REASON_COUNT && strcmp(name, reason_name(reason)) != 0)
        reason++;
    return reason;
}

/* A log that lacks its beginning is timed from its first line. */
static void follow_clock(struct log_summary *summary, const json_object *event) {
    double index = event_figure(event, "index");
    bool is_first = summary->counters.collections[GEN0] == 0;
    if (is_first || index <= summary->last_index) {
        summary->restarts += !is_first;
        memset(summary->budget_mib, 0, sizeof summary->budget_mib);
        summary->origin_ms = summary->duration_ms - (index > 1 ? read_ms(event, "start_ms") : 0);
        summary->earlier_allocated_mib = summary->allocated_mib;
    }
    summary->last_index = index;
    for (int metric = 0; is_first && metric < METRIC_COUNT; metric++)
        summary->costs[metric] = NAN;
    if (is_first)
        summary->stall_max_ms = NAN;
}

static double time_of(const struct log_summary *summary, const json_object *object) {
    return fmax(summary->origin_ms + read_ms(object, "start_ms"), 0);
}

/* `kind` says what collection the pause belongs to. */
static void add_pause(struct log_summary *summary, const json_object *event, const json_object *pause,
                      struct longest_pause kind) {
    const json_object *phases = json_object_object_get(pause, "phase_ms");
    double start_ms = time_of(summary, pause);
    kind.pause_ms = read_ms(pause, "pause_ms");
    kind.predicted_ms = read_ms(pause, "predicted_ms");
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        kind.phase_ms[phase] = read_ms(phases, phase_name(phase));
        summary->phase_ms[phase] += kind.phase_ms[phase];
    }
    if (kind.pause_ms > summary->longest.pause_ms)
        summary->longest = kind;
    summary->reasons[kind.reason].pause_ms += kind.pause_ms;
    uint64_t index = json_object_get_uint64(json_object_object_get(event, "index"));
    long_pauses_add(&summary->long_pauses,
                    (struct long_pause){start_ms, kind.pause_ms, .index = index,
                                        .generation = (int)kind.generation, .background = kind.background,
                                        .reason = name_of(kind.reason)},
                    event, pause);
    summary->duration_ms = fmax(summary->duration_ms, start_ms + kind.pause_ms);
    counters_add_pause(&summary->counters, (uint64_t)llround(kind.pause_ms * ns_per_ms));
    timeline_add(&summary->timeline,
                 kind.background ? TRACK_BACKGROUND_PAUSE : TRACK_GEN0_PAUSE + kind.generation,
                 (struct peak){start_ms, kind.pause_ms, index});
}

static void add_sizes(struct log_summary *summary, const json_object *event, double time_ms) {
    double committed_mib = read_mib(event, "committed_bytes");
    summary->peak_committed_mib = fmax(summary->peak_committed_mib, committed_mib);
    double allocated_mib = summary->earlier_allocated_mib + read_mib(event, "allocated_bytes");
    double promoted_mib = read_mib(json_object_object_get(event, "after_bytes"), "gen2") -
                          read_mib(json_object_object_get(event, "before_bytes"), "gen2");
    summary->tenured_mib +=
        summary->is_direct ? allocated_mib - summary->allocated_mib : fmax(promoted_mib, 0);
    summary->is_direct = event_figure(event, "direct");
    summary->allocated_mib = allocated_mib;
    timeline_add(&summary->timeline, TRACK_COMMITTED, (struct peak){time_ms, .value = committed_mib});
    timeline_add(&summary->timeline, TRACK_AFTER,
                 (struct peak){time_ms, .value = total_mib(event, "after_bytes")});
    timeline_add(&summary->timeline, TRACK_BEFORE,
                 (struct peak){time_of(summary, event), .value = total_mib(event, "before_bytes")});
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        timeline_add(&summary->timeline, TRACK_GEN0_BUDGET + generation,
                     (struct peak){time_ms, .value = to_mib(item_of(event, "budget_bytes", generation))});
}

/* A line has the budgets from then on. Before the first line, what the generation held tells. */
static double spent_budget_mib(const struct log_summary *summary, const json_object *event,
                               enum generation generation) {
    static const char *const areas[GENERATION_COUNT] = {"gen0", "gen1", "gen2"};
    const json_object *before = json_object_object_get(event, "before_bytes");
    if (summary->budget_mib[generation])
        return summary->budget_mib[generation];
    if (!before)
        return to_mib(item_of(event, "budget_bytes", generation));
    return read_mib(before, areas[generation]) +
           (generation == GEN2 ? read_mib(before, "large") + read_mib(before, "pinned") : 0);
}

/* The reason names the oldest generation that was due, which may not be the oldest that was collected. A
 * young collection also has gen0's budget spent, whatever its reason. */
static void add_spending(struct log_summary *summary, const json_object *event, enum reason reason,
                         double paused_ms) {
    const bool is_spent[GENERATION_COUNT] = {
        reason == REASON_GEN0_BUDGET || reason == REASON_GEN1_BUDGET, reason == REASON_GEN1_BUDGET,
        reason == REASON_GEN2_BUDGET || reason == REASON_LARGE_ALLOCATION};
    for (enum generation generation = GEN0; generation <= GEN2; generation++) {
        struct budget_total *total = &summary->budgets[generation];
        /* A young budget that adapts is for the heaps in use, and any other for all. */
        bool is_for_active = generation < GEN2 && summary->active_heaps && summary->settings.are_known &&
                             !summary->settings.min_budget_mib[generation];
        if (is_spent[generation]) {
            total->collections++;
            total->pause_ms += paused_ms;
            total->budget_mib += spent_budget_mib(summary, event, generation) /
                                 (is_for_active ? summary->active_heaps : summary->heaps);
        }
        double budget_mib = to_mib(item_of(event, "budget_bytes", generation));
        total->has_moved |= summary->budget_mib[generation] && summary->budget_mib[generation] != budget_mib;
        summary->budget_mib[generation] = budget_mib;
    }
    summary->active_heaps = (unsigned)at_most(summary->heaps, json_object_object_get(event, "active_heaps"));
    summary->goal_bound_collections += is_spent[GEN0] && event_figure(event, "goal_bound");
}

static void add_counts(struct log_summary *summary, const json_object *event, struct longest_pause kind) {
    summary->server = strcmp(text_of(event, "backend"), backend_name(true)) == 0;
    summary->heaps = (unsigned)fmax(at_most(UINT16_MAX, json_object_object_get(event, "heaps")), 1);
    for (enum generation generation = GEN0; generation <= kind.generation; generation++)
        summary->counters.collections[generation]++;
    summary->counters.background_collections += kind.background;
    summary->throttle_ms += read_ms(event, "throttle_ms");
    if (json_object_object_get(event, "stall_max_ms"))
        summary->stall_max_ms = fmax(summary->stall_max_ms, read_ms(event, "stall_max_ms"));
    summary->reasons[kind.reason].collections++;
    event_add_costs(event, summary->costs);
    if (kind.generation == GEN2) {
        summary->gen2_mib = read_mib(json_object_object_get(event, "after_bytes"), "gen2");
        summary->gen2_free_mib = read_mib(json_object_object_get(event, "free_bytes"), "gen2");
        summary->most_kept_mib = fmax(summary->most_kept_mib, total_mib(event, "after_bytes"));
    }
}

static struct logged_settings settings_of(const json_object *event) {
    const json_object *logged = json_object_object_get(event, "settings");
    struct logged_settings settings = {
        .are_known = json_object_is_type(logged, json_type_object),
        .concurrent = event_figure(logged, "concurrent"),
        .latency_mode =
            (enum latency_mode)at_most(LATENCY_SUSTAINED_LOW, json_object_object_get(logged, "latency_mode")),
        .pause_goal_ms = read_ms(logged, "pause_goal_ms"),
        .conserve_memory = event_figure(logged, "conserve_memory"),
        .processors = event_figure(event, "processors"),
        .hard_limit_mib = read_mib(logged, "hard_limit_bytes"),
        .soft_limit_mib = read_mib(logged, "soft_limit_bytes"),
    };
    for (enum generation generation = GEN0; generation <= GEN2; generation++) {
        settings.min_budget_mib[generation] = to_mib(item_of(logged, "min_budget_bytes", generation));
        settings.max_budget_mib[generation] = to_mib(item_of(logged, "max_budget_bytes", generation));
    }
    return settings;
}

void log_summary_add(const json_object *event, void *context) {
    struct log_summary *summary = context;
    struct longest_pause kind = {
        .generation = (enum generation)at_most(GEN2, json_object_object_get(event, "generation")),
        .reason = reason_of(event),
        .index = event_figure(event, "index"),
        .background = json_object_get_boolean(json_object_object_get(event, "background")),
    };
    for (enum generation young = GEN0;
         young < GEN2 && kind.generation < GEN2 && !event_figure(event, "tenured"); young++)
        kind.survived_mib += to_mib(item_of(event, "survived_bytes", young));
    summary->survived_mib += kind.survived_mib;
    summary->gen0_survived_mib += kind.survived_mib ? to_mib(item_of(event, "survived_bytes", GEN0)) : 0;
    follow_clock(summary, event);
    summary->settings = settings_of(event);
    add_counts(summary, event, kind);
    double paused_before_ms = summary->reasons[kind.reason].pause_ms;
    for (size_t i = 0; item_of(event, "pauses", i); i++)
        add_pause(summary, event, item_of(event, "pauses", i), kind);
    if (!item_of(event, "pauses", 0))
        add_pause(summary, event, event, kind); /* a log that was trimmed, by jq say */
    add_spending(summary, event, kind.reason, summary->reasons[kind.reason].pause_ms - paused_before_ms);
    /* A background collection has its sizes only when it has swept. */
    double swept_ms = time_of(summary, event) + read_ms(event, "background_mark_ms") +
                      read_ms(event, "background_sweep_ms");
    summary->duration_ms = fmax(summary->duration_ms, swept_ms);
    add_sizes(summary, event, swept_ms);
    if ((summary->has_end = read_ms(event, "end_ms") > 0))
        summary->duration_ms = fmax(summary->duration_ms, summary->origin_ms + read_ms(event, "end_ms"));
}

/* ---- As JSON ---- */

double log_summary_paused_ms(const struct log_summary *summary) {
    return (double)summary->counters.pause_total_ns / ns_per_ms;
}

static double percentile_ms(const struct log_summary *summary, double percent) {
    return (double)counters_pause_percentile_ns(&summary->counters, percent / 100) / ns_per_ms;
}

json_object *log_summary_to_row(const struct log_summary *summary, const char *name) {
    const struct counters *counters = &summary->counters;
    double metrics[METRIC_COUNT] = {
        [METRIC_BACKGROUND_COLLECTIONS] = (double)counters->background_collections,
        [METRIC_WALL_S] = summary->duration_ms / 1000,
        [METRIC_ALLOCATED_MIB] = summary->allocated_mib,
        [METRIC_ALLOCATION_MIB_PER_S] = summary->allocated_mib * 1000 / summary->duration_ms,
        [METRIC_MAX_RSS_MIB] = NAN,
        [METRIC_PEAK_COMMITTED_MIB] = summary->peak_committed_mib,
        [METRIC_PAUSES] = (double)counters->pauses,
        [METRIC_PAUSE_TOTAL_MS] = log_summary_paused_ms(summary),
        [METRIC_PAUSE_P50_MS] = percentile_ms(summary, 50),
        [METRIC_PAUSE_P90_MS] = percentile_ms(summary, 90),
        [METRIC_PAUSE_P99_MS] = percentile_ms(summary, 99),
        [METRIC_PAUSE_MAX_MS] = summary->longest.pause_ms,
        [METRIC_THROTTLE_TOTAL_MS] = summary->throttle_ms,
    };
    for (int generation = GEN0; generation <= GEN2; generation++)
        metrics[METRIC_GEN0_COLLECTIONS + generation] = (double)counters->collections[generation];
    for (int metric = FIRST_OPTIONAL_METRIC; metric < METRIC_COUNT; metric++)
        metrics[metric] = summary->costs[metric];
    metrics[METRIC_STALL_MAX_MS] = summary->stall_max_ms;
    json_object *row = json_object_new_object();
    json_object_object_add(row, "workload", json_object_new_string(name));
    json_object_object_add(row, "configuration", json_object_new_string("event log"));
    json_object_object_add(row, "backend", json_object_new_string(backend_name(summary->server)));
    json_object_object_add(row, "heaps", json_object_new_uint64(summary->heaps));
    metrics_write_json(metrics, row);
    json_object_object_add(row, "has_end", json_object_new_boolean(summary->has_end));
    return row;
}

static json_object *percentiles_to_json(const struct log_summary *summary) {
    static const double percents[] = {10, 25, 50, 75, 90, 99, 99.9, 100};
    json_object *percentiles = json_object_new_array();
    for (size_t i = 0; i < sizeof percents / sizeof percents[0]; i++)
        json_object_array_add(percentiles,
                              json_numbers((double[]){percents[i], percentile_ms(summary, percents[i])}, 2));
    return percentiles;
}

json_object *log_summary_to_charts(const struct log_summary *summary) {
    json_object *phases = json_object_new_object(), *reasons = json_object_new_object();
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        if (summary->phase_ms[phase] > 0)
            json_object_object_add(phases, phase_name(phase), json_number(summary->phase_ms[phase]));
    for (int reason = 0; reason <= REASON_OTHER; reason++)
        if (summary->reasons[reason].collections)
            json_object_object_add(reasons, name_of(reason), json_number(summary->reasons[reason].pause_ms));
    json_object *charts = json_object_new_object();
    json_object_object_add(charts, "phase_ms", phases);
    json_object_object_add(charts, "reason_ms", reasons);
    json_object_object_add(charts, "long_pauses", long_pauses_to_json(&summary->long_pauses));
    json_object_object_add(charts, "percentiles", percentiles_to_json(summary));
    json_object_object_add(charts, "timeline", timeline_to_json(&summary->timeline));
    return charts;
}
