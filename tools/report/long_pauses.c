/* See long_pauses.h. */
#include "tools/report/long_pauses.h"

#include "bench/measurement.h"
#include "core/observe/record.h"
#include "tools/run/log_reader.h"

#include <math.h>
#include <stdio.h>

static double sum_mib(const json_object *event, const char *key, size_t first, size_t end) {
    const json_object *array = json_object_object_get(event, key);
    double bytes = 0;
    for (size_t i = first; i < end && json_object_is_type(array, json_type_array); i++)
        bytes += json_object_get_double(json_object_array_get_idx(array, i));
    return isfinite(bytes) ? bytes / (1 << 20) : 0;
}

static void explain(struct long_pause *pause, enum phase phase, const json_object *event) {
    char *text = pause->cause;
    const size_t capacity = sizeof pause->cause;
    double cards = event_figure(event, "dirty_cards"),
           survived_mib = sum_mib(event, "survived_bytes", GEN0, GENERATION_COUNT);
    bool is_in_cycle = event_figure(event, "background") || event_figure(event, "cycle");
    switch (phase) {
    case PHASE_STOP:
        snprintf(text, capacity, "a thread was slow to reach a safepoint, or had no processor");
        break;
    case PHASE_ROOTS:
        snprintf(text, capacity, "stacks and roots, with %.0f pinned objects and %.0f dirty cards",
                 event_figure(event, "pinned_objects"), cards);
        break;
    case PHASE_COPY:
        snprintf(text, capacity, "%.1f MiB of young objects survived, and %.0f %s dirty",
                 sum_mib(event, "survived_bytes", GEN0, GEN2), cards, cards == 1 ? "card was" : "cards were");
        break;
    case PHASE_MARK:
        if (is_in_cycle)
            snprintf(text, capacity, "marking what the program changed during a background collection");
        else
            snprintf(text, capacity, "%.1f MiB were alive", survived_mib);
        break;
    case PHASE_WEAK:
        snprintf(text, capacity,
                 "weak references, weak tables and finalization, with %.0f finalizers pending afterwards",
                 event_figure(event, "finalizers_pending"));
        break;
    case PHASE_SWEEP:
        snprintf(text, capacity, "freeing and promoting regions of %.1f MiB of objects",
                 sum_mib(event, "condemned_bytes", GEN0, GENERATION_COUNT));
        break;
    case PHASE_COMPACT:
        snprintf(text, capacity, "moving old objects, in a heap with %.1f MiB alive", survived_mib);
        break;
    case PHASE_VERIFY:
        snprintf(text, capacity, "the Verify setting");
        break;
    case PHASE_COUNT:
        snprintf(text, capacity, "the log has no phases");
    }
}

void long_pauses_add(struct long_pauses *pauses, struct long_pause known, const json_object *event,
                     const json_object *pause) {
    if (pauses->count == LISTED_PAUSES && known.pause_ms <= pauses->list[LISTED_PAUSES - 1].pause_ms)
        return;
    enum phase largest = PHASE_COUNT;
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        double phase_ms = event_figure(json_object_object_get(pause, "phase_ms"), phase_name(phase));
        if (phase_ms > known.phase_ms)
            largest = phase, known.phase_ms = phase_ms;
    }
    known.phase = largest == PHASE_COUNT ? "" : phase_name(largest);
    explain(&known, largest, event);
    size_t at = pauses->count < LISTED_PAUSES ? pauses->count++ : LISTED_PAUSES - 1;
    for (; at && pauses->list[at - 1].pause_ms < known.pause_ms; at--)
        pauses->list[at] = pauses->list[at - 1];
    pauses->list[at] = known;
}

json_object *long_pauses_to_json(const struct long_pauses *pauses) {
    json_object *rows = json_object_new_array();
    for (const struct long_pause *pause = pauses->list; pause < pauses->list + pauses->count; pause++) {
        json_object *row = json_object_new_object();
        json_object_object_add(row, "start_s", json_number(pause->start_ms / 1000));
        json_object_object_add(row, "pause_ms", json_number(pause->pause_ms));
        json_object_object_add(row, "index", pause->index ? json_object_new_uint64(pause->index) : NULL);
        json_object_object_add(row, "generation", json_object_new_int(pause->generation));
        json_object_object_add(row, "background", json_object_new_boolean(pause->background));
        json_object_object_add(row, "reason", json_object_new_string(pause->reason));
        json_object_object_add(row, "phase", json_object_new_string(pause->phase));
        json_object_object_add(row, "phase_ms", json_number(pause->phase_ms));
        json_object_object_add(row, "cause", json_object_new_string(pause->cause));
        json_object_array_add(rows, row);
    }
    return rows;
}
