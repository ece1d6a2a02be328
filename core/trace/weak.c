/* See weak.h. */
#include "core/trace/weak.h"

#include "core/refs/releases.h"
#include "core/trace/copy_buffers.h"
#include "core/trace/ephemerons.h"
#include "core/trace/evacuate.h"
#include "core/trace/revival.h"
#include "core/trace/weak_slots.h"

static void settle_short_weak(struct worker *worker, void *context) {
    const struct trace *trace = context;
    for_each_claimed(share, worker, worker->team->size) {
        handles_update(trace, share, HANDLES_OF(HANDLE_SHORT_WEAK), trace->method->survivor);
        if (handles_were_created(trace->scope.handles, REGISTRATIONS))
            weak_slots_settle_short(trace, share);
    }
}

/* Another thread may release a resource as soon as it is found dead. So this comes after the weak slots,
 * which may lie in it. */
static void settle_owners(struct worker *worker, void *context) {
    struct trace *trace = context;
    for_each_claimed(share, worker, worker->team->size)
        add_relaxed(&trace->disposed_registrations,
                    releases_settle(trace->scope.handles, trace->scope.host, trace->handle_sets,
                                    (struct handle_share){(unsigned)share, worker->team->size},
                                    trace->method->survivor, trace));
}

/* Handles whose objects are sure to be alive by now need a look only if those may have moved. */
static void settle_the_rest(struct worker *worker, void *context) {
    const struct trace *trace = context;
    unsigned alive = HANDLES_OF(HANDLE_STRONG) | HANDLES_OF(HANDLE_PINNED) | REGISTRATIONS;
    unsigned done =
        HANDLES_OF(HANDLE_SHORT_WEAK) | HANDLES_OF(HANDLE_OWNER) | (trace->method->moves ? 0 : alive);
    for_each_claimed(share, worker, worker->team->size) {
        handles_update(trace, share, ALL_HANDLES & ~done, trace->method->survivor);
        weak_slots_settle(tracer_of(trace, worker), share);
    }
}

/* ---- Finalization ---- */

/* What the team, or one worker, has done with the registrations of the dead. */
struct finalizing {
    struct trace *trace;
    struct handle_batch disposed, destroyed_by_host;
    size_t disposed_count;
    const struct type *declined_type; /* the last that the host would not finalize eagerly */
    struct ready_batch ready;         /* the team's is under the finalization's lock */
};

static bool finalize_eagerly(struct finalizing *part, struct object *object) {
    const struct trace_scope *scope = &part->trace->scope;
    if (!scope->host->finalize_eagerly || object->type == part->declined_type)
        return false;
    const struct type **entry = eager_type_entry(scope->finalization, object->type);
    struct handle_batch *batch = load_relaxed(entry) == object->type ? &part->destroyed_by_host : NULL;
    if (!scope->host->finalize_eagerly(scope->host->self, object, batch)) {
        part->declined_type = object->type;
        return false;
    }
    if (!batch)
        store_relaxed(entry, object->type);
    return true;
}

static void dispose_or_queue(struct handle *registration, enum handle_kind kind, void *context) {
    struct finalizing *part = context;
    const struct host *host = part->trace->scope.host;
    struct object *object = registration->object;
    if (kind == HANDLE_GUARDED) {
        ready_batch_add_guarded(&part->ready, registration);
    } else if (finalize_eagerly(part, object) || finalization_unsuppress(object)) {
        handle_batch_destroy(&part->disposed, registration);
        part->disposed_count++;
    } else {
        ready_batch_add(&part->ready, registration,
                        type_finalizer_is_critical(object->type, host->critical_finalizer_flag));
    }
}

static void find_dead(struct worker *worker, void *context) {
    struct finalizing *all = context, part = {.trace = all->trace};
    registrations_visit_dead(tracer_of(part.trace, worker), dispose_or_queue, &part);
    handle_batch_finish(&part.disposed);
    handle_batch_finish(&part.destroyed_by_host);
    add_relaxed(&part.trace->disposed_registrations, part.disposed_count);
    lock_acquire(&part.trace->scope.finalization->lock);
    ready_batch_merge(&all->ready, &part.ready);
    lock_release(&part.trace->scope.finalization->lock);
}

static void revive_if_ready(struct handle *registration, enum handle_kind kind, void *context) {
    (void)kind;
    struct tracer *tracer = context;
    if (registration_is_ready(registration))
        tracer->trace->method->keep(tracer, registration->object);
}

static void revive_ready(struct tracer *tracer, void *unused) {
    (void)unused;
    for_each_claimed(share, worker_of(tracer), tracer->trace->scope.team->size)
        handles_visit_share(tracer->trace, share, REGISTRATIONS, revive_if_ready, tracer);
}

static size_t traced_bytes_so_far(struct trace *trace) {
    size_t bytes = 0;
    for_each_tracer(tracer, trace) {
        if (tracer->buffers)
            copy_buffers_count(tracer);
        bytes += tracer->traced_bytes;
    }
    return bytes;
}

/* Nothing is revived until all are queued: a second registration of an object must find it dead too. */
static void settle_registrations(struct trace *trace) {
    struct finalizing all = {.trace = trace};
    team_run(trace->scope.team, find_dead, &all);
    finalization_enqueue(trace->scope.finalization, &all.ready);
    trace->revived_bytes = revival_merge(trace);
    if (all.ready.count + all.ready.guarded_count == 0)
        return;
    size_t before_bytes = traced_bytes_so_far(trace);
    trace_run(trace, revive_ready, NULL);
    ephemerons_trace(trace);
    trace->revived_bytes += traced_bytes_so_far(trace) - before_bytes;
}

/* ---- In order ---- */

void weak_settle(struct trace *trace) {
    const struct trace_scope *scope = &trace->scope;
    require_leader(scope->team);
    CHECK(trace->is_open && !trace->deadline_ns);
    DCHECK(stack_set_is_empty(&trace->stacks));
    trace->run_ns = trace->weak_root_ns = 0;
    if (trace->kind == TRACE_IN_PAUSE)
        ephemerons_trace(trace);
    if (scope->host->roots_are_traced)
        scope->host->roots_are_traced(scope->host->self, trace->generation);
    bool may_revive = handles_were_created(scope->handles, REGISTRATIONS);
    if (handles_were_created(scope->handles, HANDLES_OF(HANDLE_SHORT_WEAK)) ||
        (may_revive && weak_slots_are_noted(trace)))
        team_run(scope->team, settle_short_weak, trace);
    weak_roots_update(trace, true);
    if (may_revive)
        settle_registrations(trace);
    if (handles_were_created(scope->handles, ALL_HANDLES) || weak_slots_are_noted(trace))
        team_run(scope->team, settle_the_rest, trace);
    weak_slots_forget(trace, false);
    weak_roots_update(trace, false);
    weak_table_update(trace, trace->method->survivor);
    if (handles_were_created(scope->handles, HANDLES_OF(HANDLE_OWNER)))
        team_run(scope->team, settle_owners, trace);
}
