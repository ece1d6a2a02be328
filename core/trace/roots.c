/* See roots.h. */
#include "core/trace/roots.h"

#include "core/trace/prefetch_ring.h"
#include "core/trace/weak_slots.h"
#include "os/valgrind.h"

void handles_visit_share(const struct trace *trace, size_t share, unsigned kinds, handle_visitor *visit,
                         void *context) {
    handles_visit(trace->scope.handles, (struct handle_filter){kinds, trace->handle_sets},
                  (struct handle_share){(unsigned)share, trace->scope.team->size}, visit, context);
}

/* The visitor reads each object, so its registration waits while that is prefetched. */
struct dead_search {
    const struct trace *trace;
    handle_visitor *visit;
    void *context;
    struct ring waiting;
};

static void visit_waiting(struct dead_search *search) {
    struct handle *registration = (struct handle *)ring_take(&search->waiting);
    count_prefetched_touch(registration->object);
    search->visit(registration, handle_kind_of(registration), search->context);
}

static void wait_if_dead(struct handle *registration, enum handle_kind kind, void *context) {
    struct dead_search *search = context;
    if (registration_is_ready(registration) ||
        search->trace->method->survivor(search->trace, registration->object))
        return;
    if (search->trace->generation != GEN2) { /* a young trace has just read the object */
        search->visit(registration, kind, search->context);
        return;
    }
    __builtin_prefetch(registration->object);
    if (ring_is_full(&search->waiting))
        visit_waiting(search);
    ring_put(&search->waiting, address_of(registration));
    /* An object that the host finalizes eagerly has a handle in its first field, which the host destroys.
     * That is not done while the pause may still give up. */
    if (search->trace->scope.host->finalize_eagerly && !search->trace->deadline_ns)
        handle_prefetch(((void **)((struct handle *)ring_middle(&search->waiting))->object)[1]);
}

void registrations_visit_dead(const struct tracer *tracer, handle_visitor *visit, void *context) {
    const struct trace *trace = tracer->trace;
    uintptr_t entries[RING_CAPACITY];
    struct dead_search search = {trace, visit, context, {entries, 0, 0}};
    for_each_claimed(share, worker_of(tracer), trace->scope.team->size)
        handles_visit_share(trace, share, REGISTRATIONS, wait_if_dead, &search);
    while (!ring_is_empty(&search.waiting))
        visit_waiting(&search);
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
static __attribute__((noinline, no_sanitize("address", "thread"))) void
visit_words(struct root_visitor *visitor, const struct address_map *map, uintptr_t from, uintptr_t to) {
    for (uintptr_t at = from; at + WORD_BYTES <= to; at += WORD_BYTES) {
        struct object *value = strip_tag(map, *(const volatile uintptr_t *)at);
        if (in_space(map, value))
            visitor->visit(visitor, &value, ROOT_INTERIOR | ROOT_PINNED);
    }
}

/* Valgrind would follow a word that was never written into the marks and pins, and from there everywhere. */
static NEVER_INLINE void visit_defined_copies(struct root_visitor *visitor, const struct address_map *map,
                                              uintptr_t from, uintptr_t to) {
    uintptr_t copy[256];
    for (uintptr_t at = from; at < to; at += sizeof copy) {
        size_t count = smaller(to - at, sizeof copy) / WORD_BYTES;
        valgrind_copy_as_defined(copy, at, count);
        visit_words(visitor, map, address_of(copy), address_of(copy + count));
    }
}

void visit_ambiguous_words(struct root_visitor *visitor, const struct address_map *map, uintptr_t from,
                           uintptr_t to) {
    count_work(WORK_STACK_WORD, (to - from) / WORD_BYTES);
    if (unlikely(valgrind_is_running()))
        visit_defined_copies(visitor, map, round_up(from, WORD_BYTES), to);
    else
        visit_words(visitor, map, round_up(from, WORD_BYTES), to);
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

static void update_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    const struct update *update = visitor->context;
    const struct space *space = update->trace->scope.space;
    struct object *value = load_relaxed(slot);
    if ((flags & ROOT_PINNED) || !in_space(&space->map, value))
        return;
    /* A large object's fate is that of the region where it starts. */
    if (!*fate_at(&space->map, value) && area_at(space, address_of(value)) != AREA_LARGE)
        return;
    struct object *object = root_object(space, value, flags);
    struct object *now = object ? update->forward(update->trace, object) : NULL;
    if (now && now != object)
        store_relaxed(slot, object_at(address_of(now) + (address_of(value) - address_of(object))));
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

void weak_roots_update(struct trace *trace, bool are_short) {
    const struct host *host = trace->scope.host;
    if (!host->visit_weak_roots)
        return;
    uint64_t started_ns = now_ns();
    host->visit_weak_roots(host->self, are_short, update_weak_entry,
                           &(struct update){trace, trace->method->survivor});
    trace->weak_root_ns += now_ns() - started_ns;
}
