/* See roots.h. */
#include "core/collect/roots.h"

static void gather_handle(struct handle *handle, enum handle_kind kind, void *context) {
    struct root_visitor *visitor = context;
    const struct host *host = &visitor->worker->collector->host;
    struct object *object = load_relaxed(&handle->object);
    if (!object || (kind == HANDLE_FINALIZABLE && !registration_is_ready(handle)) ||
        (kind == HANDLE_CONDITIONAL && !host->is_strongly_held(host->self, object)))
        return;
    visitor->visit(visitor, &object, kind == HANDLE_PINNED ? ROOT_PINNED : 0);
}

void roots_gather(struct root_visitor *visitor, size_t task) {
    struct collector *collector = visitor->worker->collector;
    unsigned share_count = collector->collection.team_size;
    if (task < share_count) {
        collector->host.visit_roots(collector->host.self, visitor, (unsigned)task, share_count);
        return;
    }
    unsigned kinds = HANDLES_OF(HANDLE_STRONG) | HANDLES_OF(HANDLE_PINNED) | HANDLES_OF(HANDLE_CONDITIONAL);
    if (load_relaxed(&collector->finalization.ready_count))
        kinds |= HANDLES_OF(HANDLE_FINALIZABLE);
    handles_visit(&collector->handles.shards[task - share_count], kinds, visitor->generation, gather_handle,
                  visitor);
}

/* ---- Updating ---- */

struct update {
    struct root_visitor visitor; /* first, so that one leads to the other */
    const struct collector *collector;
    forwarder *forward;
};

static void update_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    const struct update *update = (const struct update *)visitor;
    const struct space *space = &update->collector->space;
    struct object *value = load_relaxed(slot);
    if ((flags & ROOT_PINNED) || !in_heap(&space->map, value))
        return;
    /* A large object's fate is that of the region where it starts. */
    if (!*fate_at(&space->map, value) && region_area(region_at(space, address_of(value))) != AREA_LARGE)
        return;
    struct object *object = root_object(space, value, flags);
    struct object *now = object ? update->forward(update->collector, object) : NULL;
    if (now && now != object)
        store_relaxed(slot, object_at(address_of(now) + (address_of(value) - address_of(object))));
}

static void update_handle(struct handle *handle, enum handle_kind kind, void *context) {
    const struct update *update = context;
    struct object *object = load_relaxed(&handle->object);
    struct object *now = update->forward(update->collector, object);
    handle_update(&handle->object, object, now);
    if (kind == HANDLE_DEPENDENT) {
        struct object *dependent = load_relaxed(&handle->dependent);
        handle_update(&handle->dependent, dependent,
                      now ? update->forward(update->collector, dependent) : NULL);
    } else if (kind == HANDLE_WEAK_INTERIOR && now && now != object) {
        uintptr_t *interior = load_relaxed(&handle->interior);
        if (interior)
            *interior += address_of(now) - address_of(object);
    }
}

void handles_update(struct collector *collector, unsigned shard, unsigned kinds, forwarder *forward) {
    struct update update = {.collector = collector, .forward = forward};
    handles_visit(&collector->handles.shards[shard], kinds, collector->collection.handle_generation,
                  update_handle, &update);
}

void roots_update(struct worker *worker, enum root_pass pass, unsigned kinds, forwarder *forward,
                  size_t task) {
    struct collector *collector = worker->collector;
    unsigned share_count = collector->collection.team_size;
    struct update update = {
        {pass, collector->collection.handle_generation, update_root, worker}, collector, forward};
    if (task < share_count)
        collector->host.visit_roots(collector->host.self, &update.visitor, (unsigned)task, share_count);
    else
        handles_update(collector, (unsigned)(task - share_count), kinds, forward);
}

static struct object *update_weak_entry(struct object *object, void *context) {
    const struct update *update = context;
    return update->forward(update->collector, object);
}

void weak_table_update(struct collector *collector, forwarder *forward) {
    struct update update = {.collector = collector, .forward = forward};
    if (collector->host.visit_weak_table)
        collector->host.visit_weak_table(collector->host.self, update_weak_entry, &update);
}
