/* See trace.h. */
#include "core/trace/trace.h"

#include "core/trace/waiters.h"

#include <stdlib.h>
#include <string.h>

bool trace_create(struct trace *trace, struct trace_scope scope, enum trace_kind kind, struct places places,
                  size_t work_capacity) {
    CHECK(places.count >= scope.team->places.count);
    *trace = (struct trace){.scope = scope, .kind = kind};
    if (!stack_set_create(&trace->stacks, places, work_capacity) ||
        !(trace->tracers = aligned_alloc(_Alignof(struct tracer), places.count * sizeof(struct tracer))))
        return false;
    for (unsigned i = 0; i < places.count; i++) {
        memset(&trace->tracers[i], 0, offsetof(struct tracer, live_counts));
        trace->tracers[i].trace = trace;
        trace->tracers[i].stack = &trace->stacks.stacks[i];
        trace->tracers[i].index = i;
        trace->tracers[i].notes = &trace->tracers[i].own_notes;
    }
    return true;
}

void trace_destroy(struct trace *trace) {
    waiters_end(trace);
    for (unsigned i = 0; trace->tracers && i < trace->stacks.places.count; i++) {
        free(trace->tracers[i].buffers);
        free(trace->tracers[i].own_notes.runs);
    }
    free(trace->tracers);
    stack_set_destroy(&trace->stacks);
}

void trace_open(struct trace *trace, const struct trace_method *method, enum generation generation,
                unsigned handle_sets) {
    const struct trace_scope *scope = &trace->scope;
    require_paused(scope->space);
    require_leader(scope->team);
    CHECK(!trace->is_open);
    trace->is_open = true;
    trace->method = method;
    trace->generation = generation;
    trace->pinned_objects = trace->disposed_registrations = trace->revived_bytes = 0;
    trace->handle_sets = handle_sets;
    for_each_tracer(tracer, trace) tracer->stack->was_refused = false;
    trace->root_task_count =
        (size_t)scope->team->size * (handles_were_created(scope->handles, ALL_HANDLES) ? 2 : 1);
    if (scope->host->trace_begins)
        scope->host->trace_begins(scope->host->self, generation);
}

struct sorting {
    struct handle_table *handles;
    unsigned sets;
    struct handle_counts counts; /* atomic */
};

static void sort_shares(struct worker *worker, void *context) {
    struct sorting *sorting = context;
    for_each_claimed(share, worker, worker->team->size) {
        struct handle_counts counts = handles_sort_by_age(
            sorting->handles, sorting->sets, (struct handle_share){(unsigned)share, worker->team->size});
        if (counts.visited) {
            add_relaxed(&sorting->counts.visited, counts.visited);
            add_relaxed(&sorting->counts.left_in_gen1, counts.left_in_gen1);
        }
    }
}

/* A cycle's trace changes no object's age. */
static struct handle_counts sort_handles(const struct trace *trace, bool has_demoted) {
    unsigned sets = trace->generation == GEN0 ? SETS_OF(SET_TO_GEN0) : YOUNG_SETS;
    struct sorting sorting = {trace->scope.handles, .sets = sets | (has_demoted ? trace->handle_sets : 0)};
    if (trace->kind == TRACE_IN_PAUSE && handles_were_created(sorting.handles, ALL_HANDLES))
        team_run(trace->scope.team, sort_shares, &sorting);
    return sorting.counts;
}

struct handle_counts trace_close(struct trace *trace, bool has_demoted) {
    const struct trace_scope *scope = &trace->scope;
    require_leader(scope->team);
    CHECK(trace->is_open && (trace->kind == TRACE_IN_BACKGROUND || !trace->waiters));
    DCHECK(trace->kind == TRACE_IN_BACKGROUND ||
           (stack_set_is_empty(&trace->stacks) && !trace->has_overflowed));
    struct handle_counts counts = sort_handles(trace, has_demoted);
    counts.visited += trace->disposed_registrations;
    if (scope->host->trace_ends)
        scope->host->trace_ends(scope->host->self, trace->generation, has_demoted);
    for (unsigned i = 0; trace->kind == TRACE_IN_PAUSE && i < scope->team->size; i++) {
        struct worker *worker = scope->team->members[i];
        struct tracer *tracer = tracer_of(trace, worker);
        worker->record.traced_bytes += tracer->traced_bytes;
        trace->pinned_objects += tracer->pinned_objects;
        tracer->traced_bytes = tracer->pinned_objects = 0;
    }
    trace->is_open = false;
    trace->deadline_ns = 0;
    trace->cycle_marking = NULL;
    trace->logs_references = false;
    return counts;
}

/* ---- Running ---- */

struct run {
    struct trace *trace;
    trace_seed *seed;
    void *context;
};

/* Entered busy. Returns false, idle, when this worker has nothing more to do. */
static bool find_more_work(struct worker *worker, struct tracer *tracer) {
    struct stack_set *stacks = &tracer->trace->stacks;
    if (!work_is_empty(tracer->stack) || trace_is_out_of_time(tracer->trace)) {
        steal_become_idle(stacks);
        return false;
    }
    if (work_take_back(tracer->stack))
        return true;
    uint64_t started_ns = now_ns();
    bool stole = steal_or_finish(stacks, tracer->index);
    worker->record.wait_ns += now_ns() - started_ns;
    worker->record.steals += stole;
    return stole;
}

static void trace_phase(struct worker *worker, void *argument) {
    const struct run *run = argument;
    struct tracer *tracer = tracer_of(run->trace, worker);
    if (tracer != leading_tracer(run->trace) && !steal_join(&run->trace->stacks))
        return;
    if (run->seed)
        run->seed(tracer, run->context);
    do
        run->trace->method->drain(tracer);
    while (find_more_work(worker, tracer));
    live_counts_flush(tracer);
}

static void run_phase(struct run run) {
    steal_begin(&run.trace->stacks);
    team_run(run.trace->scope.team, trace_phase, &run);
}

/* Work is left on the stack of a worker that gathered roots and then missed the phase, and on those of a
 * cycle's tracers that are not in the team. */
static bool adopt_stranded_work(struct trace *trace) {
    struct work_stack *own = leading_tracer(trace)->stack;
    for (unsigned i = 0; work_is_empty(own) && i < trace->stacks.places.count; i++)
        if (!work_is_empty(&trace->stacks.stacks[i]))
            work_adopt(own, &trace->stacks.stacks[i]);
    return !work_is_empty(own);
}

/* An object overflows only when it is first reached, so the rounds end. */
static bool rescan_overflowed(struct trace *trace) {
    struct region *region = NULL;
    while (!trace_is_out_of_time(trace) && (region = trace_next_overflowed(trace, region))) {
        trace->method->rescan(leading_tracer(trace), region);
        do
            trace->method->drain(leading_tracer(trace));
        while (work_is_empty(leading_tracer(trace)->stack) &&
               steal_once(&trace->stacks, leading_tracer(trace)->index));
    }
    trace->has_overflowed |= region != NULL;
    live_counts_flush(leading_tracer(trace));
    return !trace->has_overflowed;
}

bool trace_run(struct trace *trace, trace_seed *seed, void *context) {
    CHECK(trace->is_open);
    uint64_t started_ns = now_ns();
    run_phase((struct run){trace, seed, context});
    while (!trace_is_out_of_time(trace) && adopt_stranded_work(trace))
        run_phase((struct run){.trace = trace});
    bool is_done = rescan_overflowed(trace) && stack_set_is_empty(&trace->stacks);
    /* Shading can leave counts with a worker that then misses every phase. */
    for_each_tracer(tracer, trace) live_counts_flush(tracer);
    trace->run_ns += now_ns() - started_ns;
    CHECK(is_done || trace->deadline_ns);
    return is_done;
}

/* ---- Overflow ---- */

void trace_overflow(struct trace *trace, const struct object *object) {
    store_relaxed(&region_at(trace->scope.space, address_of(object))->overflowed[trace->kind], true);
    store_relaxed(&trace->has_overflowed, true);
}

struct region *trace_next_overflowed(struct trace *trace, struct region *previous) {
    for (struct region *region = previous;;) {
        if (!region && !trace->has_overflowed)
            return NULL;
        if (!region)
            trace->has_overflowed = false;
        region = space_next_region(trace->scope.space, region);
        if (region && region->overflowed[trace->kind]) {
            region->overflowed[trace->kind] = false;
            trace->overflow_count++;
            return region;
        }
    }
}

/* ---- Live counts ---- */

void live_count_evict(struct tracer *tracer, struct live_count *entry) {
    if (!entry->bytes)
        return;
    struct region *region = &tracer->trace->scope.space->regions[entry->region_index];
    if (region_area(region) != AREA_LARGE) {
        add_relaxed(&region->traced_bytes, entry->bytes);
        tracer->small_bytes_ever += entry->bytes;
    }
    tracer->traced_bytes += entry->bytes;
    entry->bytes = 0;
}

static void flush_counts_of(struct tracer *tracer, uintptr_t from, uintptr_t to) {
    size_t first = (from - tracer->trace->scope.space->map.base) >> REGION_SHIFT;
    for (size_t i = first; i < first + smaller((to - from) >> REGION_SHIFT, LIVE_COUNT_ENTRIES); i++)
        if (tracer->live_counts[i % LIVE_COUNT_ENTRIES].bytes)
            live_count_evict(tracer, &tracer->live_counts[i % LIVE_COUNT_ENTRIES]);
}

/* A region that has a count has survivors, so it lies in one of the two parts of an arena that are in use. */
void live_counts_flush(struct tracer *tracer) {
    const struct space *space = tracer->trace->scope.space;
    const struct arena *arena = space->arenas;
    if (!tracer->has_live_counts)
        return;
    if (space->arena_count > 1) {
        flush_counts_of(tracer, space->map.base, UINTPTR_MAX);
    } else {
        flush_counts_of(tracer, arena->start, load_relaxed(&arena->small_top));
        flush_counts_of(tracer, load_relaxed(&arena->large_bottom), arena->end);
    }
    tracer->has_live_counts = false;
}
