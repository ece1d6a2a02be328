/* See cycle_pauses.h. */
#include "core/collect/cycle_pauses.h"

#include "core/collect/driver.h"
#include "core/collect/generations.h"
#include "core/collect/promote.h"
#include "core/collect/verify.h"
#include "core/collect/young.h"
#include "core/policy/compaction.h"
#include "core/policy/memory_goal.h"
#include "core/policy/pacer.h"
#include "core/trace/copy_buffers.h"
#include "core/trace/weak.h"

/* ---- The first pause ---- */

/* Sets the program and the cycle a new race, for assists: see pacer.h. */
static void start_race(struct collector *collector, size_t headroom_bytes, size_t expected_bytes,
                       double ns_per_byte) {
    struct cycle_account *account = &collector->cycle_account;
    store_relaxed(&account->entered_at_start_bytes, space_entered_bytes(&collector->space, GEN2));
    store_relaxed(&account->allocated_at_start_bytes, space_allocated_bytes(&collector->space));
    store_relaxed(&account->headroom_bytes, headroom_bytes);
    store_relaxed(&account->expected_bytes, expected_bytes);
    store_relaxed(&account->expected_ns, (uint64_t)((double)expected_bytes * ns_per_byte));
    store_relaxed(&account->debt_ns, 0);
}

void tighten_race(struct collector *collector) {
    struct cycle_account *account = &collector->cycle_account;
    struct budget_context context = budgeting_context(&collector->budgeting);
    size_t entered_bytes = excess(context.old_entered_bytes, account->entered_at_start_bytes);
    store_relaxed(&account->headroom_bytes,
                  smaller(account->headroom_bytes, entered_bytes + goal_race_bytes(&context)));
}

static void open_account(struct collector *collector) {
    struct cycle_account *account = &collector->cycle_account;
    struct area_sizes sizes = space_sizes(&collector->space);
    struct budgets budgets = collector_budgets(collector);
    store_relaxed(&account->may_give_up, collector->pause.plan->may_give_up);
    account->started_ns = collector->pause.started_ns;
    account->throttled_before_ns = collector_throttle_ns(collector);
    collector->pause.record.cycle = add_relaxed(&account->id, 1) + 1;
    start_race(collector,
               pacer_headroom_bytes(budgets.bytes[GEN2], space_entered_bytes(&collector->space, GEN2)),
               old_bytes(&sizes), budgets.background_ns_per_byte);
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
    driver_end_phase(collector, PHASE_ROOTS);
    open_account(collector);
}

/* ---- The final pause ---- */

static void end_marking(struct collector *collector) {
    struct cycle_account *account = &collector->cycle_account;
    struct area_sizes sizes = space_sizes(&collector->space);
    size_t entered_bytes = totals_restart(&collector->space.totals, GEN2);
    uint64_t now = now_ns();
    copy_buffers_drop(&collector->trace, AREA_GEN2);
    cycle_begin_sweeping(&collector->cycle, budgeting_strictness(&collector->budgeting));
    account->outcome =
        (struct old_outcome){.condemned_bytes = old_bytes(&sizes),
                             .revived_bytes = collector->cycle.marking.revived_bytes,
                             .entered_bytes = entered_bytes,
                             .interval_ns = now - collector->old_timing.ended_ns,
                             .collect_ns = now - account->started_ns,
                             .traced_bytes = collector->pause.plan->traceable_bytes,
                             .blocking_ns = load_relaxed(&collector->cycle.tracing_ns) / collector->team.size,
                             .background = true,
                             .work_ns = load_relaxed(&collector->cycle.work_ns),
                             .born_marked_bytes = entered_bytes - account->entered_at_start_bytes};
    account->record.background_mark_ns = account->outcome.collect_ns;
    account->record.background_work_ns = account->outcome.work_ns;
    account->sweep_started_ns = collector->old_timing.ended_ns = now;
    struct budgets budgets = collector_budgets(collector);
    start_race(collector, pacer_sweep_headroom_bytes(budgets.bytes[GEN2]), old_bytes(&sizes),
               budgets.background_ns_per_byte / 2);
}

bool finish_marking(struct collector *collector) {
    struct trace *marking = &collector->cycle.marking;
    struct tuning tuning = collector_tuning(collector);
    if (!promote_if_planned(collector))
        collect_young(collector, GEN1, NULL);
    cycle_take_roots(&collector->cycle);
    driver_end_phase(collector, PHASE_ROOTS);
    const struct pause *pause = &collector->pause;
    bool is_finished = cycle_finish_trace(
        &collector->cycle, pacer_finish_deadline_ns(&tuning, pause->started_ns, pause->phase_started_ns));
    driver_end_phase(collector, PHASE_MARK);
    if (is_finished) {
        generations_judge_direct(collector);
        weak_settle(marking);
    }
    driver_end_phase(collector, PHASE_WEAK);
    trace_close(marking, false);
    if (!is_finished)
        return false;
    if (collector->verify) {
        verify_marking(collector);
        driver_end_phase(collector, PHASE_VERIFY);
    }
    end_marking(collector);
    return true;
}

/* ---- Compaction in steps ---- */

void compact_a_step(struct collector *collector) {
    const struct collection_record *record = &collector->pause.record;
    const struct young_outcome *young = &collector->pause.young;
    promote_if_planned(collector);
    struct tuning tuning = collector_tuning(collector);
    collector->cycle.strictness = budgeting_strictness(&collector->budgeting);
    struct sparse_batch batch = cycle_take_batch(
        &collector->cycle, &tuning, collector->pause.plan->step_bytes, collector->pause.phase_started_ns);
    driver_end_phase(collector, PHASE_ROOTS);
    collect_young(collector, GEN1, &batch);
    cycle_end_batch(&collector->cycle);
    store_relaxed(&collector->budgeting.has_compacted, collector->budgeting.has_compacted || batch.count);
    budgeting_set(&collector->budgeting,
                  budgets_after_step(collector_budgets(collector), batch.cost_bytes,
                                     young->survived_bytes[GEN0] + young->survived_bytes[GEN1],
                                     record->pauses[0].phase_ns[PHASE_COPY]));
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
    driver_complete(collector, &account->record);
}

void complete_cycle(struct collector *collector) {
    struct cycle_account *account = &collector->cycle_account;
    struct area_sizes sizes = space_sizes(&collector->space);
    account->outcome.live_bytes = excess(old_bytes(&sizes), space_entered_bytes(&collector->space, GEN2));
    account->record.condemned_bytes[GEN2] = account->outcome.condemned_bytes;
    account->record.survived_bytes[GEN2] = account->outcome.live_bytes;
    account->record.background_sweep_ns = now_ns() - account->sweep_started_ns;
    collector->old_timing.duration_ns = now_ns() - account->started_ns;
    struct budget_context context = budgeting_context(&collector->budgeting);
    struct budgets budgets = collector_budgets(collector);
    struct pin_room wanted = budgets_wanted_pin_room(&budgets);
    struct sparse_choice choice = {context.tuning.conserve_memory,
                                   compaction_needed_bytes(context.room_bytes, sizes.free_bytes[AREA_GEN2]),
                                   pacer_region_card_limit(&context.tuning, &budgets),
                                   wanted.bytes[GEN0] + wanted.bytes[GEN1]};
    store_relaxed(&collector->budgeting.has_compacted, false);
    cycle_end_sweeping(&collector->cycle, &choice);
    context = budgeting_context(&collector->budgeting);
    budgeting_set(&collector->budgeting, budgets_after_old(budgets, &context, &account->outcome));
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
