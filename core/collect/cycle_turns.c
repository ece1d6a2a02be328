/* See cycle_turns.h. */
#include "core/collect/cycle_turns.h"

#include "core/background/steps.h"
#include "core/collect/cycle_pauses.h"
#include "core/collect/locking.h"
#include "core/collect/pause.h"
#include "core/collect/steering.h"
#include "core/policy/pacer.h"

static const uint64_t rest_after_failed_stop_ns = 500 * (uint64_t)NS_PER_MS;

/* Whoever is in a step may leave its work behind and not come back, so one marker keeps looking. */
enum { LOOK_AGAIN_NS = NS_PER_MS };

/* How long a step that finds no work may take. */
enum { LOOKING_NS = 10 * NS_PER_US };

/* A marker offers its processor after each step. If another thread takes it, the marker rests, so that it has
 * at most a tenth of a busy processor and the rest of the work falls to assists. */
enum { CONTENDED_REST_NS = NS_PER_MS };

static size_t entered_while_marking_bytes(const struct collector *collector) {
    return excess(space_entered_bytes(&collector->space, GEN2),
                  load_relaxed(&collector->cycle_account.entered_at_start_bytes));
}

/* A cycle that the timer started does not wait for threads, until the program has used up the headroom. */
static void run_next_pause(struct collector *collector) {
    struct cycle_account *account = &collector->cycle_account;
    bool is_urgent = space_is_being_marked(&collector->space) &&
                     entered_while_marking_bytes(collector) >= account->headroom_bytes;
    struct request request = {.reason = account->record.reason,
                              .may_give_up = load_relaxed(&account->may_give_up) && !is_urgent,
                              .continues_cycle = true};
    struct plan plan = collector_plan(collector, &request);
    if (collector_run(collector, &plan) == OUTCOME_SKIPPED)
        store_relaxed(&account->rests_until_ns, now_ns() + rest_after_failed_stop_ns);
}

uint64_t background_rest_ns(const struct collector *collector) {
    enum cycle_state state = space_cycle_state(&collector->space);
    bool wants_pause = state == CYCLE_FINISHING || state == CYCLE_COMPACTING;
    if (load_relaxed(&collector->budgeting.is_suspended) && (wants_pause || state == CYCLE_SWEEPING))
        return LOOK_AGAIN_NS;
    if (!wants_pause)
        return 0;
    return excess(load_relaxed(&collector->cycle_account.rests_until_ns), now_ns());
}

/* A thread that only looks for work is out again at once. One that has found some is not waited for: it will
 * come here in its turn, or marker 0 will. */
static bool empties_soon(const struct step_gate *gate) {
    for (uint64_t until_ns = now_ns() + LOOKING_NS; !step_gate_is_empty(gate);)
        if (now_ns() > until_ns)
            return false;
    return true;
}

static void end_stage(struct collector *collector) {
    struct cycle *cycle = &collector->cycle;
    struct tuning tuning = collector_tuning(collector);
    step_gate_close(&cycle->gate);
    bool needs_driver =
        empties_soon(&cycle->gate) && steps_are_exhausted(cycle) && !cycle_advance(cycle, &tuning);
    bool is_swept = needs_driver && space_cycle_state(&collector->space) == CYCLE_SWEEPING;
    if (is_swept)
        complete_cycle(collector);
    step_gate_open(&cycle->gate);
    if (is_swept)
        record_publish(collector, &collector->cycle_account.record);
    else if (needs_driver)
        run_next_pause(collector);
}

uint64_t background_end_stage(struct collector *collector) {
    require_locked(&collector->lock);
    uint64_t rest_ns = background_rest_ns(collector);
    if (!rest_ns)
        end_stage(collector);
    return rest_ns;
}

void collector_advance_cycle(struct collector *collector) {
    require_locked(&collector->lock);
    CHECK(!collector->budgeting.is_suspended);
    if (space_cycle_state(&collector->space) != CYCLE_IDLE)
        end_stage(collector);
}

static uint64_t offer_processor(void) {
    return processor_is_spare() ? 0 : CONTENDED_REST_NS;
}

uint64_t background_take_turn(void *argument, unsigned index) {
    struct collector *collector = argument;
    uint64_t rest_ns = 0;
    switch (steps_take_one(&collector->cycle, index)) {
    case STEP_WORKED:
        return offer_processor();
    case STEP_LEFT_SPARE_WORK:
        /* If this processor is wanted, there is probably no idle one for another marker. */
        if (!(rest_ns = offer_processor()))
            markers_wake_another(&collector->markers);
        break;
    case STEP_FOUND_NO_WORK:
        return index == 0 ? LOOK_AGAIN_NS : REST_UNTIL_WOKEN;
    case STEP_STAGE_SEEMS_OVER:
        collector_lock(collector);
        rest_ns = background_end_stage(collector);
        collector_unlock(collector);
        break;
    case STEP_GATE_CLOSED:
        if (!(rest_ns = offer_processor()))
            gate_pass(&collector->cycle.gate.gate);
        break;
    case STEP_NO_CYCLE:
        return REST_UNTIL_WOKEN;
    }
    return rest_ns;
}
