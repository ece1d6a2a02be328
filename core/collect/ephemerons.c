/* See ephemerons.h. */
#include "core/collect/ephemerons.h"

#include "core/collect/team.h"

#include <stdlib.h>

enum { ROUNDS_BEFORE_INDEXING = 2 };

struct waiter {
    const struct object *key;
    struct object *dependent;
    struct waiter *next; /* in its bucket, then in the ready list */
};

struct ephemeron_index {
    struct collector *collector;
    struct waiter *waiters, *ready;
    size_t count, capacity;
    struct waiter **buckets;
    unsigned bucket_shift;
};

static void visit_dependent_handles(struct collector *collector, size_t shard, handle_visitor *visit,
                                    void *context) {
    handles_visit(&collector->handles.shards[shard], HANDLES_OF(HANDLE_DEPENDENT),
                  collector->collection.handle_generation, visit, context);
}

/* The dependent, if it has not been reached. */
static struct object *unreached_dependent(const struct collector *collector, const struct handle *handle) {
    struct object *dependent = load_relaxed(&handle->dependent);
    return collector->collection.tracer->survivor(collector, dependent) ? NULL : dependent;
}

static void keep_if_key_lives(struct handle *handle, enum handle_kind kind, void *context) {
    (void)kind;
    struct worker *worker = context;
    struct collection *collection = &worker->collector->collection;
    struct object *dependent = unreached_dependent(worker->collector, handle);
    if (dependent && collection->tracer->survivor(worker->collector, load_relaxed(&handle->object))) {
        collection->tracer->keep(worker, dependent);
        if (!load_relaxed(&collection->made_progress))
            store_relaxed(&collection->made_progress, true);
    }
}

static void round_seed(struct worker *worker) {
    for_each_claimed(shard, worker->collector, worker->collector->handles.shard_count)
        visit_dependent_handles(worker->collector, shard, keep_if_key_lives, worker);
}

/* ---- The index ---- */

static struct waiter **bucket_of(const struct ephemeron_index *index, const struct object *key) {
    return &index->buckets[hash_word(address_of(key)) >> index->bucket_shift];
}

/* Only counts, until there is room for the waiters. */
static void add_waiter(struct handle *handle, enum handle_kind kind, void *context) {
    (void)kind;
    struct ephemeron_index *index = context;
    const struct collector *collector = index->collector;
    struct object *key = load_relaxed(&handle->object), *dependent = unreached_dependent(collector, handle);
    if (!key || !dependent)
        return;
    if (!index->waiters) {
        index->capacity++;
    } else if (index->count < index->capacity) {
        struct waiter **list =
            collector->collection.tracer->survivor(collector, key) ? &index->ready : bucket_of(index, key);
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
    for (size_t shard = 0; shard < index->collector->handles.shard_count; shard++)
        visit_dependent_handles(index->collector, shard, add_waiter, index);
}

/* Returns false, having done nothing, if there is no memory for the index. */
static bool trace_through_index(struct collector *collector) {
    struct ephemeron_index index = {.collector = collector};
    add_all_waiters(&index);
    index.bucket_shift = (unsigned)__builtin_clzll(index.capacity | 1);
    index.buckets = calloc((size_t)1 << (64 - index.bucket_shift), sizeof(struct waiter *));
    index.waiters = calloc(index.capacity + 1, sizeof *index.waiters);
    bool has_memory = index.buckets && index.waiters;
    if (has_memory) {
        struct worker *leader = team_leader(collector);
        const struct tracer *tracer = collector->collection.tracer;
        add_all_waiters(&index);
        collector->collection.awaited = &index;
        while (index.ready) {
            for (struct waiter *waiter; (waiter = index.ready);) {
                index.ready = waiter->next;
                tracer->keep(leader, waiter->dependent);
                tracer->drain(leader);
            }
            trace_alone(leader, tracer);
        }
        collector->collection.awaited = NULL;
    }
    free(index.buckets);
    free(index.waiters);
    return has_memory;
}

void ephemerons_trace(struct collector *collector) {
    if (!(load_relaxed(&collector->handles.kinds_in_use) & HANDLES_OF(HANDLE_DEPENDENT)))
        return;
    for (unsigned round = 1;; round++) {
        collector->collection.made_progress = false;
        team_trace(collector, round_seed);
        if (!collector->collection.made_progress ||
            (round >= ROUNDS_BEFORE_INDEXING && trace_through_index(collector)))
            return;
    }
}
