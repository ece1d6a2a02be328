/* See cycle_pauses.h. */
#include "core/collect/cycle_pauses.h"

#include "core/collect/generations.h"
#include "core/collect/pause.h"
#include "core/collect/promote.h"
#include "core/collect/stalls.h"
#include "core/collect/steering.h"
#include "core/collect/verify.h"
#include "core/collect/young.h"
#include "core/policy/fullness.h"
#include "core/policy/pacer.h"
#include "core/trace/copy_buffers.h"
#include "core/trace/weak.h"

/* ---- The first pause ---- */

/* Sets the program and the cycle a new race, for assists: see pacer.h. */
static void start_race(struct collector *collector) {
    struct cycle_account *account = &collector->cycle_account;
    struct heap_state heap = budgeting_measure(&collector->budgeting);
    struct budgets budgets = collector_budgets(collector);
    struct effort work = {{[COST_CYCLE] = (double)collector->pause.plan->traceable_bytes}};
    store_relaxed(&account->entered_at_start_bytes, heap.entered_bytes[GEN2]);
    store_relaxed(&account->allocated_at_start_bytes, space_allocated_bytes(&collector->space));
    store_relaxed(&account->headroom_bytes,
                  pacer_headroom_bytes(&budgets, &heap, space_is_being_marked(&collector->space)));
    store_relaxed(&account->expected_ns, (uint64_t)predict_ns(budgets.costs, work));
    store_relaxed(&account->work_at_start_ns, load_relaxed(&collector->cycle.work_ns));
}

void tighten_race(struct collector *collector) {
    struct cycle_account *account = &collector->cycle_account;
    if (!space_is_being_marked(&collector->space))
        return;
    struct heap_state heap = budgeting_measure(&collector->budgeting);
    struct budgets budgets = collector_budgets(collector);
    size_t bytes = excess(heap.entered_bytes[GEN2], account->entered_at_start_bytes) +
                   pacer_headroom_bytes(&budgets, &heap, true);
    store_relaxed(&account->headroom_bytes, smaller(account->headroom_bytes, bytes));
}

static void open_account(struct collector *collector) {
    struct cycle_account *account = &collector->cycle_account;
    store_relaxed(&account->may_give_up, collector->pause.plan->request.may_give_up);
    account->refilled_bytes = collector->pause.plan->refilled_bytes;
    account->started_ns = collector->pause.started_ns;
    account->throttled_before_ns = collector_throttle_ns(collector);
    collector->pause.record.cycle = add_relaxed(&account->id, 1) + 1;
    account->outcome.traceable_bytes = collector->pause.plan->traceable_bytes;
    start_race(collector);
}

/* The young survivors enter gen2 before the marking begins, so that the cycle takes nothing for alive that a
 * dead object refers to. */
void start_cycle(struct collector *collector) {
    cycle_abandon(&collector->cycle);
    if (!promote_if_planned(collector))
        collect_young(collector, GEN1, NULL);
    cycle_begin_marking(&collector->cycle, collector->work_capacity);
    cycle_take_roots(&collector->cycle);
    trace_close(&collector->cycle.marking, false);
    pause_end_phase(collector, PHASE_ROOTS);
    open_account(collector);
}

/* ---- The final pause ---- */

static void end_marking(struct collector *collector) {
    struct cycle_account *account = &collector->cycle_account;
    struct area_sizes sizes = space_sizes(&collector->space);
    size_t entered_bytes = totals_restart(&collector->space.totals, GEN2);
    uint64_t now = now_ns();
    copy_buffers_drop(&collector->trace, AREA_GEN2);
    cycle_begin_sweeping(&collector->cycle, budgeting_waste(&collector->budgeting));
    account->outcome =
        (struct old_outcome){.condemned_bytes = old_bytes(&sizes),
                             .revived_bytes = collector->cycle.marking.revived_bytes,
                             .entered_bytes = entered_bytes,
                             .traceable_bytes = account->outcome.traceable_bytes,
                             .born_marked_bytes = entered_bytes - account->entered_at_start_bytes,
                             .ended_ns = now,
                             .held_ns = collector_throttle_ns(collector) - account->throttled_before_ns,
                             .work_ns = load_relaxed(&collector->cycle.work_ns),
                             .tracing_ns = load_relaxed(&collector->cycle.tracing_ns),
                             .cycle_workers = collector->team.size};
    account->record.background_mark_ns = now - account->started_ns;
    account->outcome.sharers = (double)account->outcome.work_ns / (double)(now - account->started_ns);
    account->record.background_work_ns = account->outcome.work_ns;
    account->sweep_started_ns = collector->old_timing.ended_ns = now;
    start_race(collector);
}

bool finish_marking(struct collector *collector) {
    struct trace *marking = &collector->cycle.marking;
    struct tuning tuning = collector_tuning(collector);
    if (!promote_if_planned(collector))
        collect_young(collector, GEN1, NULL);
    cycle_take_roots(&collector->cycle);
    pause_end_phase(collector, PHASE_ROOTS);
    const struct pause *pause = &collector->pause;
    double time_ns = spare_ns(&tuning, (double)(pause->phase_started_ns - pause->started_ns));
    bool is_finished = cycle_finish_trace(&collector->cycle, pause->phase_started_ns + (uint64_t)time_ns);
    pause_end_phase(collector, PHASE_MARK);
    if (is_finished) {
        generations_judge_direct(collector);
        weak_settle(marking);
    }
    pause_end_phase(collector, PHASE_WEAK);
    trace_close(marking, false);
    if (!is_finished)
        return false;
    if (collector->verify) {
        verify_marking(collector);
        pause_end_phase(collector, PHASE_VERIFY);
    }
    end_marking(collector);
    return true;
}

/* ---- Compaction in steps ---- */

static size_t step_bytes(struct collector *collector, double spent_ns) {
    struct tuning tuning = collector_tuning(collector);
    return (size_t)(spare_ns(&tuning, spent_ns) / collector_budgets(collector).costs.of[COST_MOVE]);
}

void compact_a_step(struct collector *collector) {
    promote_if_planned(collector);
    struct tuning tuning = collector_tuning(collector);
    collector->cycle.waste = budgeting_waste(&collector->budgeting);
    bool is_logged = cycle_log_for_step(&collector->cycle, &tuning);
    double logging_ns = (double)pause_end_phase(collector, PHASE_ROOTS);
    struct sparse_batch batch = {0};
    if (is_logged)
        batch =
            cycle_take_batch(&collector->cycle, &tuning,
                             step_bytes(collector, (double)collector->pause.plan->predicted_ns + logging_ns));
    collect_young(collector, GEN1, &batch);
    cycle_end_batch(&collector->cycle);
    store_relaxed(&collector->budgeting.has_compacted, collector->budgeting.has_compacted || batch.count);
}

/* ---- The record ---- */

void add_pause_to_cycle(struct collector *collector) {
    struct collection_record *record = &collector->cycle_account.record;
    const struct collection_record *pause = &collector->pause.record;
    if (collector->pause.plan->kind == PLAN_START_CYCLE) {
        *record = *pause;
        record->worker_count = 0;
        return;
    }
    CHECK(record->pause_count == 1);
    record->pauses[record->pause_count++] = pause->pauses[0];
    record->serial_ns += pause->serial_ns;
    record->compacted |= pause->compacted;
    record->promoted_untraced |= pause->promoted_untraced;
    record->pinned_objects = pause->pinned_objects;
    record->dirty_cards += pause->dirty_cards;
    record->young_handles += pause->young_handles;
    for (enum generation generation = GEN0; generation < GEN2; generation++) {
        record->condemned_bytes[generation] += pause->condemned_bytes[generation];
        record->survived_bytes[generation] += pause->survived_bytes[generation];
    }
}

static void complete_record(struct collector *collector) {
    struct cycle_account *account = &collector->cycle_account;
    account->record.throttle_ns = collector_throttle_ns(collector) - account->throttled_before_ns;
    record_complete(collector, &account->record);
}

void complete_cycle(struct collector *collector) {
    struct cycle_account *account = &collector->cycle_account;
    struct area_sizes sizes = space_sizes(&collector->space);
    account->outcome.live_bytes = excess(old_bytes(&sizes), space_entered_bytes(&collector->space, GEN2));
    account->record.condemned_bytes[GEN2] = account->outcome.condemned_bytes;
    account->record.survived_bytes[GEN2] = account->outcome.live_bytes;
    account->record.background_sweep_ns = now_ns() - account->sweep_started_ns;
    collector->old_timing.duration_ns = now_ns() - account->started_ns;
    struct heap_state heap = budgeting_measure(&collector->budgeting);
    struct budgets budgets = collector_budgets(collector);
    struct pin_room wanted = budgets.wanted_pin_room;
    struct sparse_choice choice = {
        tolerated_waste(heap.tuning.conserve_memory, SIZE_MAX, 0),
        compaction_needed_bytes(heap_room_bytes(&heap), sizes.free_bytes[AREA_GEN2]), account->refilled_bytes,
        step_bytes(collector, 0), wanted.bytes[GEN0] + wanted.bytes[GEN1]};
    store_relaxed(&collector->budgeting.has_compacted, false);
    cycle_end_sweeping(&collector->cycle, &choice);
    generations_conclude_old(collector, &account->outcome);
    complete_record(collector);
}

bool cut_cycle_short(struct collector *collector) {
    enum cycle_state state = space_cycle_state(&collector->space);
    if (state == CYCLE_SWEEPING) {
        cycle_sweep_the_rest(&collector->cycle);
        complete_cycle(collector);
        return true;
    }
    cycle_abandon(&collector->cycle);
    if (!cycle_is_marking(state))
        return false;
    /* All that is left of the cycle is the gen1 collection of its first pause. */
    collector->cycle_account.record.generation = GEN1;
    collector->cycle_account.record.background = false;
    complete_record(collector);
    return true;
}
