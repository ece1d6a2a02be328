/* See roots.h. */
#include "core/trace/roots.h"

void handles_visit_share(const struct trace *trace, size_t share, unsigned kinds, handle_visitor *visit,
                         void *context) {
    handles_visit(trace->scope.handles, (struct handle_filter){kinds, trace->handle_sets},
                  (struct handle_share){(unsigned)share, trace->scope.team->size}, visit, context);
}

void handles_visit_claimed(const struct trace *trace, unsigned kinds, handle_visitor *visit, void *context) {
    for_each_claimed(share, trace->scope.team, trace->scope.team->size)
        handles_visit_share(trace, share, kinds, visit, context);
}

/* ---- Gathering ---- */

static void gather_handle(struct handle *handle, enum handle_kind kind, void *context) {
    struct root_visitor *visitor = context;
    const struct trace_scope *scope = &((struct tracer *)visitor->context)->trace->scope;
    const struct host *host = scope->host;
    struct object *object = handle_target(&scope->space->map, handle, load_relaxed(&handle->object));
    if (!object || ((HANDLES_OF(kind) & REGISTRATIONS) && !registration_is_ready(handle)) ||
        (kind == HANDLE_CONDITIONAL && !host->is_strongly_held(host->self, object)))
        return;
    visitor->visit(visitor, &object, kind == HANDLE_PINNED ? ROOT_PINNED : 0);
}

/* Stacks hold red zones and other threads' variables, so sanitizers must not check these reads. */
__attribute__((noinline, no_sanitize("address", "thread"))) void
visit_ambiguous_words(struct root_visitor *visitor, const struct address_map *map, uintptr_t from,
                      uintptr_t to) {
    count_work(WORK_STACK_WORD, (to - from) / WORD_BYTES);
    for (uintptr_t at = round_up(from, WORD_BYTES); at + WORD_BYTES <= to; at += WORD_BYTES) {
        struct object *value = strip_tag(map, *(const volatile uintptr_t *)at);
        if (in_space(map, value))
            visitor->visit(visitor, &value, ROOT_INTERIOR | ROOT_PINNED);
    }
}

/* Such an object has no barrier, and its pins must be known before anything moves. So every trace scans all
 * that it takes for alive so far. */
static void gather_ambiguous_object(struct handle *handle, enum handle_kind kind, void *context) {
    struct root_visitor *visitor = context;
    const struct trace *trace = ((struct tracer *)visitor->context)->trace;
    const struct address_map *map = &trace->scope.space->map;
    struct object *object = handle->object;
    (void)kind;
    if (trace->method->survivor(trace, object))
        visit_ambiguous_words(visitor, map, address_of(object) + WORD_BYTES,
                              address_of(object) - map->header_bytes + object_bytes(object));
}

void roots_gather(struct tracer *tracer, void (*visit)(struct root_visitor *, struct object **, unsigned),
                  size_t task) {
    const struct trace_scope *scope = &tracer->trace->scope;
    struct root_visitor visitor = {ROOTS_GATHER, tracer->trace->generation, visit, tracer};
    unsigned share_count = scope->team->size;
    require_paused(scope->space);
    if (task < share_count) {
        scope->host->visit_roots(scope->host->self, &visitor, (unsigned)task, share_count);
        if (handles_were_created(scope->handles, HANDLES_OF(HANDLE_AMBIGUOUS)))
            handles_visit(
                scope->handles, (struct handle_filter){HANDLES_OF(HANDLE_AMBIGUOUS), SETS_OF(SET_IN_USE)},
                (struct handle_share){(unsigned)task, share_count}, gather_ambiguous_object, &visitor);
        return;
    }
    unsigned kinds = HANDLES_OF(HANDLE_STRONG) | HANDLES_OF(HANDLE_PINNED) | HANDLES_OF(HANDLE_CONDITIONAL);
    if (load_relaxed(&scope->finalization->ready_count))
        kinds |= HANDLES_OF(HANDLE_FINALIZABLE);
    if (load_relaxed(&scope->finalization->guarded_count))
        kinds |= HANDLES_OF(HANDLE_GUARDED);
    handles_visit_share(tracer->trace, task - share_count, kinds, gather_handle, &visitor);
}

/* ---- Updating ---- */

struct update {
    const struct trace *trace;
    forwarder *forward;
};

static void update_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    const struct update *update = visitor->context;
    const struct space *space = update->trace->scope.space;
    struct object *value = load_relaxed(slot);
    if ((flags & ROOT_PINNED) || !in_space(&space->map, value))
        return;
    /* A large object's fate is that of the region where it starts. */
    if (!*fate_at(&space->map, value) && region_area(region_at(space, address_of(value))) != AREA_LARGE)
        return;
    struct object *object = root_object(space, value, flags);
    struct object *now = object ? update->forward(update->trace, object) : NULL;
    if (now && now != object)
        store_relaxed(slot, object_at(address_of(now) + (address_of(value) - address_of(object))));
}

static struct object *forward_value(const struct update *update, const struct handle *handle,
                                    struct object *value) {
    struct object *object = handle_target(&update->trace->scope.space->map, handle, value);
    if (!object)
        return value;
    struct object *now = update->forward(update->trace, object);
    return now ? redirect(value, object, now) : NULL;
}

static void update_handle(struct handle *handle, enum handle_kind kind, void *context) {
    const struct update *update = context;
    struct object *object = load_relaxed(&handle->object);
    struct object *now = forward_value(update, handle, object);
    handle_update(&handle->object, object, now);
    if (kind == HANDLE_AMBIGUOUS && !now) {
        handle_destroy(handle);
    } else if (kind == HANDLE_DEPENDENT) {
        struct object *dependent = load_relaxed(&handle->dependent);
        handle_update(&handle->dependent, dependent, now ? forward_value(update, handle, dependent) : NULL);
    } else if (kind == HANDLE_WEAK_INTERIOR && now && now != object) {
        uintptr_t *interior = load_relaxed(&handle->interior);
        if (interior)
            *interior += address_of(now) - address_of(object);
    }
}

void handles_update(const struct trace *trace, size_t share, unsigned kinds, forwarder *forward) {
    handles_visit_share(trace, share, kinds, update_handle, &(struct update){trace, forward});
}

void roots_update(const struct trace *trace, enum root_pass pass, unsigned kinds, forwarder *forward,
                  size_t task) {
    const struct host *host = trace->scope.host;
    unsigned share_count = trace->scope.team->size;
    struct root_visitor visitor = {pass, trace->generation, update_root, &(struct update){trace, forward}};
    require_paused(trace->scope.space);
    if (task < share_count)
        host->visit_roots(host->self, &visitor, (unsigned)task, share_count);
    else
        handles_update(trace, task - share_count, kinds, forward);
}

static struct object *update_weak_entry(struct object *object, void *context) {
    const struct update *update = context;
    return update->forward(update->trace, object);
}

void weak_table_update(const struct trace *trace, forwarder *forward) {
    const struct host *host = trace->scope.host;
    if (host->visit_weak_table)
        host->visit_weak_table(host->self, update_weak_entry, &(struct update){trace, forward});
}
