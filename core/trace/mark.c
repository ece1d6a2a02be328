/* See mark.h.
 *
 * Two cache misses stand between an edge and the next edges: its mark bit and its object. Each waits in a
 * ring of its own. The loop is compiled once for each combination of `struct mode` that occurs. */
#include "core/trace/mark.h"

#include "core/heap/edges.h"
#include "core/trace/ephemerons.h"
#include "core/trace/prefetch_ring.h"
#include "core/trace/roots.h"
#include "core/trace/weak_slots.h"

enum { OBJECTS_BETWEEN_SHARING = 64, OBJECTS_PER_STEP = 4096 };

/* The mark bits of a target this close to its slot were used a moment ago. */
enum { NEAR_SHIFT = 14 };

struct mode {
    bool is_shared; /* other threads may set marks, and want work */
    bool only_gen2;
};

static const struct mode alone = {false, false}, in_team = {true, false};
/* Even one marker shares mark words, with threads that allocate pinned objects. */
static const struct mode in_background = {true, true};

/* Constant through a loop, but for the ring. */
struct marking {
    struct address_map map;
    struct mode mode;
    struct tracer *tracer;
    struct work_stack *stack;
    struct ephemeron_index *waiting_keys;
    struct ring edges;
};

ALWAYS_INLINE struct mode mode_of(const struct trace *trace) {
    if (trace->kind == TRACE_IN_BACKGROUND)
        return in_background;
    return team_is_parallel(trace->scope.team) ? in_team : alone;
}

ALWAYS_INLINE struct marking marking_for(struct tracer *tracer, struct mode mode, uintptr_t *edge_entries) {
    const struct trace *trace = tracer->trace;
    return (struct marking){trace->scope.space->map, mode, tracer, tracer->stack, trace->waiting_keys,
                            {edge_entries, 0, 0}};
}

static NEVER_INLINE void overflow(struct tracer *tracer, struct object *object) {
    tracer->has_live_counts = true;
    live_count_add(tracer, &tracer->trace->scope.space->map, object, object_bytes(object));
    trace_overflow(tracer->trace, object);
}

ALWAYS_INLINE void reach(const struct marking *m, struct object *object) {
    count_prefetched_touch(bitmap_word(m->map.marks, address_of(object)));
    if (!bitmap_claim(m->map.marks, object, m->mode.is_shared))
        return;
    if (unlikely(m->waiting_keys))
        ephemerons_note_reached(m->waiting_keys, object);
    if (unlikely(!work_try_push(m->stack, address_of(object))))
        overflow(m->tracer, object);
}

static void visit_root(struct root_visitor *visitor, struct object **slot, unsigned flags);

static NEVER_INLINE void follow_ambiguous_words(struct tracer *tracer, uintptr_t from, uintptr_t to) {
    visit_ambiguous_words(&(struct root_visitor){ROOTS_GATHER, GEN2, visit_root, tracer},
                          &tracer->trace->scope.space->map, from, to);
}

ALWAYS_INLINE void follow(void *marking, struct edge edge) {
    struct marking *m = marking;
    if (edge.kind == EDGE_AMBIGUOUS) {
        follow_ambiguous_words(m->tracer, address_of(edge.slot), address_of(edge.run_end));
        return;
    }
    if (edge_is_weak(edge)) {
        weak_slots_note(m->tracer, edge);
        return;
    }
    struct object *target = edge_value(m->tracer->trace->scope.space, edge);
    if (!decode_slot(&m->map, edge.holds_value, &target) ||
        (m->mode.only_gen2 && age_at(&m->map, target) != AGE_GEN2))
        return;
    if ((address_of(edge.slot) ^ address_of(target)) >> NEAR_SHIFT) {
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

ALWAYS_INLINE void flush_edges(struct marking *m) {
    while (!ring_is_empty(&m->edges))
        reach(m, object_at(ring_take(&m->edges)));
}

ALWAYS_INLINE void scan_range_as(struct tracer *tracer, struct mode mode, struct object *object,
                                 uintptr_t from, uintptr_t to) {
    uintptr_t edge_entries[RING_CAPACITY];
    struct marking m = marking_for(tracer, mode, edge_entries);
    visit_edges(object, object->type, from, to, follow, &m);
    flush_edges(&m);
}

static NEVER_INLINE void scan_range(struct tracer *tracer, struct object *object, uintptr_t from,
                                    uintptr_t to) {
    if (tracer->trace->kind == TRACE_IN_BACKGROUND)
        scan_range_as(tracer, in_background, object, from, to);
    else
        scan_range_as(tracer, mode_of(tracer->trace), object, from, to);
}

/* A big object is scanned a piece at a time. The item for the rest of it is pushed before this piece's
 * targets, so it lies below them on the stack. Sharing takes from the bottom, and so gives another thread the
 * rest of the object, which is the most work. If the item does not fit, the whole rest is scanned now. */
static NEVER_INLINE void scan_piece(struct tracer *tracer, struct object *object, size_t index) {
    uintptr_t from = address_of(object) + index * PIECE_BYTES, to = from + PIECE_BYTES;
    if ((object->type->flags & TYPE_HAS_REFERENCES) && to < address_of(object) + object_bytes(object) &&
        !work_try_push(tracer->stack, piece_item(&tracer->trace->scope.space->map, object, index + 1)))
        to = UINTPTR_MAX;
    scan_range(tracer, object, from, to);
    if (mode_of(tracer->trace).is_shared)
        work_share(tracer->stack);
}

/* Returns the work done, in units of a small object. */
ALWAYS_INLINE size_t scan(struct marking *m, struct object *object, bool is_usual) {
    count_work(WORK_MARKED_OBJECT, 1);
    count_prefetched_touch(object);
    const struct type *type = object->type;
    size_t bytes = object_bytes_as(object, type);
    bool needs_scan = type->flags & TYPE_NEEDS_SCAN;
    live_count_add(m->tracer, &m->map, object, bytes);
    if (!needs_scan)
        return 1;
    if (unlikely(bytes > PIECE_BYTES)) {
        scan_piece(m->tracer, object, 0);
        return PIECE_BYTES / MIN_OBJECT_BYTES;
    }
    if (likely(type_is_simple(type, is_usual)))
        visit_simple_edges(object, type, bytes, is_usual, follow, m);
    else
        scan_range(m->tracer, object, 0, UINTPTR_MAX);
    return 1 + bytes / CACHE_LINE_BYTES;
}

/* Only a cycle's trace has a limit. Past it, nothing more is popped, and the rings run empty. */
ALWAYS_INLINE void drain_as(struct tracer *tracer, struct mode mode, bool is_usual) {
    uintptr_t edge_entries[RING_CAPACITY], object_entries[RING_CAPACITY];
    struct marking m = marking_for(tracer, mode, edge_entries);
    m.map = map_for_loop(&m.map, is_usual);
    struct ring objects = {object_entries, 0, 0};
    tracer->has_live_counts |= !work_is_empty(m.stack);
    for (size_t work = 0;;) {
        while (!ring_is_full(&objects) && !work_is_empty(m.stack) &&
               (!mode.only_gen2 || work < OBJECTS_PER_STEP)) {
            work_item item = work_pop(m.stack);
            if (unlikely(item & WORK_PIECE)) {
                scan_piece(tracer, piece_object(&m.map, item), piece_index(item));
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
        if (mode.is_shared && objects.taken % OBJECTS_BETWEEN_SHARING == 0)
            work_share(m.stack);
        work += scan(&m, object_at(ring_take(&objects)), is_usual);
    }
}

/* Each loop is a function of its own, so that the others take none of its registers. */
#define DRAIN(name, mode)                                                                                    \
    static NEVER_INLINE void name##_usual(struct tracer *tracer) {                                           \
        drain_as(tracer, mode, true);                                                                        \
    }                                                                                                        \
    static NEVER_INLINE void name##_unusual(struct tracer *tracer) {                                         \
        drain_as(tracer, mode, false);                                                                       \
    }                                                                                                        \
    static void name(struct tracer *tracer) {                                                                \
        (has_usual_format(&tracer->trace->scope.space->map) ? name##_usual : name##_unusual)(tracer);        \
    }
DRAIN(drain_alone, alone)
DRAIN(drain_in_team, in_team)
DRAIN(drain_in_background, in_background)

void mark_step(struct tracer *tracer) {
    DCHECK(tracer->trace->kind == TRACE_IN_BACKGROUND && space_is_being_marked(tracer->trace->scope.space));
    drain_in_background(tracer);
}

static void drain(struct tracer *tracer) {
    if (tracer->trace->kind == TRACE_IN_PAUSE) {
        (team_is_parallel(tracer->trace->scope.team) ? drain_in_team : drain_alone)(tracer);
        return;
    }
    while (!work_is_empty(tracer->stack) && !trace_is_out_of_time(tracer->trace))
        mark_step(tracer);
}

void mark_shade(struct tracer *tracer, struct object *object) {
    struct marking m = marking_for(tracer, mode_of(tracer->trace), NULL);
    if (!m.mode.only_gen2 || age_at(&m.map, object) == AGE_GEN2)
        reach(&m, object);
}

void mark_revisit(struct tracer *tracer, uintptr_t from, uintptr_t to) {
    const struct space *space = tracer->trace->scope.space;
    uintptr_t edge_entries[RING_CAPACITY];
    struct marking m = marking_for(tracer, in_background, edge_entries);
    struct object_walk walk = {0};
    /* A mark need not be an object's: all of the room that a thread is filling in gen2 is marked. */
    for (walk_range(&walk, space, m.map.starts, from, to); walk_next_prefetching(&walk);)
        if (bitmap_test(m.map.marks, walk.object))
            visit_edges_in_scan(walk.object, walk.type, from, to, follow, &m);
    flush_edges(&m);
}

/* An object that starts here is scanned whole, wherever it ends. */
static void rescan(struct tracer *tracer, struct region *region) {
    const struct space *space = tracer->trace->scope.space;
    uintptr_t start = region_start(space, region);
    struct object_walk walk = {0};
    for (walk_range(&walk, space, space->map.marks, start, start + REGION_BYTES); walk_next(&walk);) {
        if (address_of(walk.object) >= start && (walk.type->flags & TYPE_NEEDS_SCAN)) {
            scan_piece(tracer, walk.object, 0);
            drain(tracer);
        }
    }
}

static struct object *keep(struct tracer *tracer, struct object *object) {
    if (is_reference(&tracer->trace->scope.space->map, object))
        mark_shade(tracer, object);
    return object;
}

static struct object *survivor(const struct trace *trace, struct object *object) {
    const struct address_map *map = &trace->scope.space->map;
    if (!is_reference(map, object) || (trace->kind == TRACE_IN_BACKGROUND && age_at(map, object) != AGE_GEN2))
        return object;
    return bitmap_test(map->marks, object) ? object : NULL;
}

const struct trace_method marking_method = {survivor, keep, drain, rescan};

/* ---- Roots ---- */

static void visit_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    struct tracer *tracer = visitor->context;
    struct trace *trace = tracer->trace;
    struct space *space = trace->scope.space;
    /* Beside the program, the young generations cannot be searched. */
    if (trace->kind == TRACE_IN_BACKGROUND && in_space(&space->map, *slot) &&
        age_at(&space->map, *slot) != AGE_GEN2)
        return;
    struct object *object = root_object(space, *slot, flags);
    if (!object)
        return;
    if ((flags & ROOT_PINNED) && trace->kind == TRACE_IN_PAUSE &&
        bitmap_claim(pins_of(space), object, true)) {
        region_add_pin(region_at(space, address_of(object)), object);
        add_relaxed(&trace->pinned_objects, 1);
        count_work(WORK_PIN, 1);
    }
    mark_shade(tracer, object);
}

void mark_roots(struct tracer *tracer, void *unused) {
    (void)unused;
    for_each_claimed(task, tracer->trace->scope.team, tracer->trace->root_task_count)
        roots_gather(tracer, visit_root, task);
}
