/* See pause.h. */
#include "core/collect/pause.h"

#include "core/collect/steering.h"
#include "core/collect/trimming.h"

#include <string.h>

void pause_notify(struct collector *collector, struct event event) {
    require_locked(&collector->lock);
    event.plan = event.record == &collector->pause.record ? collector->pause.plan : NULL;
    event.workers = collector->team.records;
    observers_notify(collector->observers, &event);
}

void pause_show_survivors(struct collector *collector, struct survivors survivors) {
    survivors.regions = &collector->pause.condemned;
    survivors.trace = &collector->trace;
    pause_notify(collector,
                 (struct event){EVENT_SURVIVORS_FOUND, &collector->pause.record, .survivors = &survivors});
}

uint64_t pause_end_phase(struct collector *collector, enum phase phase) {
    struct pause *pause = &collector->pause;
    uint64_t now = now_ns(), elapsed_ns = now - pause->phase_started_ns;
    require_paused(&collector->space);
    pause->record.pauses[0].phase_ns[phase] += elapsed_ns;
    pause->phase_started_ns = now;
    pause_notify(collector, (struct event){EVENT_PHASE_ENDED, &pause->record, .phase = phase});
    uint64_t began_ns = pause->phase_clock_ns;
    pause->phase_clock_ns = team_clock_ns(&collector->team);
    return excess(pause->phase_clock_ns, began_ns);
}

void record_complete(struct collector *collector, struct collection_record *record) {
    struct budgets budgets = collector_budgets(collector);
    record->index = ++collector->collection_count;
    record->after = space_sizes(&collector->space);
    memcpy(record->budget_bytes, budgets.bytes, sizeof record->budget_bytes);
    record->tuning = collector_tuning(collector);
    record->hard_limit_bytes = load_relaxed(&collector->space.account.limit_bytes);
    record->is_goal_bound =
        budgets.is_goal_bound &&
        budgets.bytes[GEN0] > record->tuning.budgets[GEN0].min_bytes * collector->space.nursery_places.count;
    record->is_direct = collector->space.is_direct;
    record->nurseries_in_use = budgets.nurseries;
    record->allocated_bytes = space_allocated_bytes(&collector->space);
    record->committed_bytes = load_relaxed(&collector->space.account.committed_bytes);
    record->stall_max_ns = exchange_ordered(&collector->recent_stall_ns, 0);
    for (unsigned window = 0; window < WINDOW_COUNT; window++)
        record->most_held_ns[window] = load_relaxed(&collector->utilisation.most_held_ns[window]);
    record->finalizers_pending = load_relaxed(&collector->finalization.ready_count);
    pause_notify(collector, (struct event){EVENT_COLLECTION_ENDED, .record = record});
}

void record_publish(struct collector *collector, const struct collection_record *record) {
    CHECK(!collector->space.is_paused);
    collector_keep_to_soft_limit(collector);
    pause_notify(collector, (struct event){EVENT_COLLECTION_PUBLISHED, .record = record});
}
