/* See weak.h. */
#include "core/collect/weak.h"

#include "core/collect/ephemerons.h"
#include "core/collect/roots.h"
#include "core/collect/team.h"

static bool has_handles(const struct collector *collector, unsigned kinds) {
    return load_relaxed(&collector->handles.kinds_in_use) & kinds;
}

static void update_claimed_shards(struct collector *collector, unsigned kinds) {
    for_each_claimed(shard, collector, collector->handles.shard_count)
        handles_update(collector, (unsigned)shard, kinds, collector->collection.tracer->survivor);
}

static void settle_short_weak(struct worker *worker) {
    update_claimed_shards(worker->collector, HANDLES_OF(HANDLE_SHORT_WEAK));
}

static void settle_the_rest(struct worker *worker) {
    update_claimed_shards(worker->collector, ALL_HANDLES & ~HANDLES_OF(HANDLE_SHORT_WEAK));
}

static void visit_claimed_registrations(struct worker *worker, handle_visitor *visit) {
    struct collector *collector = worker->collector;
    for_each_claimed(shard, collector, collector->handles.shard_count)
        handles_visit(&collector->handles.shards[shard], HANDLES_OF(HANDLE_FINALIZABLE),
                      collector->collection.handle_generation, visit, worker);
}

/* Nothing is revived until all are queued: a second registration of an object must find it dead too. */
static void queue_if_dead(struct handle *registration, enum handle_kind kind, void *context) {
    (void)kind;
    struct collector *collector = ((struct worker *)context)->collector;
    const struct host *host = &collector->host;
    struct object *object = registration->object;
    if (collector->collection.tracer->survivor(collector, object))
        return;
    if ((host->finalize_eagerly && host->finalize_eagerly(host->self, object)) ||
        finalization_unsuppress(object)) {
        handle_destroy(registration);
        return;
    }
    finalization_enqueue(&collector->finalization, registration);
    store_relaxed(&collector->collection.made_progress, true);
}

static void revive_if_ready(struct handle *registration, enum handle_kind kind, void *context) {
    (void)kind;
    struct worker *worker = context;
    if (registration_is_ready(registration))
        worker->collector->collection.tracer->keep(worker, registration->object);
}

static void queue_dead(struct worker *worker) {
    visit_claimed_registrations(worker, queue_if_dead);
}

static void revive_ready(struct worker *worker) {
    visit_claimed_registrations(worker, revive_if_ready);
}

static void revive_finalizable(struct collector *collector) {
    collector->collection.made_progress = false;
    team_run(collector, queue_dead);
    if (collector->collection.made_progress) {
        team_trace(collector, revive_ready);
        ephemerons_trace(collector);
    }
}

void weak_settle(struct collector *collector) {
    const struct host *host = &collector->host;
    ephemerons_trace(collector);
    if (host->roots_are_traced)
        host->roots_are_traced(host->self, collector->collection.handle_generation);
    if (has_handles(collector, HANDLES_OF(HANDLE_SHORT_WEAK)))
        team_run(collector, settle_short_weak);
    if (has_handles(collector, HANDLES_OF(HANDLE_FINALIZABLE)))
        revive_finalizable(collector);
    if (has_handles(collector, ALL_HANDLES))
        team_run(collector, settle_the_rest);
    weak_table_update(collector, collector->collection.tracer->survivor);
}
