/* The one way to visit what an object refers to.
 *
 * An edge is a slot, or one of the other kinds in custom.h. A visitor is meant to be
 * inlined, so each caller gets a loop of its own. Any thread may enter, for an object that it knows is valid.
 */
#ifndef CORE_HEAP_EDGES_H
#define CORE_HEAP_EDGES_H

#include "core/heap/custom.h"

struct edge {
    struct object **slot;
    struct object **run_end; /* the slots from this one up to there are all edges, for prefetching */
    const void *place;       /* whose card stands for it */
    enum edge_kind kind;
    bool holds_value;             /* and not a pointer */
    struct custom_cursor *cursor; /* if it is weak: the one that found its run */
};

ALWAYS_INLINE struct edge edge_at(struct object **slot) {
    return (struct edge){slot, slot, slot, EDGE_STRONG, false, NULL};
}

ALWAYS_INLINE bool edge_is_weak(struct edge edge) {
    return edge.kind >= EDGE_WEAK;
}

typedef void edge_visitor(void *context, struct edge edge);

/* Whatever the slot holds, which need not be a reference. */
ALWAYS_INLINE struct object *edge_value(const struct space *space, struct edge edge) {
    count_work(WORK_EDGE, 1);
    if (edge.kind == EDGE_TO_OWNER)
        return space->type_owners.find(space->type_owners.host, (struct object *)edge.slot);
    return edge.kind == EDGE_AMBIGUOUS ? NULL : load_acquire(edge.slot);
}

/* NULL unless the slot holds a reference. */
ALWAYS_INLINE struct object *edge_target(const struct space *space, struct edge edge) {
    struct object *target = edge_value(space, edge);
    return decode_slot(&space->map, edge.holds_value, &target) ? target : NULL;
}

/* The host finds a type's owner through a handle, which is updated with the others. */
ALWAYS_INLINE void edge_update(struct edge edge, struct object *value) {
    if (edge.kind != EDGE_TO_OWNER)
        store_release(edge.slot, value);
}

ALWAYS_INLINE void visit_run(struct slot_run run, edge_visitor *visit, void *context) {
    for (struct object **slot = run.from; slot < run.to; slot++)
        visit(context, (struct edge){slot, run.to, slot, EDGE_STRONG, run.holds_values, NULL});
}

/* Steps through the runs of an object's slots that lie in [low, high). */
struct run_cursor {
    const struct object *object;
    struct slot_descriptor descriptor;
    size_t bytes;
    uintptr_t low, high;
    intptr_t index, count;
    uintptr_t step_start; /* repeating descriptors only */
};

ALWAYS_INLINE struct run_cursor runs_within(const struct object *object, const struct type *type,
                                            struct slot_descriptor descriptor, uintptr_t low,
                                            uintptr_t high) {
    struct run_cursor cursor = {.object = object, .descriptor = descriptor, .low = low};
    cursor.bytes = object_bytes_as(object, type);
    cursor.high = high;
    cursor.count = descriptor_series_count(descriptor);
    if (cursor.count < 0) {
        cursor.high = smaller(high, address_of(object) + cursor.bytes - HEADER_BYTES);
        cursor.step_start = address_of(object) + descriptor_first_offset(descriptor);
        if (low > cursor.step_start)
            cursor.step_start = low - (low - cursor.step_start) % type_element_bytes(type);
    }
    return cursor;
}

/* The run may be empty or backwards. Returns false after the last. */
ALWAYS_INLINE bool runs_next(struct run_cursor *cursor, struct slot_run *run) {
    uintptr_t from, to;
    bool holds_values;
    if (cursor->count >= 0) {
        if (cursor->index == cursor->count)
            return false;
        struct slot_run series =
            descriptor_series(cursor->descriptor, cursor->index++, cursor->object, cursor->bytes);
        from = address_of(series.from), to = address_of(series.to), holds_values = series.holds_values;
    } else {
        if (cursor->step_start >= cursor->high)
            return false;
        struct repeating_step step = descriptor_step(cursor->descriptor, cursor->index);
        cursor->index = cursor->index + 1 == -cursor->count ? 0 : cursor->index + 1;
        from = cursor->step_start, to = from + (size_t)step.reference_count * WORD_BYTES;
        uintptr_t flags = step.skipped_bytes & cursor->descriptor.flag_mask;
        holds_values = flags & RUN_HOLDS_VALUES;
        cursor->step_start = to + step.skipped_bytes - flags;
    }
    *run = (struct slot_run){(struct object **)larger(from, cursor->low),
                             (struct object **)smaller(to, cursor->high), holds_values};
    return true;
}

ALWAYS_INLINE void visit_runs(struct run_cursor cursor, edge_visitor *visit, void *context) {
    for (struct slot_run run; runs_next(&cursor, &run);)
        visit_run(run, visit, context);
}

ALWAYS_INLINE void visit_custom_edges(const struct object *object, const struct type *type, uintptr_t from,
                                      uintptr_t to, enum visit_range range, edge_visitor *visit,
                                      void *context) {
    struct custom_cursor cursor;
    for (custom_start(&cursor, object, type, from, to, range); custom_next(&cursor);) {
        const struct edge_run run = cursor.run;
        const size_t stride = cursor.stride;
        const void *place = cursor.place;
        struct object **slot = (struct object **)run.from, **run_end = (struct object **)run.to;
        for (struct object **end = run.kind == EDGE_AMBIGUOUS ? slot + 1 : run_end;
             slot < end && !(run.kind >= EDGE_WEAK && cursor.is_run_taken); slot += stride) {
            bool is_second = run.kind == EDGE_KEY && ((address_of(slot) - cursor.first_key) & WORD_BYTES);
            visit(context,
                  (struct edge){slot, stride == 1 ? run_end : slot, place ? place : (const void *)slot,
                                is_second ? EDGE_DEPENDENT : run.kind,
                                run.values & FIRST_HOLDS_VALUE << is_second, &cursor});
        }
    }
}

ALWAYS_INLINE void visit_edges_as(const struct object *object, const struct type *type, uintptr_t from,
                                  uintptr_t to, enum visit_range range, edge_visitor *visit, void *context) {
    if (unlikely(type->flags & TYPE_IS_COLLECTIBLE) && address_of(object) >= from)
        visit(context, (struct edge){(struct object **)object, NULL, object, EDGE_TO_OWNER, false, NULL});
    if (!(type->flags & TYPE_HAS_REFERENCES))
        return;
    if (likely(descriptor_series_count(plain_descriptor(type))))
        visit_runs(runs_within(object, type, plain_descriptor(type), from, to), visit, context);
    else if (descriptor_series_count(extended_descriptor(type)))
        visit_runs(runs_within(object, type, extended_descriptor(type), from, to), visit, context);
    else
        visit_custom_edges(object, type, from, to, range, visit, context);
}

/* Visits the edges whose places lie in [from, to). */
ALWAYS_INLINE void visit_edges(const struct object *object, const struct type *type, uintptr_t from,
                               uintptr_t to, edge_visitor *visit, void *context) {
    visit_edges_as(object, type, from, to, RANGE_OF_OBJECT, visit, context);
}

/* The same for some cards or pages of one region, in a scan that space_begin_scan has begun. */
ALWAYS_INLINE void visit_edges_in_scan(const struct object *object, const struct type *type, uintptr_t from,
                                       uintptr_t to, edge_visitor *visit, void *context) {
    visit_edges_as(object, type, from, to, RANGE_IN_SCAN, visit, context);
}

ALWAYS_INLINE void visit_series(const struct object *object, size_t bytes, struct slot_descriptor descriptor,
                                edge_visitor *visit, void *context) {
    intptr_t index = 0;
    do
        visit_run(descriptor_series(descriptor, index, object, bytes), visit, context);
    while (unlikely(++index < descriptor_series_count(descriptor)));
}

/* Whether all of a type's edges are slots in series, as those of most are. A loop for the usual format, in
 * which extended descriptors are rare, saves itself the code for those. */
ALWAYS_INLINE bool type_is_simple(const struct type *type, bool is_usual) {
    if ((type->flags & TYPE_NEEDS_SCAN) != TYPE_HAS_REFERENCES)
        return false;
    intptr_t count = descriptor_series_count(plain_descriptor(type));
    return count > 0 || (!is_usual && count == 0 && descriptor_series_count(extended_descriptor(type)) > 0);
}

ALWAYS_INLINE void visit_simple_edges(const struct object *object, const struct type *type, size_t bytes,
                                      bool is_usual, edge_visitor *visit, void *context) {
    if (is_usual || descriptor_series_count(plain_descriptor(type)) > 0)
        visit_series(object, bytes, plain_descriptor(type), visit, context);
    else
        visit_series(object, bytes, extended_descriptor(type), visit, context);
}

ALWAYS_INLINE void visit_all_edges(const struct object *object, const struct type *type, edge_visitor *visit,
                                   void *context) {
    visit_edges(object, type, 0, UINTPTR_MAX, visit, context);
}

#endif
