/* See mark.h.
 *
 * Two cache misses stand between an edge and the next edges: its mark bit and its object. Each waits in a
 * ring of its own. The loop is compiled three times, once for each mode. */
#include "core/collect/mark.h"

#include "core/collect/ephemerons.h"
#include "core/collect/prefetch_ring.h"
#include "core/collect/remembered.h"
#include "core/collect/roots.h"
#include "core/heap/cards.h"
#include "core/heap/lookup.h"

enum { OBJECTS_BETWEEN_SHARING = 64 };

/* The mark bits of a target this close to its slot were used a moment ago. */
enum { NEAR_SHIFT = 14 };

/* In the background, allocation of pinned objects shares mark words with the marker. */
enum mode { ALONE, IN_TEAM, IN_BACKGROUND };

struct marking {
    struct geometry map;
    struct worker *worker;
    enum mode mode;
    struct ephemeron_index *awaited;
    struct ring edges;
};

static enum mode mode_of(const struct worker *worker) {
    if (worker == worker->collector->marker)
        return IN_BACKGROUND;
    return team_is_parallel(worker->collector) ? IN_TEAM : ALONE;
}

ALWAYS_INLINE struct marking marking_for(struct worker *worker, enum mode mode, uintptr_t *edge_entries) {
    const struct collector *collector = worker->collector;
    /* The index of a young collection does not concern the marker. */
    bool is_awaited = collector->collection.tracer == &marking_tracer;
    return (struct marking){collector->space.map,
                            worker,
                            mode,
                            is_awaited ? collector->collection.awaited : NULL,
                            {edge_entries, 0, 0}};
}

/* A rescan cannot be cut into steps, so outside its own pauses the marker has the pages revisited instead. */
static NEVER_INLINE void overflow(struct worker *worker, struct object *object) {
    struct collector *collector = worker->collector;
    size_t bytes = object_bytes(object);
    worker->has_tally = true;
    tally_add(worker, &collector->space.map, object, bytes);
    if (collector->collection.tracer == &marking_tracer)
        trace_overflow(collector, TRACE_OLD, object);
    else if (object->type->flags & TYPE_NEEDS_SCAN)
        for (uintptr_t page = round_down(address_of(object), WATCH_PAGE_BYTES);
             page < address_of(object) + bytes; page += WATCH_PAGE_BYTES)
            watch_set(&collector->space, (void *)page);
}

ALWAYS_INLINE void reach(const struct marking *m, struct object *object) {
    if (!bitmap_claim(m->map.marks, object, m->mode != ALONE))
        return;
    if (unlikely(m->awaited))
        ephemerons_note_reached(m->awaited, object);
    if (unlikely(!work_try_push(&m->worker->stack, address_of(object))))
        overflow(m->worker, object);
}

ALWAYS_INLINE void follow(struct marking *m, const void *slot, struct object *target) {
    if (!is_reference(&m->map, target))
        return;
    if (m->mode == IN_BACKGROUND) {
        if (age_at(&m->map, target) != AGE_GEN2)
            return;
        remembered_note(&m->worker->collector->space, slot, target);
    }
    if ((address_of(slot) ^ address_of(target)) >> NEAR_SHIFT) {
        __builtin_prefetch(bitmap_word(m->map.marks, address_of(target)));
        bool is_full = ring_is_full(&m->edges);
        struct object *due = is_full ? object_at(ring_take(&m->edges)) : NULL;
        ring_put(&m->edges, address_of(target));
        if (!is_full)
            return;
        target = due;
    }
    reach(m, target);
}

ALWAYS_INLINE void follow_run(struct marking *m, struct slot_run run) {
    for (; run.from < run.to; run.from++)
        follow(m, run.from, load_acquire(run.from));
}

ALWAYS_INLINE void flush_edges(struct marking *m) {
    while (!ring_is_empty(&m->edges))
        reach(m, object_at(ring_take(&m->edges)));
}

ALWAYS_INLINE void scan_range_as(struct worker *worker, enum mode mode, struct object *object,
                                 const struct type *type, uintptr_t from, uintptr_t to) {
    uintptr_t edge_entries[RING_CAPACITY];
    struct marking m = marking_for(worker, mode, edge_entries);
    const struct host *host = &worker->collector->host;
    if ((type->flags & TYPE_IS_COLLECTIBLE) && address_of(object) >= from)
        follow(&m, object, host->type_owner(host->self, object));
    for_each_slot(slot, slots_within(object, type, from, to)) follow(&m, slot, load_acquire(slot));
    flush_edges(&m);
}

static NEVER_INLINE void scan_range(struct worker *worker, struct object *object, const struct type *type,
                                    uintptr_t from, uintptr_t to) {
    enum mode mode = mode_of(worker);
    if (mode == IN_BACKGROUND)
        scan_range_as(worker, IN_BACKGROUND, object, type, from, to);
    else
        scan_range_as(worker, mode == ALONE ? ALONE : IN_TEAM, object, type, from, to);
}

/* The rest of a big object goes under this piece's targets, where it is the first to be shared. */
static NEVER_INLINE void scan_piece(struct worker *worker, struct object *object, size_t index) {
    uintptr_t from = address_of(object) + index * PIECE_BYTES, to = from + PIECE_BYTES;
    if ((object->type->flags & TYPE_HAS_REFERENCES) && to < address_of(object) + object_bytes(object) &&
        !work_try_push(&worker->stack, piece_item(&worker->collector->space.map, object, index + 1)))
        to = UINTPTR_MAX;
    scan_range(worker, object, object->type, from, to);
    if (mode_of(worker) == IN_TEAM)
        work_share(&worker->stack);
}

/* Returns the work done, in units of a small object. */
ALWAYS_INLINE size_t scan(struct marking *m, struct object *object) {
    const struct type *type = object->type;
    size_t bytes = type->base_bytes;
    if (likely(type_is_plain(type) && bytes <= PIECE_BYTES)) {
        struct slot_run run = map_series(type, 0, object, bytes);
        tally_add(m->worker, &m->map, object, bytes);
        follow_run(m, run);
        return 1 + bytes / CACHE_LINE_BYTES;
    }
    bytes = object_bytes_as(object, type);
    tally_add(m->worker, &m->map, object, bytes);
    if (!(type->flags & TYPE_NEEDS_SCAN))
        return 1;
    if (unlikely((type->flags & TYPE_IS_COLLECTIBLE) || bytes > PIECE_BYTES || map_series_count(type) < 0)) {
        scan_piece(m->worker, object, 0);
        return smaller(bytes, PIECE_BYTES) / MIN_OBJECT_BYTES;
    }
    for (intptr_t i = 0, count = map_series_count(type); i < count; i++)
        follow_run(m, map_series(type, i, object, bytes));
    return 1 + bytes / CACHE_LINE_BYTES;
}

/* Only the marker has a limit. Past it, nothing more is popped, and the rings run empty. */
ALWAYS_INLINE void drain_as(struct worker *worker, enum mode mode, size_t work_limit) {
    uintptr_t edge_entries[RING_CAPACITY], object_entries[RING_CAPACITY];
    struct marking m = marking_for(worker, mode, edge_entries);
    struct ring objects = {object_entries, 0, 0};
    struct work_stack *stack = &worker->stack;
    worker->has_tally |= !work_is_empty(stack);
    for (size_t work = 0;;) {
        while (!ring_is_full(&objects) && !work_is_empty(stack) &&
               (mode != IN_BACKGROUND || work < work_limit)) {
            work_item item = work_pop(stack);
            if (unlikely(item & WORK_PIECE)) {
                scan_piece(worker, piece_object(&m.map, item), piece_index(item));
                work += PIECE_BYTES / MIN_OBJECT_BYTES;
                continue;
            }
            __builtin_prefetch(object_at(item));
            __builtin_prefetch((char *)item + CACHE_LINE_BYTES / 2);
            ring_put(&objects, item);
        }
        if (unlikely(ring_is_empty(&objects))) {
            if (ring_is_empty(&m.edges))
                return;
            flush_edges(&m);
            continue;
        }
        if (mode == IN_TEAM && objects.taken % OBJECTS_BETWEEN_SHARING == 0)
            work_share(stack);
        work += scan(&m, object_at(ring_take(&objects)));
    }
}

static NEVER_INLINE void drain_alone(struct worker *worker) {
    drain_as(worker, ALONE, 0);
}

static NEVER_INLINE void drain_in_team(struct worker *worker) {
    drain_as(worker, IN_TEAM, 0);
}

bool mark_step(struct worker *marker, size_t object_count) {
    drain_as(marker, IN_BACKGROUND, object_count);
    return !work_is_empty(&marker->stack);
}

static void drain(struct worker *worker) {
    enum mode mode = mode_of(worker);
    if (mode == IN_BACKGROUND)
        mark_step(worker, SIZE_MAX);
    else
        (mode == ALONE ? drain_alone : drain_in_team)(worker);
}

void mark_shade(struct worker *worker, struct object *object) {
    struct marking m = marking_for(worker, mode_of(worker), NULL);
    if (m.mode != IN_BACKGROUND || age_at(&m.map, object) == AGE_GEN2)
        reach(&m, object);
}

void mark_revisit(struct worker *worker, uintptr_t from, uintptr_t to) {
    const struct space *space = &worker->collector->space;
    struct object_walk walk = {0};
    for (walk_range(&walk, space, space->map.marks, from, to); walk_next(&walk);)
        if (walk.type->flags & TYPE_NEEDS_SCAN)
            scan_range(worker, walk.object, walk.type, from, to);
}

/* An object that starts here is scanned whole, wherever it ends. */
static void rescan(struct worker *worker, struct region *region) {
    const struct space *space = &worker->collector->space;
    uintptr_t start = region_start(space, region);
    struct object_walk walk = {0};
    for (walk_range(&walk, space, space->map.marks, start, start + REGION_BYTES); walk_next(&walk);) {
        if (address_of(walk.object) >= start && (walk.type->flags & TYPE_NEEDS_SCAN)) {
            scan_piece(worker, walk.object, 0);
            drain(worker);
        }
    }
}

static struct object *keep(struct worker *worker, struct object *object) {
    if (is_reference(&worker->collector->space.map, object))
        mark_shade(worker, object);
    return object;
}

static struct object *survivor(const struct collector *collector, struct object *object) {
    const struct geometry *map = &collector->space.map;
    if (!is_reference(map, object) || (collector->marker && age_at(map, object) != AGE_GEN2))
        return object;
    return bitmap_test(map->marks, object) ? object : NULL;
}

const struct tracer marking_tracer = {TRACE_OLD, survivor, keep, drain, rescan};

/* ---- Roots ---- */

static void visit_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    struct collector *collector = visitor->worker->collector;
    struct object *object = root_object(&collector->space, *slot, flags);
    if (!object)
        return;
    if ((flags & ROOT_PINNED) && !collector->marker && bitmap_claim(collector->space.plan, object, true)) {
        store_relaxed(&region_at(&collector->space, address_of(object))->has_pins, true);
        add_relaxed(&collector->collection.record->pinned_objects, 1);
    }
    mark_shade(visitor->worker, object);
}

void mark_roots(struct worker *worker) {
    struct collector *collector = worker->collector;
    struct root_visitor visitor = {ROOTS_GATHER, GEN2, visit_root, worker};
    for_each_claimed(task, collector, collector->collection.root_task_count) roots_gather(&visitor, task);
}
