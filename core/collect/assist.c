/* Assists: a thread that adds to gen2 faster than the markers get on pays by taking steps of the cycle
 * itself.
 *
 * A thread takes at least one step, which is often more than its span costs. That only gets the cycle ahead,
 * and then nobody pays. For running threads of the program: a pause waits for the step under way, and the
 * closed gate ends the assist. See collector.h. */
#include "core/background/steps.h"
#include "core/collect/cycle_turns.h"
#include "core/collect/locking.h"
#include "core/collect/steering.h"
#include "core/policy/pacer.h"

#include <math.h>

/* About one step. */
enum { NAP_NS = 100 * NS_PER_US };

static struct race current_race(const struct collector *collector) {
    const struct cycle_account *account = &collector->cycle_account;
    size_t entered_bytes = space_entered_bytes(&collector->space, GEN2);
    return (struct race){.headroom_bytes = (double)load_relaxed(&account->headroom_bytes),
                         .entered_bytes =
                             (double)excess(entered_bytes, load_relaxed(&account->entered_at_start_bytes)),
                         .expected_ns = (double)load_relaxed(&account->expected_ns),
                         .done_ns = (double)excess(load_relaxed(&collector->cycle.work_ns),
                                                   load_relaxed(&account->work_at_start_ns))};
}

/* Of young bytes, only the share that has lately reached gen2 counts. */
static double share_reaching_gen2(const struct collector *collector, const struct race *race) {
    size_t allocated_bytes = excess(total_of(&collector->space.totals, allocated_bytes),
                                    load_relaxed(&collector->cycle_account.allocated_at_start_bytes));
    return race->entered_bytes < (double)allocated_bytes ? race->entered_bytes / (double)allocated_bytes
                                                         : race->entered_bytes > 0;
}

static void end_stage(void *collector) {
    background_end_stage(collector);
}

static void nap(void *unused) {
    (void)unused;
    sleep_ns(NAP_NS);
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

uint64_t collector_assist(struct collector *collector, size_t bytes, bool is_old) {
    if (!takes_assists(collector))
        return 0;
    struct race race = current_race(collector);
    race.entered_bytes += is_old ? (double)bytes : 0;
    double toll_ns_per_byte = (double)load_relaxed(&collector->cycle.toll_ns_per_kib) / 1024;
    double old_share = is_old ? 1 : share_reaching_gen2(collector, &race);
    double owed_ns = (double)bytes * (toll_ns_per_byte + pacer_ns_per_byte(&race) * old_share);
    if (owed_ns < 1)
        return 0;
    struct tuning tuning = collector_tuning(collector);
    double used_headrooms = race.entered_bytes / race.headroom_bytes;
    uint64_t slice_ns = pacer_slice_ns(&tuning, bytes, used_headrooms);
    bool must_wait = owed_ns >= NAP_NS && (toll_ns_per_byte || used_headrooms >= 1);
    return work_for(collector, (uint64_t)fmin(owed_ns, (double)slice_ns), must_wait);
}

bool collector_hasten_cycle(struct collector *collector, uint64_t *cycle_id) {
    uint64_t id = load_relaxed(&collector->cycle_account.id);
    if (!takes_assists(collector) || (*cycle_id && *cycle_id != id))
        return false;
    *cycle_id = id;
    store_relaxed(&collector->cycle_account.may_give_up, false);
    struct tuning tuning = collector_tuning(collector);
    work_for(collector, pacer_slice_ns(&tuning, 0, 0), true);
    collector->host.while_blocked(collector->host.self, nap, NULL);
    return true;
}

size_t collector_span_limit_bytes(const struct collector *collector) {
    uint64_t toll_ns_per_kib = load_relaxed(&collector->cycle.toll_ns_per_kib);
    return toll_ns_per_kib ? (2 * NAP_NS / toll_ns_per_kib + 1) * 1024 : SIZE_MAX;
}
