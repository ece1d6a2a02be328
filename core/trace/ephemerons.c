/* See ephemerons.h. */
#include "core/trace/ephemerons.h"

#include "core/trace/roots.h"
#include "core/trace/weak_slots.h"

#include <stdlib.h>

enum { ROUNDS_BEFORE_INDEXING = 2 };

struct waiter {
    const struct object *key;
    struct object *dependent;
    struct waiter *next; /* in its bucket, then in the ready list */
};

struct ephemeron_index {
    struct trace *trace;
    struct waiter *waiters, *ready;
    size_t count, capacity;
    struct waiter **buckets;
    unsigned bucket_shift;
};

struct visit {
    const struct trace *trace;
    ephemeron_visitor *visit;
    void *context;
};

/* An empty handle keeps no dependent. */
static void visit_handle(struct handle *handle, enum handle_kind kind, void *context) {
    (void)kind;
    const struct visit *visit = context;
    const struct address_map *map = &visit->trace->scope.space->map;
    struct object *key = load_relaxed(&handle->object);
    if (key)
        visit->visit(handle_target(map, handle, key),
                     handle_target(map, handle, load_relaxed(&handle->dependent)), visit->context);
}

static void keep_if_key_lives(struct object *key, struct object *dependent, void *context) {
    struct tracer *tracer = context;
    struct trace *trace = tracer->trace;
    if (!trace_target_lives(trace, dependent) && trace_target_lives(trace, key)) {
        trace->method->keep(tracer, dependent);
        if (!load_relaxed(&trace->made_progress))
            store_relaxed(&trace->made_progress, true);
    }
}

static void round_seed(struct tracer *tracer, void *unused) {
    (void)unused;
    handles_visit_claimed(tracer->trace, HANDLES_OF(HANDLE_DEPENDENT), visit_handle,
                          &(struct visit){tracer->trace, keep_if_key_lives, tracer});
}

/* ---- The index ---- */

static struct waiter **bucket_of(const struct ephemeron_index *index, const struct object *key) {
    return &index->buckets[hash_word(address_of(key)) >> index->bucket_shift];
}

/* Only counts, until there is room for the waiters. */
static void add_waiter(struct object *key, struct object *dependent, void *context) {
    struct ephemeron_index *index = context;
    const struct trace *trace = index->trace;
    if (trace_target_lives(trace, dependent))
        return;
    if (!index->waiters) {
        index->capacity++;
    } else if (index->count < index->capacity) {
        struct waiter **list = trace_target_lives(trace, key) ? &index->ready : bucket_of(index, key);
        index->waiters[index->count] = (struct waiter){key, dependent, *list};
        *list = &index->waiters[index->count++];
    }
}

void ephemerons_note_reached(struct ephemeron_index *index, const struct object *object) {
    for (struct waiter **link = bucket_of(index, object), *waiter; (waiter = *link);) {
        if (waiter->key == object) {
            *link = waiter->next;
            waiter->next = index->ready;
            index->ready = waiter;
        } else {
            link = &waiter->next;
        }
    }
}

static void add_all_waiters(struct ephemeron_index *index) {
    struct handle_filter filter = {HANDLES_OF(HANDLE_DEPENDENT), index->trace->handle_sets};
    handles_visit(index->trace->scope.handles, filter, WHOLE_TABLE, visit_handle,
                  &(struct visit){index->trace, add_waiter, index});
    weak_slots_visit_ephemerons(index->trace, add_waiter, index);
}

static void trace_ready_waiters(struct ephemeron_index *index) {
    struct trace *trace = index->trace;
    struct tracer *leader = leading_tracer(trace);
    trace->waiting_keys = index;
    while (index->ready && !trace_is_out_of_time(trace)) {
        for (struct waiter *waiter; (waiter = index->ready) && !trace_is_out_of_time(trace);) {
            index->ready = waiter->next;
            trace->method->keep(leader, waiter->dependent);
            trace->method->drain(leader);
        }
        trace_run_alone(trace);
    }
    trace->waiting_keys = NULL;
}

/* Does nothing if there is no memory for the index. */
static void trace_through_index(struct trace *trace) {
    struct ephemeron_index index = {.trace = trace};
    add_all_waiters(&index);
    index.bucket_shift = (unsigned)__builtin_clzll(index.capacity | 1);
    index.buckets = calloc((size_t)1 << (64 - index.bucket_shift), sizeof(struct waiter *));
    index.waiters = calloc(index.capacity + 1, sizeof *index.waiters);
    if (index.buckets && index.waiters) {
        add_all_waiters(&index);
        trace_ready_waiters(&index);
    }
    free(index.buckets);
    free(index.waiters);
}

bool ephemerons_trace(struct trace *trace) {
    if (!handles_were_created(trace->scope.handles, HANDLES_OF(HANDLE_DEPENDENT)) &&
        !weak_slots_are_noted(trace))
        return true;
    for (unsigned round = 1;; round++) {
        trace->made_progress = false;
        weak_slots_visit_ephemerons(trace, keep_if_key_lives, leading_tracer(trace));
        if (!trace_run(trace, round_seed, NULL))
            return false;
        if (!trace->made_progress)
            return true;
        /* What the index leads to may hold further ephemerons, so another round follows. */
        if (round >= ROUNDS_BEFORE_INDEXING)
            trace_through_index(trace);
        if (trace_is_out_of_time(trace))
            return false;
    }
}
