/* The one way to visit what an object refers to.
 *
 * An edge is a reference slot, or the link from an instance of a collectible type to that type's owner. The
 * second has no slot: the object's own address stands for it, in the card table too. A visitor is meant to be
 * inlined, so each caller gets a loop of its own. Any thread may enter, for an object that it knows is valid.
 */
#ifndef CORE_HEAP_EDGES_H
#define CORE_HEAP_EDGES_H

#include "core/heap/space.h"

struct edge {
    struct object **slot;
    struct object **run_end; /* the slots from this one up to there are all edges, for prefetching */
    bool leads_to_owner;
};

typedef void edge_visitor(void *context, struct edge edge);

/* Whatever the slot holds, which need not be a reference. */
ALWAYS_INLINE struct object *edge_value(const struct space *space, struct edge edge) {
    if (edge.leads_to_owner)
        return space->type_owners.find(space->type_owners.host, (struct object *)edge.slot);
    return load_acquire(edge.slot);
}

/* The host finds a type's owner through a handle, which is updated with the others. */
ALWAYS_INLINE void edge_update(struct edge edge, struct object *target) {
    if (!edge.leads_to_owner)
        store_release(edge.slot, target);
}

ALWAYS_INLINE void visit_run(struct slot_run run, edge_visitor *visit, void *context) {
    for (struct object **slot = run.from; slot < run.to; slot++)
        visit(context, (struct edge){slot, run.to, false});
}

/* Steps through the runs of an object's slots that lie in [low, high). */
struct run_cursor {
    const struct object *object;
    const struct type *type;
    size_t bytes;
    uintptr_t low, high;
    intptr_t index, count;
    uintptr_t step_start; /* repeating descriptors only */
};

ALWAYS_INLINE struct run_cursor runs_within(const struct object *object, const struct type *type,
                                            uintptr_t low, uintptr_t high) {
    struct run_cursor cursor = {.object = object, .type = type, .low = low};
    cursor.bytes = object_bytes_as(object, type);
    cursor.high = smaller(high, address_of(object) + cursor.bytes - HEADER_BYTES);
    cursor.count = descriptor_series_count(type);
    if (cursor.count < 0) {
        cursor.step_start = address_of(object) + descriptor_first_offset(type);
        if (low > cursor.step_start)
            cursor.step_start = low - (low - cursor.step_start) % type_element_bytes(type);
    }
    return cursor;
}

/* The run may be empty or backwards. Returns false after the last. */
ALWAYS_INLINE bool runs_next(struct run_cursor *cursor, struct slot_run *run) {
    uintptr_t from, to;
    if (cursor->count >= 0) {
        if (cursor->index == cursor->count)
            return false;
        struct slot_run series =
            descriptor_series(cursor->type, cursor->index++, cursor->object, cursor->bytes);
        from = address_of(series.from), to = address_of(series.to);
    } else {
        if (cursor->step_start >= cursor->high)
            return false;
        struct repeating_step step = descriptor_step(cursor->type, cursor->index);
        cursor->index = cursor->index + 1 == -cursor->count ? 0 : cursor->index + 1;
        from = cursor->step_start, to = from + (size_t)step.reference_count * WORD_BYTES;
        cursor->step_start = to + step.skipped_bytes;
    }
    *run = (struct slot_run){(struct object **)larger(from, cursor->low),
                             (struct object **)smaller(to, cursor->high)};
    return true;
}

/* Visits the edges that lie in [from, to). */
ALWAYS_INLINE void visit_edges(const struct object *object, const struct type *type, uintptr_t from,
                               uintptr_t to, edge_visitor *visit, void *context) {
    if (unlikely(type->flags & TYPE_IS_COLLECTIBLE) && address_of(object) >= from)
        visit(context, (struct edge){(struct object **)object, NULL, true});
    if (!(type->flags & TYPE_HAS_REFERENCES))
        return;
    struct run_cursor cursor = runs_within(object, type, from, to);
    for (struct slot_run run; runs_next(&cursor, &run);)
        visit_run(run, visit, context);
}

ALWAYS_INLINE void visit_all_edges(const struct object *object, const struct type *type, edge_visitor *visit,
                                   void *context) {
    if (likely(type_is_plain(type)))
        visit_run(descriptor_series(type, 0, object, type->base_bytes), visit, context);
    else
        visit_edges(object, type, 0, UINTPTR_MAX, visit, context);
}

#endif
