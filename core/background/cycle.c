/* Takes a cycle from state to state. See cycle.h. */
#include "core/background/cycle.h"

#include "core/background/sifting.h"
#include "core/background/steps.h"
#include "core/background/watch.h"
#include "core/heap/cards.h"
#include "core/heap/large.h"
#include "core/heap/room.h"
#include "core/heap/sweep.h"
#include "core/policy/pacer.h"
#include "core/trace/ephemerons.h"
#include "core/trace/mark.h"
#include "core/trace/remembered.h"
#include "core/trace/revival.h"
#include "core/trace/waiters.h"
#include "core/trace/weak_slots.h"

#include <stdlib.h>

bool cycle_create(struct cycle *cycle, struct trace_scope scope, struct places places, size_t work_capacity) {
    *cycle = (struct cycle){.space = scope.space,
                            .can_fence = process_fence_is_possible(),
                            .large_sweeps = calloc(scope.space->arena_count, sizeof(struct large_sweep))};
    if (!cycle->large_sweeps ||
        !trace_create(&cycle->marking, scope, TRACE_IN_BACKGROUND, places, work_capacity) ||
        !trace_create(&cycle->revival, scope, TRACE_IN_BACKGROUND, places, MIN_WORK_CAPACITY))
        return false;
    cycle->sparse.list = region_list_named(scope.space, LIST_SPARSE);
    return tasks_create(&cycle->tasks, scope.space);
}

void cycle_destroy(struct cycle *cycle) {
    tasks_destroy(&cycle->tasks);
    trace_destroy(&cycle->marking);
    trace_destroy(&cycle->revival);
    free(cycle->large_sweeps);
}

#define require_parked(cycle) CHECK(!gate_is_open(&(cycle)->gate.gate))

void cycle_check(const struct cycle *cycle) {
    enum cycle_state state = space_cycle_state(cycle->space);
    require_parked(cycle);
    CHECK(!cycle->marking.is_open);
    CHECK(cycle_is_marking(state) ||
          (stack_set_is_empty(&cycle->marking.stacks) && !cycle->marking.has_overflowed &&
           !cycle->marking.revival && !cycle->marking.waiters));
    CHECK(state >= CYCLE_SWEEPING || sparse_is_empty(&cycle->sparse));
    CHECK(!cycle_is_compacting(state) || !sparse_is_empty(&cycle->sparse));
    CHECK((state != CYCLE_IDLE && state != CYCLE_MARKING && state != CYCLE_FINISHING) ||
          tasks_are_claimed(&cycle->tasks));
    for (unsigned i = 0; i < cycle->space->arena_count; i++)
        CHECK(state == CYCLE_SWEEPING || !cycle->large_sweeps[i].is_pending);
    for_each_tracer(tracer, &cycle->marking) CHECK(!tracer->has_live_counts || cycle_is_marking(state));
}

/* `areas` are those whose regions the stage visits. */
static void enter_state(struct cycle *cycle, enum cycle_state state, unsigned areas) {
    require_parked(cycle);
    /* The barrier and the allocators read this with no lock. */
    CHECK(cycle->space->is_paused || cycle_is_marking(state) == space_is_being_marked(cycle->space));
    store_relaxed(&cycle->space->cycle_state, state);
    tasks_list(&cycle->tasks, areas);
    space_begin_scan(cycle->space);
    cycle->sifting = (struct handle_sifting){0};
    cycle->pass_pages = cycle->pass_ns = 0;
    cycle->allocated_before_pass_bytes = space_allocated_bytes(cycle->space);
    if (state != CYCLE_REVISITING && state != CYCLE_FINISHING && state != CYCLE_LOGGING)
        store_relaxed(&cycle->toll_ns_per_kib, 0);
}

enum pass_kind { PASS_OVER_WRITTEN, PASS_OVER_UNDECIDED_TOO, PASS_OVER_ALL };

/* A pass goes over gen2's regions and over the handles. */
static void begin_pass(struct cycle *cycle, enum cycle_state state, enum pass_kind kind) {
    bool takes_all = kind == PASS_OVER_ALL;
    enter_state(cycle, state, GEN2_AREAS);
    handles_begin_sifting(cycle->marking.scope.handles, &cycle->sifting, takes_all);
    if (!takes_all && state != CYCLE_COMPACTING) /* whose team takes them */
        watch_take_all(&cycle->tasks, kind == PASS_OVER_UNDECIDED_TOO);
}

bool cycle_takes_written_pages(const struct cycle *cycle) {
    enum cycle_state state = space_cycle_state(cycle->space);
    if (state == CYCLE_IDLE || state == CYCLE_SWEEPING)
        return true;
    return cycle->can_fence && state != CYCLE_FINISHING && !cycle->idle_passes && !cycle->failed_pauses;
}

void cycle_note_written_regions(struct cycle *cycle, size_t count) {
    require_paused(cycle->space);
    cycle->pass_ns += (uint64_t)predict_ns(
        nominal_costs(), (struct effort){{[COST_CARD] = (double)count * REGION_BYTES / CARD_BYTES}});
}

void cycle_end_pause(struct cycle *cycle) {
    require_paused(cycle->space);
    weak_slots_forget(&cycle->marking, true);
}

/* ---- Marking ---- */

void cycle_begin_marking(struct cycle *cycle, size_t work_capacity) {
    require_paused(cycle->space);
    CHECK(space_cycle_state(cycle->space) == CYCLE_IDLE);
    stack_set_reset(&cycle->marking.stacks, work_capacity);
    cycle->idle_passes = cycle->failed_pauses = 0;

    store_relaxed(&cycle->work_ns, 0);
    store_relaxed(&cycle->tracing_ns, 0);
    enter_state(cycle, CYCLE_MARKING, 0);
    handles_begin_sifting(cycle->marking.scope.handles, &cycle->sifting, true);
}

static void shade_roots(struct worker *worker, void *trace) {
    mark_roots(tracer_of(trace, worker), NULL);
}

void cycle_take_roots(struct cycle *cycle) {
    bool has_sifted = space_cycle_state(cycle->space) == CYCLE_FINISHING;
    trace_open(&cycle->marking, &marking_method, GEN2, has_sifted ? SETS_OF(SET_FOR_CYCLE) : 0);
    team_run(cycle->marking.scope.team, shade_roots, &cycle->marking);
}

void cycle_listen_to(struct cycle *cycle, struct trace *young) {
    enum cycle_state state = space_cycle_state(cycle->space);
    require_paused(cycle->space);
    young->cycle_marking = cycle_is_marking(state) ? &cycle->marking : NULL;
    young->logs_references = cycle_is_compacting(state);
}

/* A rescan cannot be cut into steps, but a pass over written pages does the same work. The last object that
 * starts in a region may end far beyond it. */
static void turn_overflow_into_written_pages(struct cycle *cycle) {
    const struct space *space = cycle->space;
    for (struct region *region = NULL; (region = trace_next_overflowed(&cycle->marking, region));) {
        uintptr_t start = region_start(space, region), end = start + REGION_BYTES;
        if (region_area(region) == AREA_LARGE) {
            const struct object *last = object_at(bitmap_previous(space->map.marks, start, end - WORD_BYTES));
            const struct type *type = published_type(last);
            end = type ? larger(end, address_of(last) + object_bytes_as(last, type) - space->map.header_bytes)
                       : end;
        }
        watch_set_range(space, start, end);
    }
}

/* Large objects say nothing of how much is left to find: a program can make new buffers for ever. */
static size_t small_bytes_ever_marked(const struct cycle *cycle) {
    size_t bytes = 0;
    for_each_tracer(tracer, &cycle->marking) bytes += tracer->small_bytes_ever;
    for_each_tracer(tracer, &cycle->revival) bytes += tracer->small_bytes_ever;
    return bytes;
}

static bool is_fruitful(const struct cycle *cycle, size_t marked_before_bytes) {
    return (double)(small_bytes_ever_marked(cycle) - marked_before_bytes) >= fruitful_bytes;
}

/* Once much has been marked, many weak entries may have been decided, which the final pause then need not
 * see. So the pass meets them all again. It indexes the ephemerons that still wait, so that steps follow
 * their chains. Other passes only report to that index, or they would add the same handles again and again.
 * Once a revival has begun, the marking has been complete, and what was undecided then is probably dead. */
static void begin_revisiting(struct cycle *cycle, bool has_marked_much) {
    struct trace *marking = &cycle->marking;
    bool takes_undecided = has_marked_much && !marking->revival;
    marking->adds_waiters = false;
    if (takes_undecided && (load_relaxed(&cycle->space->has_custom_types) ||
                            handles_were_created(marking->scope.handles, HANDLES_OF(HANDLE_DEPENDENT))))
        waiters_begin(marking);
    turn_overflow_into_written_pages(cycle);
    cycle->marked_before_pass_bytes = small_bytes_ever_marked(cycle);
    begin_pass(cycle, CYCLE_REVISITING, takes_undecided ? PASS_OVER_UNDECIDED_TOO : PASS_OVER_WRITTEN);
}

/* After a pass that found little but written pages. Returns whether they call for another. */
static bool set_toll(struct cycle *cycle, const struct tuning *tuning) {
    size_t allocated_bytes = excess(space_allocated_bytes(cycle->space), cycle->allocated_before_pass_bytes);
    uint64_t toll = pacer_toll_ns(tuning, cycle->pass_ns, allocated_bytes, ++cycle->idle_passes);
    raise_to(&cycle->toll_ns_per_kib, toll);
    return toll;
}

static void end_pass(struct cycle *cycle, const struct tuning *tuning) {
    bool was_fruitful = is_fruitful(cycle, cycle->marked_before_pass_bytes) || cycle->marking.has_overflowed;
    if (was_fruitful || set_toll(cycle, tuning))
        begin_revisiting(cycle, was_fruitful);
    else
        enter_state(cycle, CYCLE_FINISHING, 0);
}

static void mark_written_pages(struct tracer *tracer, void *argument) {
    struct cycle *cycle = argument;
    while (!trace_is_out_of_time(tracer->trace) &&
           watch_scan_some(&cycle->tasks, tracer, mark_revisit, &cycle->pass_pages))
        marking_method.drain(tracer);
}

/* Attempts must end. Those that mark much do, since what enters gen2 is born marked and the rest is finite.
 * But a program can write pages for ever, so only a few attempts may give up with less. After those, the
 * deadline is put off until the attempt has either finished or marked much. With no fence there is no
 * deadline, since the pages that an attempt leaves could not be scanned before the next. */
bool cycle_finish_trace(struct cycle *cycle, uint64_t deadline_ns) {
    struct trace *marking = &cycle->marking;
    CHECK(space_cycle_state(cycle->space) == CYCLE_FINISHING);
    enter_state(cycle, CYCLE_FINISHING, GEN2_AREAS);
    marking->adds_waiters = cycle->revival.adds_waiters = false; /* most of what they meet now is dead */
    size_t before_bytes = small_bytes_ever_marked(cycle);
    uint64_t started_ns = now_ns();
    for (bool is_marked = false;; deadline_ns = now_ns() + (now_ns() - started_ns) / 4) {
        marking->deadline_ns = cycle->can_fence ? deadline_ns : 0;
        is_marked = is_marked || (trace_run(marking, mark_written_pages, cycle) &&
                                  tasks_are_claimed(&cycle->tasks) && ephemerons_trace(marking));
        bool is_done = is_marked && revival_trace(marking, &cycle->revival);
        marking->deadline_ns = 0;
        if (is_done)
            return true;
        bool was_fruitful = is_fruitful(cycle, before_bytes);
        if (was_fruitful || cycle->failed_pauses < most_attempts) {
            cycle->failed_pauses += !was_fruitful;
            cycle->idle_passes = 1; /* the program gets some passes to itself before it is slowed again */
            enter_state(cycle, CYCLE_MARKING, 0);
            return false;
        }
    }
}

/* ---- Sweeping ---- */

/* The young generations were not marked, so they take their starts along to the other table. */
static void carry_young_starts_over(struct worker *worker, void *argument) {
    const struct cycle *cycle = argument;
    const struct space *space = cycle->space;
    for_each_claimed(task, worker, cycle->tasks.list.count) {
        const struct region *region = cycle->tasks.list.regions[task];
        if (region->live_bytes == 0)
            continue;
        bitmap_copy_blocks(space->map.starts, stale_starts_of(space), region_start(space, region),
                           REGION_BYTES);
        bitmap_clear_blocks(stale_starts_of(space), region_start(space, region), REGION_BYTES);
    }
}

void cycle_begin_sweeping(struct cycle *cycle, double waste) {
    CHECK(space_cycle_state(cycle->space) == CYCLE_FINISHING && stack_set_is_empty(&cycle->marking.stacks));
    for_each_tracer(tracer, &cycle->marking) tracer->traced_bytes = 0;
    sweep_close_regions(cycle->space);
    space_adopt_marks(cycle->space);
    tasks_list(&cycle->tasks, AREAS_OF(AREA_GEN0) | AREAS_OF(AREA_GEN1));
    team_run(cycle->marking.scope.team, carry_young_starts_over, cycle);
    for (unsigned i = 0; i < cycle->space->arena_count; i++)
        cycle->large_sweeps[i] = (struct large_sweep){.is_pending = true};
    cycle->waste = waste;
    enter_state(cycle, CYCLE_SWEEPING, AREAS_OF(AREA_GEN2) | AREAS_OF(AREA_PINNED));
}

static void sweep_all(struct worker *worker, void *argument) {
    struct cycle *cycle = argument;
    while (steps_sweep(cycle, place_arena(&worker->team->places, worker->index)))
        continue;
}

void cycle_sweep_the_rest(struct cycle *cycle) {
    CHECK(space_cycle_state(cycle->space) == CYCLE_SWEEPING);
    team_run(cycle->marking.scope.team, sweep_all, cycle);
}

/* The barrier stores a reference and then looks whether its target is tracked. After a fence, either it sees
 * the flag, or the scan for references sees the store. Stopping the program for a moment does the same. */
static bool fence(const struct cycle *cycle) {
    const struct host *host = cycle->marking.scope.host;
    if (cycle->can_fence)
        process_fence();
    else if (host->stop_threads(host->self, true))
        host->resume_threads(host->self);
    else
        return false;
    return true;
}

void cycle_end_sweeping(struct cycle *cycle, const struct sparse_choice *choice) {
    CHECK(space_cycle_state(cycle->space) == CYCLE_SWEEPING && steps_are_exhausted(cycle));
    if (!cycle->space->is_paused)
        sparse_track(&cycle->sparse, cycle->space, choice);
    if (!cycle->space->is_paused && !sparse_is_empty(&cycle->sparse) && fence(cycle)) {
        cycle->is_scanning_all = true;
        cycle->idle_passes = cycle->failed_pauses = cycle->outrun_steps = 0;
        begin_pass(cycle, CYCLE_LOGGING, PASS_OVER_ALL);
    } else {
        sparse_give_up(&cycle->sparse, cycle->space);
        enter_state(cycle, CYCLE_IDLE, 0);
    }
}

/* ---- Compacting ---- */

static void end_logging_pass(struct cycle *cycle, const struct tuning *tuning) {
    bool wants_pass = cycle->can_fence && (cycle->is_scanning_all || set_toll(cycle, tuning));
    cycle->is_scanning_all = false;
    cycle->idle_passes = wants_pass ? cycle->idle_passes : 0;
    if (wants_pass)
        begin_pass(cycle, CYCLE_LOGGING, PASS_OVER_WRITTEN);
    else
        enter_state(cycle, CYCLE_COMPACTING, 0);
}

static void log_written_pages(struct worker *worker, void *argument) {
    struct cycle *cycle = argument;
    while (!trace_is_out_of_time(&cycle->marking) &&
           (watch_scan_some(&cycle->tasks, tracer_of(&cycle->marking, worker), remembered_scan,
                            &cycle->pass_pages) ||
            sift_for_logging(&cycle->sifting, cycle->space)))
        continue;
}

bool cycle_log_for_step(struct cycle *cycle, const struct tuning *tuning) {
    CHECK(space_cycle_state(cycle->space) == CYCLE_COMPACTING);
    begin_pass(cycle, CYCLE_COMPACTING, PASS_OVER_WRITTEN);
    bool may_give_up = cycle->can_fence && cycle->failed_pauses < most_attempts;
    cycle->marking.deadline_ns = may_give_up ? now_ns() + (uint64_t)reserve_ns(tuning) : 0;
    team_run(cycle->marking.scope.team, log_written_pages, cycle);
    cycle->marking.deadline_ns = 0;
    if (steps_are_exhausted(cycle))
        return true;
    cycle->failed_pauses++;
    begin_pass(cycle, CYCLE_LOGGING, PASS_OVER_WRITTEN);
    return false;
}

struct sparse_batch cycle_take_batch(struct cycle *cycle, const struct tuning *tuning, size_t wanted_bytes) {
    /* A slow machine only delays the compaction. But if the program's own writes made this step overrun,
     * every later one would overrun too. The pause goal comes before memory, unless that is short, so the
     * cycle then empties just one region. Survivors can still use the gaps of the others. The first overrun
     * may instead be for the pages that passes left to a pause: see watch_defer. */
    struct effort pages = {{[COST_CARD] = (double)cycle->pass_pages * WATCH_PAGE_BYTES / CARD_BYTES}};
    bool is_outrun = cycle->failed_pauses >= most_attempts &&
                     predict_ns(nominal_costs(), pages) > reserve_ns(tuning) + least_work_bytes;
    cycle->outrun_steps += is_outrun;
    bool is_last = is_outrun && cycle->waste >= usual_waste &&
                   cycle->outrun_steps > load_relaxed(&cycle->space->has_custom_types);
    cycle->failed_pauses = 0;
    struct sparse_batch batch = sparse_take_batch(&cycle->sparse, cycle->space, is_last ? 0 : wanted_bytes);
    if (is_last)
        sparse_give_up(&cycle->sparse, cycle->space);
    return batch;
}

void cycle_end_batch(struct cycle *cycle) {
    if (sparse_is_empty(&cycle->sparse))
        cycle_abandon(cycle);
}

/* ---- Moving on ---- */

bool cycle_advance(struct cycle *cycle, const struct tuning *tuning) {
    CHECK(steps_are_exhausted(cycle));
    switch (space_cycle_state(cycle->space)) {
    case CYCLE_IDLE:
        return true;
    case CYCLE_MARKING:
        if (cycle->can_fence)
            begin_revisiting(cycle, true);
        else
            enter_state(cycle, CYCLE_FINISHING, 0);
        return true;
    case CYCLE_REVISITING:
        end_pass(cycle, tuning);
        return true;
    case CYCLE_FINISHING:
    case CYCLE_SWEEPING:
    case CYCLE_COMPACTING:
        return false;
    case CYCLE_LOGGING:
        end_logging_pass(cycle, tuning);
        return true;
    }
    return true;
}

static void drop_marks(struct cycle *cycle) {
    struct space *space = cycle->space;
    revival_merge(&cycle->marking);
    waiters_end(&cycle->marking);
    for_each_tracer(tracer, &cycle->marking) {
        live_counts_flush(tracer);
        tracer->traced_bytes = 0;
    }
    stack_set_reset(&cycle->marking.stacks, MIN_WORK_CAPACITY);
    cycle->marking.has_overflowed = false;
    for_each_region(region, space) {
        region->overflowed[TRACE_IN_BACKGROUND] = false;
        region->traced_bytes = 0;
        if (region_area(region) == AREA_GEN2 || region_area(region) == AREA_PINNED)
            bitmap_clear_blocks(space->map.marks, region_start(space, region), REGION_BYTES);
    }
    /* Every block in use has its start, so this only clears their marks. */
    for_each_arena(arena, space) large_sweep(space, arena, &(struct large_block *){NULL}, SIZE_MAX);
}

void cycle_abandon(struct cycle *cycle) {
    require_paused(cycle->space);
    CHECK(space_cycle_state(cycle->space) != CYCLE_SWEEPING);
    if (space_is_being_marked(cycle->space))
        drop_marks(cycle);
    sparse_give_up(&cycle->sparse, cycle->space);
    enter_state(cycle, CYCLE_IDLE, 0);
}
