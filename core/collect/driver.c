/* The driver: every pause that collects goes through here.
 *
 * A collection, from start to end:
 *
 *  1. Somebody has a reason: a thread whose allocation met a spent budget (instance/allocate.c), the program,
 * the timer, or a cycle that needs its next pause (cycle_turns.c). It takes the collection lock.
 *  2. collector_plan measures the situation, and choose_plan (core/policy/plan.c) turns the request into a
 * plan. The phases choose only what needs the trace: which regions slide, and what to do about pins.
 *  3. begin_pause closes the markers' gate, has the host stop the program, takes back each thread's span, and
 *     wakes as many workers as the plan wants.
 *  4. run_phases does what the plan says: young.c, full.c, or one of a cycle's pauses in cycle_pauses.c. Each
 * of those reads as a list of phases, and ends by setting new budgets.
 *  5. end_pause dismisses the workers and checks the heap. The record is completed, or added to its cycle's.
 *  6. The program and the markers resume. Only then is the record published, to the log and to the host,
 * which wakes its finalizer thread.
 *
 * Observers hear of the pause's start, of each phase, of the survivors, and of the ends of the pause and the
 * collection. For the holder of the collection lock, who is not a running thread of the program. */
#include "core/collect/pause.h"

#include "core/background/steps.h"
#include "core/collect/cycle_pauses.h"
#include "core/collect/full.h"
#include "core/collect/promote.h"
#include "core/collect/stalls.h"
#include "core/collect/steering.h"
#include "core/collect/trimming.h"
#include "core/collect/verify.h"
#include "core/collect/young.h"
#include "core/heap/cards.h"
#include "core/heap/direct.h"
#include "core/heap/invariants.h"
#include "core/heap/large.h"

/* Verify is for finding faults, and small heaps would otherwise never meet the parallel code. */
enum { LEAST_VERIFIED_WORKERS = 4 };

/* ---- Planning ---- */

static struct situation measure(struct collector *collector) {
    const struct space *space = &collector->space;
    struct area_sizes sizes = space_sizes(space);
    struct card_estimate cards = cards_estimate(space);
    struct heap_state heap = budgeting_measure(&collector->budgeting);
    unsigned nursery_limit = heap.tuning.adaptive_nursery_limit;
    return (struct situation){
        .heap = heap,
        .budgets = collector_budgets(collector),
        .old_trigger_bytes = collector_old_trigger_bytes(collector),
        .induced_bytes = collector->induced_bytes,
        .new_weak_entries = collector->new_weak_entries,
        .young_footprint_bytes = space_young_footprint_bytes(space),
        .traceable_bytes = sizes.object_bytes[AREA_GEN1] + sizes.object_bytes[AREA_GEN2] +
                           sizes.object_bytes[AREA_PINNED] + total_of(&space->totals, large_reference_bytes),
        .dirty_cards = {cards.in_gen1 + cards.in_gen2, cards.in_gen2},
        .pause_number = space->pause_number,
        .cycle = space_cycle_state(space),
        .cycle_reason = collector->cycle_account.record.reason,
        .cycle_takes_written_pages = cycle_takes_written_pages(&collector->cycle),
        .has_markers = collector->backend.marker_count > 0,
        .wants_large_compaction = collector_wants_large_compaction(collector),
        .least_workers = collector->verify ? LEAST_VERIFIED_WORKERS : 1,
        .most_workers = nursery_limit ? nursery_limit : collector->backend.worker_count};
}

struct plan collector_plan(struct collector *collector, const struct request *request) {
    require_locked(&collector->lock);
    /* After a fork. Until they run again, or if they cannot, assists carry the cycle on. */
    if (space_cycle_state(&collector->space) != CYCLE_IDLE)
        markers_start(&collector->markers);
    struct situation situation = measure(collector);
    struct plan plan = choose_plan(request, &situation);
    if (plan.kind != PLAN_START_CYCLE || markers_start(&collector->markers))
        return plan;
    situation.has_markers = false;
    return choose_plan(request, &situation);
}

/* ---- Stopping and resuming ---- */

static void retire_context(struct allocation_context *allocation_context, void *argument) {
    struct collector *collector = argument;
    count_work(WORK_VISIT, 1);
    collector->pause.thread_count++;
    collector->pause.busy_threads += context_is_busy(allocation_context);
    context_retire_in_pause(&collector->space, allocation_context);
}

/* The markers are waited for last. One that was descheduled in mid-step gets a processor once the program
 * stops. */
static bool stop(struct collector *collector, bool may_give_up) {
    const struct host *host = &collector->host;
    require_locked(&collector->lock);
    CHECK(!collector->space.is_paused);
    step_gate_close(&collector->cycle.gate);
    if (!host->stop_threads(host->self, may_give_up)) {
        step_gate_open(&collector->cycle.gate);
        return false;
    }
    step_gate_wait_until_empty(&collector->cycle.gate);
    collector->space.is_paused = true;
    collector->pause.thread_count = collector->pause.busy_threads = 0;
    host->visit_contexts(host->self, retire_context, collector);
    return true;
}

void collector_stop(struct collector *collector) {
    stop(collector, false);
}

void collector_resume(struct collector *collector) {
    require_paused(&collector->space);
    collector->space.is_paused = false;
    collector->host.resume_threads(collector->host.self);
    steps_resume(&collector->cycle);
}

/* ---- The pause ---- */

static void check_heap(struct collector *collector, const char *moment) {
    if (DEBUG_CHECKS || collector->verify) {
        space_check(&collector->space);
        cycle_check(&collector->cycle);
    }
    if (collector->verify) {
        verify_heap(collector, moment);
        pause_end_phase(collector, PHASE_VERIFY);
    }
}

static bool begin_pause(struct collector *collector, const struct plan *plan) {
    struct pause *pause = &collector->pause;
    if (plan->worker_count > 1)
        gang_start(&collector->team.gang);
    pause->started_ns = pause->phase_started_ns = now_ns();
    pause->phase_clock_ns = team_clock_ns(&collector->team);
    if (!stop(collector, plan->request.may_give_up))
        return false;
    pause->plan = plan;
    pause->record =
        (struct collection_record){.generation = plan->request.generation,
                                   .reason = plan->request.reason,
                                   .background = plan->kind == PLAN_START_CYCLE,
                                   .cycle = plan->kind > PLAN_START_CYCLE ? collector->cycle_account.id : 0,
                                   .pause_count = 1,
                                   .pauses[0].predicted_ns = plan->predicted_ns,
                                   .pauses[0].start_ns = pause->started_ns - collector->created_ns,
                                   .before = space_sizes(&collector->space),
                                   .worker_count = plan->worker_count};
    pause_notify(collector, (struct event){EVENT_PAUSE_BEGAN, .record = &pause->record});
    pause->stop_ns = pause_end_phase(collector, PHASE_STOP);
    check_heap(collector, "before");
    team_form(&collector->team, plan->worker_count);
    return true;
}

static void count_induced_bytes(struct collector *collector, const struct plan *plan) {
    if (plan->kind != PLAN_YOUNG || plan->request.reason != REASON_INDUCED) {
        collector->induced_bytes = 0;
        return;
    }
    collector->induced_bytes += gen0_spent_bytes(&collector->space);
}

/* Returns whether the pause is a collection by itself, and not one of the two that a cycle's record holds. */
static bool run_phases(struct collector *collector, const struct plan *plan) {
    switch (plan->kind) {
    case PLAN_YOUNG:
        if (!promote_if_planned(collector))
            collect_young(collector, plan->request.generation, NULL);
        return true;
    case PLAN_FULL:
        collect_full(collector);
        return true;
    case PLAN_START_CYCLE:
        start_cycle(collector);
        return false;
    case PLAN_FINISH_MARKING:
        return !finish_marking(collector);
    case PLAN_COMPACTION_STEP:
        compact_a_step(collector);
        return true;
    case PLAN_NOTHING:
        break;
    }
    report_fatal("a pause began with nothing to do");
}

/* A thread of the program that leads a pause feels all of it. Otherwise the stall begins when the first
 * thread stops: one that runs on, or stays in a blocking region, feels nothing. Each notes its own stall when
 * it runs again, but that is too late for this pause's record. */
static void note_stall_of_pause(struct collector *collector) {
    const struct pause *pause = &collector->pause;
    uint64_t since_ns = pause->started_ns;
    if (!collector->host.is_program_thread(collector->host.self)) {
        if (!load_acquire(&collector->held_count))
            return;
        since_ns = larger(since_ns, load_relaxed(&collector->held_since_ns));
    }
    collector_note_stall(collector, excess(pause->phase_started_ns, since_ns));
}

static void end_pause(struct collector *collector) {
    struct pause *pause = &collector->pause;
    const struct host *host = &collector->host;
    team_dismiss(&collector->team);
    cycle_end_pause(&collector->cycle);
    /* Only in a pause can the host switch its barrier, so the watch outlasts a cycle until the next. */
    host->watch_writes(host->self, space_cycle_state(&collector->space) != CYCLE_IDLE);
    budgeting_refresh(&collector->budgeting);
    tighten_race(collector);

    pause_end_phase(collector, PHASE_SWEEP);
    check_heap(collector, "after");
    pause->record.pauses[0].total_ns = pause->phase_started_ns - pause->started_ns;
    pause->record.serial_ns = excess(pause->record.pauses[0].total_ns, collector->team.shared_ns);
    note_stall_of_pause(collector);
    add_relaxed(&collector->paused_ns, pause->record.pauses[0].total_ns);

    /* So a cycle's pauses take under half of the time, and every thread gets something done between them. */
    store_relaxed(&collector->cycle_account.rests_until_ns,
                  pause->phase_started_ns + pause->record.pauses[0].total_ns + (uint64_t)least_work_bytes);
    pause_notify(collector, (struct event){EVENT_PAUSE_ENDED, .record = &pause->record});
}

enum outcome collector_run(struct collector *collector, const struct plan *plan) {
    struct collection_record *record = &collector->pause.record;
    if (plan->request.generation == GEN2)
        collector_release_handle_blocks(collector);
    if (plan->kind == PLAN_NOTHING || !begin_pause(collector, plan))
        return OUTCOME_SKIPPED;
    count_induced_bytes(collector, plan);
    direct_set(&collector->space, plan->is_direct);
    bool has_cut_cycle_short = plan->kind == PLAN_FULL && cut_cycle_short(collector);
    bool is_whole = run_phases(collector, plan);
    /* Asked before the threads resume, since they could take the room and make it seem that there was none.
     * A block that is being zeroed may have been in the way, and then a later attempt may do better. */
    bool has_room = !plan->request.need.bytes || room_fits(&collector->space, plan->request.need) ||
                    large_has_reserved(&collector->space);
    end_pause(collector);
    if (is_whole)
        record_complete(collector, record);
    else
        add_pause_to_cycle(collector);
    collector_resume(collector);

    if (plan->kind == PLAN_START_CYCLE || plan->kind == PLAN_FINISH_MARKING)
        markers_wake_all(&collector->markers);
    if (has_cut_cycle_short)
        record_publish(collector, &collector->cycle_account.record);
    if (is_whole)
        record_publish(collector, record);
    return has_room ? OUTCOME_COLLECTED : OUTCOME_NO_ROOM;
}
