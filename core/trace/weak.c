/* See weak.h. */
#include "core/trace/weak.h"

#include "core/trace/copy_buffers.h"
#include "core/trace/ephemerons.h"
#include "core/trace/findable.h"
#include "core/trace/roots.h"
#include "core/trace/weak_slots.h"

enum { DISPOSALS_BETWEEN_CLOCK_READINGS = 256 };

static void update_claimed_shares(const struct trace *trace, unsigned kinds) {
    for_each_claimed(share, trace->scope.team, trace->scope.team->size)
        handles_update(trace, share, kinds, trace->method->survivor);
}

static void settle_short_weak(struct worker *worker, void *trace) {
    (void)worker;
    update_claimed_shares(trace, HANDLES_OF(HANDLE_SHORT_WEAK));
}

static void settle_the_rest(struct worker *worker, void *trace) {
    (void)worker;
    update_claimed_shares(trace, ALL_HANDLES & ~HANDLES_OF(HANDLE_SHORT_WEAK));
}

/* ---- Finalization ---- */

/* One phase over the registrations. */
struct finalizing {
    struct trace *trace;
    handle_visitor *visit;
    uint64_t deadline_ns;
    bool is_out_of_time;      /* atomic */
    struct ready_batch ready; /* under the finalization's lock */
};

/* One worker's part of that. */
struct finalizing_part {
    struct finalizing *phase;
    struct handle_batch disposed;
    size_t disposed_count;
    struct ready_batch ready;
};

static bool is_dead(const struct trace *trace, const struct handle *registration) {
    return !registration_is_ready(registration) && !trace->method->survivor(trace, registration->object);
}

/* Returns false if the dead object's finalizer has to run. */
ALWAYS_INLINE bool try_to_dispose(struct finalizing_part *part, struct handle *registration) {
    const struct host *host = part->phase->trace->scope.host;
    struct object *object = registration->object;
    if (!(host->finalize_eagerly && host->finalize_eagerly(host->self, object)) &&
        !finalization_unsuppress(object))
        return false;
    handle_batch_destroy(&part->disposed, registration);
    part->disposed_count++;
    return true;
}

static void dispose_while_in_time(struct handle *registration, enum handle_kind kind, void *context) {
    struct finalizing_part *part = context;
    struct finalizing *phase = part->phase;
    if (kind == HANDLE_FINALIZABLE && !load_relaxed(&phase->is_out_of_time) &&
        is_dead(phase->trace, registration) && try_to_dispose(part, registration) &&
        part->disposed_count % DISPOSALS_BETWEEN_CLOCK_READINGS == 0 && now_ns() > phase->deadline_ns)
        store_relaxed(&phase->is_out_of_time, true);
}

static void dispose_or_queue(struct handle *registration, enum handle_kind kind, void *context) {
    struct finalizing_part *part = context;
    const struct trace *trace = part->phase->trace;
    if (!is_dead(trace, registration))
        return;
    if (kind == HANDLE_GUARDED)
        ready_batch_add_guarded(&part->ready, registration);
    else if (!try_to_dispose(part, registration))
        ready_batch_add(&part->ready, registration,
                        type_finalizer_is_critical(registration->object->type,
                                                   trace->scope.host->critical_finalizer_flag));
}

static void visit_registrations(struct worker *worker, void *context) {
    (void)worker;
    struct finalizing *phase = context;
    struct finalizing_part part = {.phase = phase};
    handles_visit_claimed(phase->trace, REGISTRATIONS, phase->visit, &part);
    handle_batch_finish(&part.disposed);
    add_relaxed(&phase->trace->disposed_registrations, part.disposed_count);
    lock_acquire(&phase->trace->scope.finalization->lock);
    ready_batch_merge(&phase->ready, &part.ready);
    lock_release(&phase->trace->scope.finalization->lock);
}

/* Registrations that need no finalizer can be dealt with some at a time. Returns whether all were. */
static bool dispose_of_dead_in_time(struct trace *trace) {
    struct finalizing phase = {trace, dispose_while_in_time,
                               .deadline_ns = larger(trace->deadline_ns, now_ns() + trace->grace_ns)};
    team_run(trace->scope.team, visit_registrations, &phase);
    return !phase.is_out_of_time;
}

/* Nothing is revived until all are queued: a second registration of an object must find it dead too. Returns
 * whether there were any. */
static bool queue_dead(struct trace *trace) {
    struct finalizing phase = {trace, .visit = dispose_or_queue};
    team_run(trace->scope.team, visit_registrations, &phase);
    finalization_enqueue(trace->scope.finalization, &phase.ready);
    return phase.ready.count + phase.ready.guarded_count > 0;
}

static void revive_if_ready(struct handle *registration, enum handle_kind kind, void *context) {
    (void)kind;
    struct tracer *tracer = context;
    if (registration_is_ready(registration))
        tracer->trace->method->keep(tracer, registration->object);
}

static void revive_ready(struct tracer *tracer, void *unused) {
    (void)unused;
    handles_visit_claimed(tracer->trace, REGISTRATIONS, revive_if_ready, tracer);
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

static enum weak_outcome settle_registrations(struct trace *trace) {
    if (!handles_were_created(trace->scope.handles, REGISTRATIONS))
        return WEAK_SETTLED;
    /* The host may finalize some of them here, and between two attempts the program must find none such. */
    if (trace->deadline_ns && finalizable_dead_can_be_found(trace))
        trace->deadline_ns = 0;
    if (trace->deadline_ns && !dispose_of_dead_in_time(trace))
        return WEAK_PARTLY_SETTLED;
    if (!queue_dead(trace))
        return WEAK_SETTLED;
    if (trace->deadline_ns)
        trace->deadline_ns =
            dead_can_be_found(trace) ? 0 : larger(trace->deadline_ns, now_ns() + trace->grace_ns);
    size_t before_bytes = traced_bytes_so_far(trace);
    bool is_done = trace_run(trace, revive_ready, NULL) && ephemerons_trace(trace);
    trace->revived_bytes = traced_bytes_so_far(trace) - before_bytes;
    return is_done ? WEAK_SETTLED : WEAK_PARTLY_SETTLED;
}

/* ---- In order ---- */

enum weak_outcome weak_settle(struct trace *trace) {
    const struct trace_scope *scope = &trace->scope;
    require_leader(scope->team);
    CHECK(trace->is_open);
    DCHECK(stack_set_is_empty(&trace->stacks));
    if (!ephemerons_trace(trace))
        return WEAK_OUT_OF_TIME;
    if (scope->host->roots_are_traced)
        scope->host->roots_are_traced(scope->host->self, trace->generation);
    if (handles_were_created(scope->handles, HANDLES_OF(HANDLE_SHORT_WEAK)))
        team_run(scope->team, settle_short_weak, trace);
    enum weak_outcome outcome = settle_registrations(trace);
    if (outcome != WEAK_SETTLED)
        return outcome;
    if (handles_were_created(scope->handles, ALL_HANDLES))
        team_run(scope->team, settle_the_rest, trace);
    weak_slots_settle(trace);
    weak_table_update(trace, trace->method->survivor);
    return WEAK_SETTLED;
}
