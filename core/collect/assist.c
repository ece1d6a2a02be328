/* Assists: a thread that adds to gen2 faster than the markers get on pays by taking steps of the cycle
 * itself.
 *
 * What a span costs is usually less than a step, so debts go into one account, and the thread that takes it
 * past a step's worth pays. Over time each thread therefore pays in proportion to its bytes. For running
 * threads of the program: a pause waits for the step under way, and the closed gate ends the assist. See
 * collector.h. */
#include "core/background/steps.h"
#include "core/collect/cycle_turns.h"
#include "core/policy/memory_goal.h"
#include "core/policy/pacer.h"

/* About one step. */
enum { LEAST_PAYMENT_NS = 100 * NS_PER_US };

/* Between two attempts of a thread that has found no memory. */
enum { HASTENING_NS = 2 * NS_PER_MS };

static struct race current_race(const struct collector *collector) {
    const struct cycle_account *account = &collector->cycle_account;
    size_t entered_bytes = space_entered_bytes(&collector->space, GEN2);
    return (struct race){
        .headroom_bytes = load_relaxed(&account->headroom_bytes),
        .entered_bytes = excess(entered_bytes, load_relaxed(&account->entered_at_start_bytes)),
        .expected_ns = (double)load_relaxed(&account->expected_ns),
        .progress = steps_progress(&collector->cycle, load_relaxed(&account->expected_bytes))};
}

/* Of young bytes, only the share that has lately reached gen2 counts. */
static size_t added_to_gen2_bytes(const struct collector *collector, const struct race *race,
                                  size_t young_bytes) {
    size_t allocated_bytes = excess(load_relaxed(&collector->space.totals.allocated_bytes),
                                    load_relaxed(&collector->cycle_account.allocated_at_start_bytes));
    if (race->entered_bytes >= allocated_bytes)
        return young_bytes;
    return (size_t)((double)young_bytes * (double)race->entered_bytes / (double)allocated_bytes);
}

static void end_stage(void *collector) {
    background_end_stage(collector);
}

static void nap(void *unused) {
    (void)unused;
    sleep_ns(LEAST_PAYMENT_NS);
}

/* Returns false if this thread can be of no more use for now. */
static bool take_step(struct collector *collector, bool must_wait) {
    const struct backend *backend = &collector->backend;
    /* A tracer on this thread's node, but not that of a lone marker. */
    unsigned home = backend_home_place(backend) + (backend->marker_count == 1);
    switch (steps_take_one(&collector->cycle, home)) {
    case STEP_WORKED:
    case STEP_LEFT_SPARE_WORK:
        return true;
    case STEP_STAGE_SEEMS_OVER:
        if (background_rest_ns(collector))
            return false;
        collector_exclusively(collector, end_stage, collector);
        markers_wake_another(&collector->markers);
        return false;
    case STEP_FOUND_NO_WORK:
        if (!must_wait)
            return false;
        collector->host.while_blocked(collector->host.self, nap, NULL);
        return true;
    case STEP_GATE_CLOSED:
    case STEP_NO_CYCLE:
        break;
    }
    return false;
}

static bool takes_assists(const struct collector *collector) {
    return space_cycle_state(&collector->space) != CYCLE_IDLE &&
           !load_relaxed(&collector->budgeting.is_suspended);
}

/* Returns when it began. */
static uint64_t work_for(struct collector *collector, uint64_t duration_ns, bool must_wait) {
    uint64_t started_ns = now_ns(), paused_before_ns = load_relaxed(&collector->paused_ns);
    while (take_step(collector, must_wait) && now_ns() < started_ns + duration_ns)
        continue;
    add_relaxed(&collector->throttle_ns,
                excess(now_ns() - started_ns, load_relaxed(&collector->paused_ns) - paused_before_ns));
    return started_ns;
}

/* Gen2's gaps are closed from the end of marking until they are swept or compacted, and what is promoted
 * meanwhile takes new regions. Near a soft limit that would add up from cycle to cycle, so that work comes
 * first; and so it does for threads that allocate in those gaps. */
static bool gaps_are_awaited(struct collector *collector) {
    if (space_cycle_state(&collector->space) < CYCLE_SWEEPING)
        return false;
    if (collector->space.is_direct)
        return true;
    size_t committed_bytes = load_relaxed(&collector->space.account.committed_bytes);
    return goal_is_near_soft_limit(committed_bytes, budgeting_soft_limit_bytes(&collector->budgeting));
}

uint64_t collector_assist(struct collector *collector, size_t bytes, bool is_old) {
    if (!takes_assists(collector))
        return 0;
    uint64_t *debt_ns = &collector->cycle_account.debt_ns;
    struct race race = current_race(collector);
    uint64_t owed_ns = pacer_assist_ns(&race, is_old ? bytes : added_to_gen2_bytes(collector, &race, bytes));
    owed_ns += load_relaxed(&collector->cycle.toll_ns_per_kib) * bytes / 1024;
    bool is_awaited = gaps_are_awaited(collector);
    owed_ns = is_awaited ? NS_PER_S : owed_ns;
    if (!owed_ns || add_relaxed(debt_ns, owed_ns) + owed_ns < LEAST_PAYMENT_NS)
        return 0;

    struct tuning tuning = collector_tuning(collector);
    return work_for(
        collector, smaller(exchange_ordered(debt_ns, 0), pacer_assist_slice_ns(&tuning, &race, bytes)),
        is_awaited || pacer_assist_must_wait(&race) || load_relaxed(&collector->cycle.toll_ns_per_kib));
}

bool collector_hasten_cycle(struct collector *collector, uint64_t *cycle_id) {
    uint64_t id = load_relaxed(&collector->cycle_account.id);
    if (!takes_assists(collector) || (*cycle_id && *cycle_id != id))
        return false;
    *cycle_id = id;
    store_relaxed(&collector->cycle_account.may_give_up, false);
    work_for(collector, HASTENING_NS, true);
    collector->host.while_blocked(collector->host.self, nap, NULL);
    return true;
}

size_t collector_span_limit_bytes(const struct collector *collector) {
    return pacer_span_limit_bytes(load_relaxed(&collector->cycle.toll_ns_per_kib));
}

uint64_t collector_throttle_ns(const struct collector *collector) {
    return load_relaxed(&collector->throttle_ns);
}
