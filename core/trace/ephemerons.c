/* See ephemerons.h. */
#include "core/trace/ephemerons.h"

#include "core/trace/weak_slots.h"

#include <stdlib.h>

enum { ROUNDS_BEFORE_INDEXING = 2, FIRST_CAPACITY = 256 };

/* Waiters are linked by their numbers, from 1, since they move when the index grows. */
struct waiter {
    const struct object *key;
    struct object *dependent;
    size_t next; /* in its bucket, then in the ready list */
};

struct ephemeron_index {
    struct trace *trace;
    struct waiter *waiters;
    size_t *buckets;
    size_t count, capacity; /* of both; a power of two */
    size_t ready;
};

static void keep_if_key_lives(struct object *key, struct object *dependent, void *context) {
    struct tracer *tracer = context;
    struct trace *trace = tracer->trace;
    if (!trace_target_lives(trace, dependent) && trace_target_lives(trace, key)) {
        trace->method->keep(tracer, dependent);
        if (!load_relaxed(&trace->made_progress))
            store_relaxed(&trace->made_progress, true);
    }
}

static void keep_dependents(struct worker *worker, void *trace) {
    for_each_claimed(share, worker, worker->team->size)
        weak_visit_ephemerons(trace, (struct handle_share){(unsigned)share, worker->team->size},
                              keep_if_key_lives, tracer_of(trace, worker));
}

/* Visiting them all cannot be cut short, and a trace that gave up straight afterwards would have to repeat
 * it for nothing. So it may go on for as long again. */
static void allow_as_long_again(struct trace *trace, uint64_t since_ns) {
    if (trace->deadline_ns)
        trace->deadline_ns = larger(trace->deadline_ns, 2 * now_ns() - since_ns);
}

/* ---- The index ---- */

static size_t *bucket_of(const struct ephemeron_index *index, const struct object *key) {
    return &index->buckets[hash_word(address_of(key)) >> (__builtin_clzll(index->capacity) + 1)];
}

/* Takes a waiter out of the list at `from`, and puts it first in that at `to`. */
static void relink(const struct ephemeron_index *index, size_t *from, size_t *to) {
    size_t number = *from;
    *from = index->waiters[number].next;
    index->waiters[number].next = *to;
    *to = number;
}

static bool grow(struct ephemeron_index *index) {
    struct ephemeron_index old = *index;
    size_t capacity = larger(2 * old.capacity, FIRST_CAPACITY), *buckets = calloc(capacity, sizeof *buckets);
    struct waiter *waiters = buckets ? realloc(old.waiters, (capacity + 1) * sizeof *waiters) : NULL;
    if (!waiters) {
        free(buckets);
        return false;
    }
    index->waiters = waiters, index->buckets = buckets, index->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        while (old.buckets[i])
            relink(index, &old.buckets[i], bucket_of(index, waiters[old.buckets[i]].key));
    free(old.buckets);
    return true;
}

/* One for which there is no memory is left to the next round. */
void ephemerons_note_met(struct ephemeron_index *index, struct object *key, struct object *dependent) {
    if (trace_target_lives(index->trace, dependent) || (index->count == index->capacity && !grow(index)))
        return;
    size_t *list = trace_target_lives(index->trace, key) ? &index->ready : bucket_of(index, key);
    index->waiters[++index->count] = (struct waiter){key, dependent, *list};
    *list = index->count;
}

void ephemerons_note_reached(struct ephemeron_index *index, const struct object *object) {
    for (size_t *link = bucket_of(index, object); *link;) {
        if (index->waiters[*link].key == object)
            relink(index, link, &index->ready);
        else
            link = &index->waiters[*link].next;
    }
}

static void add_waiter(struct object *key, struct object *dependent, void *index) {
    ephemerons_note_met(index, key, dependent);
}

static void trace_ready_waiters(struct ephemeron_index *index) {
    struct trace *trace = index->trace;
    struct tracer *leader = leading_tracer(trace);
    trace->waiting_keys = index;
    while (index->ready && !trace_is_out_of_time(trace)) {
        while (index->ready && !trace_is_out_of_time(trace)) {
            struct waiter waiter = index->waiters[index->ready];
            index->ready = waiter.next;
            trace->method->keep(leader, waiter.dependent);
            trace->method->drain(leader);
        }
        trace_run_alone(trace);
    }
    trace->waiting_keys = NULL;
}

static bool trace_through_index(struct trace *trace) {
    uint64_t since_ns = now_ns();
    struct ephemeron_index index = {.trace = trace};
    weak_visit_ephemerons(trace, WHOLE_TABLE, add_waiter, &index);
    allow_as_long_again(trace, since_ns);
    trace_ready_waiters(&index);
    free(index.buckets);
    free(index.waiters);
    return !trace_is_out_of_time(trace);
}

bool ephemerons_trace(struct trace *trace) {
    if (!handles_were_created(trace->scope.handles, HANDLES_OF(HANDLE_DEPENDENT)) &&
        !weak_slots_are_noted(trace))
        return true;
    for (unsigned round = 1;; round++) {
        uint64_t started_ns = now_ns();
        trace->made_progress = false;
        trace->ephemeron_rounds++;
        team_run(trace->scope.team, keep_dependents, trace);
        if (!trace->made_progress)
            return true;
        allow_as_long_again(trace, started_ns);
        if (!trace_run(trace, NULL, NULL))
            return false;
        /* Another round follows, which finds nothing unless the index was short of memory. */
        if (round >= ROUNDS_BEFORE_INDEXING && !trace_through_index(trace))
            return false;
    }
}
