/* See weak.h. */
#include "core/trace/weak.h"

#include "core/trace/ephemerons.h"
#include "core/trace/roots.h"

static void update_claimed_shards(const struct trace *trace, unsigned kinds) {
    for_each_claimed(shard, trace->scope.team, trace->scope.handles->shard_count)
        handles_update(trace, shard, kinds, trace->method->survivor);
}

static void settle_short_weak(struct worker *worker, void *trace) {
    (void)worker;
    update_claimed_shards(trace, HANDLES_OF(HANDLE_SHORT_WEAK));
}

static void settle_the_rest(struct worker *worker, void *trace) {
    (void)worker;
    update_claimed_shards(trace, ALL_HANDLES & ~HANDLES_OF(HANDLE_SHORT_WEAK));
}

/* Nothing is revived until all are queued: a second registration of an object must find it dead too. */
static void queue_if_dead(struct handle *registration, enum handle_kind kind, void *tracer) {
    (void)kind;
    struct trace *trace = ((struct tracer *)tracer)->trace;
    const struct host *host = trace->scope.host;
    struct object *object = registration->object;
    if (trace->method->survivor(trace, object))
        return;
    if ((host->finalize_eagerly && host->finalize_eagerly(host->self, object)) ||
        finalization_unsuppress(object)) {
        handle_destroy(registration);
        return;
    }
    finalization_enqueue(trace->scope.finalization, registration);
    store_relaxed(&trace->made_progress, true);
}

static void revive_if_ready(struct handle *registration, enum handle_kind kind, void *context) {
    (void)kind;
    struct tracer *tracer = context;
    if (registration_is_ready(registration))
        tracer->trace->method->keep(tracer, registration->object);
}

static void queue_dead(struct worker *worker, void *trace) {
    handles_visit_claimed(tracer_of(trace, worker), HANDLES_OF(HANDLE_FINALIZABLE), queue_if_dead);
}

static void revive_ready(struct tracer *tracer, void *unused) {
    (void)unused;
    handles_visit_claimed(tracer, HANDLES_OF(HANDLE_FINALIZABLE), revive_if_ready);
}

static void revive_finalizable(struct trace *trace) {
    trace->made_progress = false;
    team_run(trace->scope.team, queue_dead, trace);
    if (trace->made_progress) {
        trace_run(trace, revive_ready, NULL);
        ephemerons_trace(trace);
    }
}

void weak_settle(struct trace *trace) {
    const struct trace_scope *scope = &trace->scope;
    require_leader(scope->team);
    /* Once a handle is cleared there is no way back, so this cannot be cut short. */
    CHECK(trace->is_open && !trace->deadline_ns);
    DCHECK(stack_set_is_empty(&trace->stacks));
    ephemerons_trace(trace);
    if (scope->host->roots_are_traced)
        scope->host->roots_are_traced(scope->host->self, trace->generation);
    if (handles_were_created(scope->handles, HANDLES_OF(HANDLE_SHORT_WEAK)))
        team_run(scope->team, settle_short_weak, trace);
    if (handles_were_created(scope->handles, HANDLES_OF(HANDLE_FINALIZABLE)))
        revive_finalizable(trace);
    if (handles_were_created(scope->handles, ALL_HANDLES))
        team_run(scope->team, settle_the_rest, trace);
    weak_table_update(trace, trace->method->survivor);
}
