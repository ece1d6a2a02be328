/* See steps.h. */
#include "core/background/steps.h"

#include "core/background/sifting.h"
#include "core/background/watch.h"
#include "core/heap/large.h"
#include "core/heap/sweep.h"
#include "core/policy/fullness.h"
#include "core/trace/mark.h"
#include "core/trace/remembered.h"
#include "core/trace/revival.h"

enum { REGIONS_PER_SWEEP_STEP = 32, LARGE_BLOCKS_PER_STEP = 128 };

/* A step that seems to take longer was descheduled. */
enum { LONGEST_STEP_NS = 500 * NS_PER_US };

/* ---- Borrowing a tracer ---- */

enum claim { FREE_AND_EMPTY, FREE_WITH_WORK, CLAIMED };

static struct tracer *claim_nearest(struct trace *trace, unsigned home, enum claim wanted) {
    for_each_nearest(index, &trace->stacks.places, home) {
        uint32_t seen = wanted, *claim = &trace->tracers[index].claim;
        if (load_relaxed(claim) == wanted && compare_exchange(claim, &seen, CLAIMED))
            return &trace->tracers[index];
    }
    return NULL;
}

/* Work that was left on a tracer comes before work that would have to be stolen. */
static struct tracer *claim_tracer(struct trace *trace, unsigned home) {
    struct tracer *tracer = claim_nearest(trace, home, FREE_WITH_WORK);
    return tracer ? tracer : claim_nearest(trace, home, FREE_AND_EMPTY);
}

static void release_tracer(struct tracer *tracer) {
    bool is_empty =
        work_is_empty(tracer->stack) && (!reviver_of(tracer) || work_is_empty(reviver_of(tracer)->stack));
    store_release(&tracer->claim, is_empty ? FREE_AND_EMPTY : FREE_WITH_WORK);
}

/* ---- The kinds of step ---- */

static bool scan_pages(struct cycle *cycle, struct tracer *tracer, page_scanner *scan) {
    uint64_t started_ns = now_ns();
    bool has_worked = watch_scan_some(&cycle->tasks, tracer, scan, &cycle->pass_pages);
    add_relaxed(&cycle->pass_ns, has_worked ? smaller(now_ns() - started_ns, LONGEST_STEP_NS) : 0);
    return has_worked;
}

/* Handles come before pages, so that the pages are as fresh as can be when a pass ends. */
static bool mark(struct cycle *cycle, struct tracer *tracer) {
    if (work_is_empty(tracer->stack) && !steal_once(&cycle->marking.stacks, tracer->index) &&
        !revival_step(tracer) && !sift_for_marking(&cycle->sifting, tracer) &&
        !scan_pages(cycle, tracer, mark_revisit))
        return false;
    uint64_t started_ns = now_ns();
    mark_step(tracer);
    add_relaxed(&cycle->tracing_ns, smaller(now_ns() - started_ns, LONGEST_STEP_NS));
    work_share(tracer->stack, 0);
    live_counts_flush(tracer);

    tracer->traced_bytes = 0;
    return true;
}

static bool sweep_large(struct cycle *cycle, unsigned arena_index) {
    struct large_sweep *sweep = &cycle->large_sweeps[arena_index];
    if (!load_relaxed(&sweep->is_pending) || exchange_ordered(&sweep->is_claimed, true))
        return false;
    if (sweep->is_pending)
        store_relaxed(&sweep->is_pending, large_sweep(cycle->space, &cycle->space->arenas[arena_index],
                                                      &sweep->position, LARGE_BLOCKS_PER_STEP));
    store_release(&sweep->is_claimed, false);
    return true;
}

static void sweep_small(struct cycle *cycle, struct region *region) {
    if (!sweep_region(cycle->space, region))
        return;
    if (region_area(region) == AREA_GEN2 && !cycle->space->is_direct &&
        is_sparse(region_fullness(region), cycle->waste))
        region_list_add_shared(&cycle->sparse.list, region);
    else
        sweep_reopen_region(cycle->space, region);
}

bool steps_sweep(struct cycle *cycle, unsigned home_arena) {
    unsigned arena_count = cycle->space->arena_count;
    for (unsigned i = 0; i < arena_count; i++)
        if (sweep_large(cycle, nth_nearest_arena(cycle->space, home_arena, i)))
            return true;
    size_t count = 0;
    for (struct region *region;
         count < REGIONS_PER_SWEEP_STEP && (region = tasks_claim(&cycle->tasks, home_arena)); count++)
        sweep_small(cycle, region);
    return count > 0;
}

static bool log_region(struct cycle *cycle, struct tracer *tracer, unsigned home_arena) {
    const struct region *region = tasks_claim(&cycle->tasks, home_arena);
    uintptr_t start = region ? region_start(cycle->space, region) : 0;
    if (region && age_at(&cycle->space->map, (void *)start) == AGE_GEN2)
        remembered_scan(tracer, start, start + REGION_BYTES);

    return region != NULL;
}

static bool work(struct cycle *cycle, struct tracer *tracer, unsigned home_arena) {
    switch (space_cycle_state(cycle->space)) {
    case CYCLE_IDLE:
    case CYCLE_COMPACTING:
        return false;
    case CYCLE_MARKING:
    case CYCLE_REVISITING:
    case CYCLE_FINISHING:
        return mark(cycle, tracer);
    case CYCLE_SWEEPING:
        return steps_sweep(cycle, home_arena);
    case CYCLE_LOGGING:
        if (sift_for_logging(&cycle->sifting, cycle->space))
            return true;
        return cycle->is_scanning_all ? log_region(cycle, tracer, home_arena)
                                      : scan_pages(cycle, tracer, remembered_scan);
    }
    return false;
}

enum step_result steps_take_one(struct cycle *cycle, unsigned home) {
    struct trace *trace = &cycle->marking;
    if (space_cycle_state(cycle->space) == CYCLE_IDLE)
        return STEP_NO_CYCLE;
    if (!step_gate_enter(&cycle->gate))
        return STEP_GATE_CLOSED;
    CHECK(!cycle->space->is_paused);
    home %= trace->stacks.places.count;
    enum step_result result = STEP_FOUND_NO_WORK;
    struct tracer *tracer = claim_tracer(trace, home);
    uint64_t started_ns = now_ns();
    if (tracer && work(cycle, tracer, place_arena(&trace->stacks.places, home))) {
        result = work_has_packet(tracer->stack) || !tasks_are_claimed(&cycle->tasks) ? STEP_LEFT_SPARE_WORK
                                                                                     : STEP_WORKED;
        add_relaxed(&cycle->work_ns, smaller(now_ns() - started_ns, LONGEST_STEP_NS));
    }
    if (tracer)
        release_tracer(tracer);
    bool was_last = step_gate_leave(&cycle->gate);
    return result == STEP_FOUND_NO_WORK && was_last ? STEP_STAGE_SEEMS_OVER : result;
}

bool steps_are_exhausted(const struct cycle *cycle) {
    for (unsigned i = 0; i < cycle->space->arena_count; i++)
        if (cycle->large_sweeps[i].is_pending)
            return false;
    return stack_set_is_empty(&cycle->marking.stacks) && stack_set_is_empty(&cycle->revival.stacks) &&
           tasks_are_claimed(&cycle->tasks) && !cycle->sifting.next;
}

/* A pause may have put work on any tracer, or taken it off. */
void steps_resume(struct cycle *cycle) {
    for_each_tracer(tracer, &cycle->marking) release_tracer(tracer);
    step_gate_open(&cycle->gate);
}
