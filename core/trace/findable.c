/* See findable.h. */
#include "core/trace/findable.h"

#include "core/heap/edges.h"
#include "core/trace/roots.h"
#include "core/trace/weak_slots.h"

#define LEADING_TO_THE_DEAD                                                                                  \
    (HANDLES_OF(HANDLE_LONG_WEAK) | HANDLES_OF(HANDLE_DEPENDENT) | HANDLES_OF(HANDLE_WEAK_INTERIOR) |        \
     HANDLES_OF(HANDLE_CONDITIONAL))

/* The search is part of a pause, so it stops at these. It must leave no marks, so it keeps a list. */
enum { MOST_FOUND_OBJECTS = 512, MOST_FOUND_BYTES = 256 << 10 };

struct search {
    const struct trace *trace;
    struct object *found[MOST_FOUND_OBJECTS];
    size_t count, bytes;
    bool is_too_large;
};

static void add_if_dead(struct search *search, struct object *target) {
    if (search->is_too_large || trace_target_lives(search->trace, target))
        return;
    for (size_t i = 0; i < search->count; i++)
        if (search->found[i] == target)
            return;
    search->found[search->count++] = target;
    search->bytes += object_bytes(target);
    search->is_too_large = search->count == MOST_FOUND_OBJECTS || search->bytes > MOST_FOUND_BYTES;
}

static void add_from_handle(struct handle *handle, enum handle_kind kind, void *context) {
    struct search *search = context;
    const struct address_map *map = &search->trace->scope.space->map;
    add_if_dead(search, handle_target(map, handle, load_relaxed(&handle->object)));
    if (kind == HANDLE_DEPENDENT)
        add_if_dead(search, handle_target(map, handle, load_relaxed(&handle->dependent)));
}

static void add_from_edge(void *context, struct edge edge) {
    struct search *search = context;
    add_if_dead(search, edge_target(search->trace->scope.space, edge));
}

static void start_search(struct search *search, const struct trace *trace) {
    require_leader(trace->scope.team);
    *search = (struct search){.trace = trace};
    handles_visit(trace->scope.handles, (struct handle_filter){LEADING_TO_THE_DEAD, trace->handle_sets},
                  WHOLE_TABLE, add_from_handle, search);
}

bool dead_can_be_found(const struct trace *trace) {
    struct search search;
    start_search(&search, trace);
    return search.count > 0 || weak_slots_are_noted(trace);
}

bool finalizable_dead_can_be_found(const struct trace *trace) {
    struct search search;
    start_search(&search, trace);
    for (size_t i = 0; i < search.count && !search.is_too_large; i++) {
        const struct object *object = search.found[i];
        if ((object->type->flags & TYPE_HAS_FINALIZER) || type_is_custom(object->type))
            return true;
        visit_all_edges(object, object->type, add_from_edge, &search);
    }
    return search.is_too_large;
}
