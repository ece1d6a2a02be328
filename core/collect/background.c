/* See background.h. */
#include "core/collect/background.h"

#include "core/background/steps.h"
#include "core/collect/cycle_pauses.h"
#include "core/collect/driver.h"
#include "core/policy/pacer.h"

static const uint64_t rest_after_failed_stop_ns = 500 * (uint64_t)NS_PER_MS;

/* Whoever is in a step may leave its work behind and not come back, so one marker keeps looking. */
enum { LOOK_AGAIN_NS = NS_PER_MS };

/* A shorter sleep would mostly be the timer's slack. */
enum { MIN_THROTTLE_NS = 20 * NS_PER_US };

void collector_park_markers(struct collector *collector) {
    require_locked(&collector->lock);
    step_gate_close(&collector->cycle.gate);
    step_gate_wait_until_empty(&collector->cycle.gate);
}

void collector_unpark_markers(struct collector *collector) {
    require_locked(&collector->lock);
    steps_resume(&collector->cycle);
}

static size_t entered_while_marking_bytes(const struct collector *collector) {
    return excess(space_entered_bytes(&collector->space, GEN2),
                  load_relaxed(&collector->cycle_account.entered_at_start_bytes));
}

/* A cycle that the timer started does not wait for threads, until the program has used up the headroom. After
 * a compaction step, the program gets at least as long to itself. */
static void run_next_pause(struct collector *collector) {
    struct cycle_account *account = &collector->cycle_account;
    bool is_urgent = space_is_being_marked(&collector->space) &&
                     entered_while_marking_bytes(collector) >= account->headroom_bytes;
    struct request request = {.reason = account->record.reason,
                              .may_give_up = account->may_give_up && !is_urgent,
                              .continues_cycle = true};
    struct plan plan = collector_plan(collector, &request);
    if (collector_run(collector, &plan) == OUTCOME_SKIPPED)
        account->rests_until_ns = now_ns() + rest_after_failed_stop_ns;
    else if (plan.kind == PLAN_COMPACTION_STEP)
        account->rests_until_ns = now_ns() + collector->pause.record.pauses[0].total_ns;
}

/* Under the collection lock. It does not wait for a thread that is in a step, since that one will come here
 * in its turn. Returns how long to rest. */
static uint64_t end_stage(struct collector *collector) {
    struct cycle *cycle = &collector->cycle;
    uint64_t rest_ns =
        collector->is_stepped_by_hand ? 0 : excess(collector->cycle_account.rests_until_ns, now_ns());
    if (rest_ns)
        return rest_ns;
    step_gate_close(&cycle->gate);
    bool needs_driver =
        step_gate_is_empty(&cycle->gate) && steps_are_exhausted(cycle) && !cycle_advance(cycle);
    bool is_swept = needs_driver && space_cycle_state(&collector->space) == CYCLE_SWEEPING;
    if (is_swept)
        complete_cycle(collector);
    step_gate_open(&cycle->gate);
    if (is_swept)
        driver_publish(collector, &collector->cycle_account.record);
    else if (needs_driver)
        run_next_pause(collector);
    return 0;
}

uint64_t background_take_turn(void *argument, unsigned index) {
    struct collector *collector = argument;
    uint64_t rest_ns = 0;
    switch (steps_take_one(&collector->cycle, index)) {
    case STEP_WORKED:
        break;
    case STEP_LEFT_SPARE_WORK:
        markers_wake_another(&collector->markers);
        break;
    case STEP_FOUND_NO_WORK:
        return index == 0 ? LOOK_AGAIN_NS : REST_UNTIL_WOKEN;
    case STEP_STAGE_SEEMS_OVER:
        collector_lock(collector);
        rest_ns = end_stage(collector);
        collector_unlock(collector);
        break;
    case STEP_GATE_CLOSED:
        gate_pass(&collector->cycle.gate.gate);
        break;
    case STEP_NO_CYCLE:
        return REST_UNTIL_WOKEN;
    }
    return rest_ns;
}

/* ---- Holding the program back ---- */

static void throttle(void *delay_ns) {
    sleep_ns(*(const uint64_t *)delay_ns);
}

void collector_pace(struct collector *collector) {
    const struct cycle_account *account = &collector->cycle_account;
    if (!space_is_being_marked(&collector->space))
        return;
    double marked_share = (double)load_relaxed(&collector->cycle.marked_bytes) /
                          (double)(load_relaxed(&account->expected_bytes) + 1);
    uint64_t delay_ns = pacer_delay_ns(entered_while_marking_bytes(collector),
                                       load_relaxed(&account->headroom_bytes), marked_share),
             started_ns = now_ns();
    if (delay_ns < MIN_THROTTLE_NS)
        return;
    collector->host.while_blocked(collector->host.self, throttle, &delay_ns);
    add_relaxed(&collector->throttle_ns, now_ns() - started_ns);
}

uint64_t collector_throttle_ns(const struct collector *collector) {
    return load_relaxed(&collector->throttle_ns);
}
