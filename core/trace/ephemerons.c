/* See ephemerons.h. */
#include "core/trace/ephemerons.h"

#include "core/trace/prefetch_ring.h"
#include "core/trace/waiters.h"
#include "core/trace/weak_slots.h"

/* Either kind looks for progress: a dependent that has not been reached, though its key has. */
enum round_kind { ROUND_THAT_KEEPS, ROUND_THAT_ONLY_LOOKS };

/* One worker's part of a round. Keys lie anywhere, so each ephemeron waits while its objects are fetched. */
struct round {
    struct trace *trace;
    enum round_kind kind;
    struct tracer *tracer;
    struct ring pairs;
};

static void judge_next(struct round *round) {
    struct trace *trace = round->trace;
    struct object *key = object_at(ring_take(&round->pairs));
    struct object *dependent = object_at(ring_take(&round->pairs));
    if (!trace_target_lives(trace, key)) {
        if (round->kind == ROUND_THAT_KEEPS && trace->adds_waiters)
            waiters_add(round->tracer, key, dependent);
    } else if (!trace_target_lives(trace, dependent)) {
        if (round->kind == ROUND_THAT_KEEPS)
            trace->method->keep(round->tracer, dependent);
        if (!load_relaxed(&trace->made_progress))
            store_relaxed(&trace->made_progress, true);
    }
}

/* What the method's `survivor` will read. */
ALWAYS_INLINE void fetch(struct round *round, const struct object *object) {
    __builtin_prefetch(bitmap_word(round->trace->scope.space->map.marks, address_of(object)));
    if (round->trace->method->moves)
        __builtin_prefetch(object);
    ring_put(&round->pairs, address_of(object));
}

static void meet(struct object *key, struct object *dependent, void *context) {
    struct round *round = context;
    const struct trace *trace = round->trace;
    /* The neighbours of an entry on a card are mostly old. */
    if (!dependent || (trace->method->moves && !*fate_at(&trace->scope.space->map, dependent)) ||
        (round->kind == ROUND_THAT_ONLY_LOOKS && load_relaxed(&trace->made_progress)))
        return;
    if (ring_is_full(&round->pairs))
        judge_next(round);
    if (key && round->kind == ROUND_THAT_KEEPS && trace->adds_waiters)
        waiters_prefetch(round->tracer, key);
    fetch(round, key);
    fetch(round, dependent);
}

static void visit_shares(struct worker *worker, void *context) {
    uintptr_t entries[RING_CAPACITY];
    struct round round = *(const struct round *)context;
    round.tracer = tracer_of(round.trace, worker), round.pairs.entries = entries;
    for_each_claimed(share, worker, worker->team->size) weak_visit_ephemerons(
        round.trace, (struct handle_share){(unsigned)share, worker->team->size}, meet, &round);
    while (!ring_is_empty(&round.pairs))
        judge_next(&round);
}

/* Returns whether it saw progress. */
static bool run_round(struct trace *trace, enum round_kind kind) {
    trace->made_progress = false;
    team_run(trace->scope.team, visit_shares, &(struct round){trace, .kind = kind});
    return trace->made_progress;
}

static bool trace_in_rounds(struct trace *trace) {
    for (bool indexes = trace->has_met_chains;; indexes = true) {
        uint64_t started_ns = now_ns();
        trace->ephemeron_rounds++;
        if (!run_round(trace, indexes ? ROUND_THAT_ONLY_LOOKS : ROUND_THAT_KEEPS))
            return true;
        if (indexes) {
            waiters_begin(trace);
            run_round(trace, ROUND_THAT_KEEPS);
        }
        /* Rounds cannot be cut short, and a trace that gave up straight afterwards might have to repeat them
         * for little. So it may go on for as long again. */
        if (trace->deadline_ns)
            trace->deadline_ns = larger(trace->deadline_ns, 2 * now_ns() - started_ns);
        if (!trace_run(trace, NULL, NULL))
            return false;
    }
}

bool ephemerons_trace(struct trace *trace) {
    if ((handles_were_created(trace->scope.handles, HANDLES_OF(HANDLE_DEPENDENT)) ||
         weak_slots_are_noted(trace)) &&
        !trace_in_rounds(trace))
        return false;
    waiters_end(trace);
    return true;
}
