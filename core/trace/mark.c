/* See mark.h.
 *
 * Two cache misses stand between an edge and the next edges: its mark bit and its object. Each waits in a
 * ring of its own. But objects that refer to each other were often allocated or copied together, and the
 * rings would shuffle them. So from an object that lies near the one that led to it, the marker floods the
 * span around: depth first, in the order of memory, and with one atomic for each word of marks. */
#include "core/trace/mark.h"

#include "core/heap/edges.h"
#include "core/trace/prefetch_ring.h"
#include "core/trace/roots.h"
#include "core/trace/waiters.h"
#include "core/trace/weak_slots.h"

enum { OBJECTS_BETWEEN_SHARING = 64, OBJECTS_PER_STEP = 4096 };

/* The mark bits of a target this close to its slot were used a moment ago. */
enum { NEAR_SHIFT = 14 };

/* Constant through a loop, but for the ring. */
struct marking {
    struct address_map map;
    bool is_shared; /* other threads may set marks, and want work */
    bool only_gen2;
    struct tracer *tracer;
    struct work_stack *stack;
    bool has_waiters;
    struct ring edges;
};

/* Even one marker shares mark words, with threads that allocate in gen2. */
ALWAYS_INLINE struct marking marking_for(struct tracer *tracer, uintptr_t *edge_entries) {
    const struct trace *trace = tracer->trace;
    bool is_cycle = trace->kind == TRACE_IN_BACKGROUND;
    return (struct marking){trace->scope.space->map,
                            .is_shared = is_cycle || team_is_parallel(trace->scope.team),
                            is_cycle,
                            tracer,
                            tracer->stack,
                            trace->waiters != NULL,
                            .edges.entries = edge_entries};
}

ALWAYS_INLINE bool concerns(const struct marking *m, const struct object *object) {
    return !m->only_gen2 || age_at(&m->map, object) == AGE_GEN2;
}

static NEVER_INLINE void overflow(struct tracer *tracer, struct object *object) {
    live_counts_begin(tracer);
    live_count_add(tracer, &tracer->trace->scope.space->map, object,
                   object_bytes_as(object, published_type(object)));
    trace_overflow(tracer->trace, object);
}

ALWAYS_INLINE bool claim(const struct marking *m, const struct object *object) {
    count_prefetched_touch(bitmap_word(m->map.marks, address_of(object)));
    if (!bitmap_claim(m->map.marks, object, m->is_shared))
        return false;
    if (unlikely(m->has_waiters))
        waiters_release(m->tracer, object);
    return true;
}

ALWAYS_INLINE void reach(const struct marking *m, struct object *object, uintptr_t tag) {
    if (claim(m, object) && unlikely(!work_try_push(m->stack, address_of(object) + tag)))
        overflow(m->tracer, object);
}

void mark_shade(struct tracer *tracer, struct object *object) {
    struct marking m = marking_for(tracer, NULL);
    if (concerns(&m, object))
        reach(&m, object, 0);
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
    if (!decode_slot(&m->map, edge.holds_value, &target) || !concerns(m, target))
        return;
    if ((address_of(edge.slot) ^ address_of(target)) >> NEAR_SHIFT == 0) {
        reach(m, target, WORK_NEAR);
        return;
    }
    __builtin_prefetch(bitmap_word(m->map.marks, address_of(target)));
    if (ring_is_full(&m->edges))
        reach(m, object_at(ring_take(&m->edges)), 0);
    ring_put(&m->edges, address_of(target));
}

ALWAYS_INLINE void flush_edges(struct marking *m) {
    while (!ring_is_empty(&m->edges))
        reach(m, object_at(ring_take(&m->edges)), 0);
}

/* A big object is scanned a piece at a time. The item for piece i stands for as many pieces as the lowest bit
 * of i is worth, and the object itself for all. Before a piece is scanned, the rest of its item is halved
 * again and again, and shared. So every worker soon has a part. What does not fit the stack is scanned now.
 */
static NEVER_INLINE void scan_piece(struct tracer *tracer, struct object *object, size_t index) {
    uintptr_t edge_entries[RING_CAPACITY];
    struct marking m = marking_for(tracer, edge_entries);
    size_t count =
        object->type->flags & TYPE_HAS_REFERENCES ? (object_bytes(object) - 1) / PIECE_BYTES + 1 : 1;
    size_t length = index ? index & -index : (size_t)2 << (63 - __builtin_clzll(count));
    while (length > 1 && (index + length / 2 >= count ||
                          work_try_push(m.stack, piece_item(&m.map, object, index + length / 2))))
        length /= 2;
    if (m.is_shared && count > 1)
        work_share(m.stack, 0);
    uintptr_t from = address_of(object) + index * PIECE_BYTES;
    visit_edges(object, object->type, from,
                index + length < count ? from + length * PIECE_BYTES : UINTPTR_MAX, follow, &m);
    flush_edges(&m);
}

/* ---- Floods ---- */

enum { SPAN_BYTES = 128 << 10, SPAN_WORDS = SPAN_BYTES / BLOCK_BYTES, WORDS_PER_TOUCH = SPAN_WORDS / 64 };
enum { FLOOD_CAPACITY = 256, MOST_FLOODED_SLOTS = 32, OBJECTS_BEFORE_PREFETCHING = 3, AHEAD_BYTES = 2048 };

struct flood {
    struct address_map map;
    uintptr_t span;
    uint64_t *fresh, touched; /* the span's marks that are not yet in the bitmap, and where those are */
    uintptr_t *near, *far;    /* the tops of two stacks that grow toward each other: in the span, and not */
};

ALWAYS_INLINE void follow_in_flood(void *flood, struct edge edge) {
    struct flood *f = flood;
    count_work(WORK_EDGE, 1);
    struct object *target = load_acquire(edge.slot);
    if (!decode_slot(&f->map, edge.holds_value, &target))
        return;
    uintptr_t offset = address_of(target) - f->span, word = offset / BLOCK_BYTES;
    const uint64_t *marks = bitmap_word(f->map.marks, address_of(target));
    if (offset >= SPAN_BYTES) {
        __builtin_prefetch(marks);
        *--f->far = address_of(target);
    } else if (!bitmap_word_has(f->fresh[word] | load_relaxed(marks), offset)) {
        f->fresh[word] |= bitmap_bit(offset);
        f->touched |= (uint64_t)1 << word / WORDS_PER_TOUCH;
        *f->near++ = address_of(target);
        __builtin_prefetch(target);
        __builtin_prefetch((char *)target - CACHE_LINE_BYTES);
    }
}

/* A far target is marked only when it is popped: another flood may reach it first, and would have to stop at
 * a mark. Whether it is marked already is hard to predict, so no branch depends on that. */
static NEVER_INLINE void push_unmarked(struct tracer *tracer, const uintptr_t *targets,
                                       const uintptr_t *end) {
    const struct marking m = marking_for(tracer, NULL);
    while (targets < end && unlikely(m.stack->end - m.stack->top < end - targets))
        if (!work_make_room(m.stack))
            mark_shade(tracer, object_at(*targets++));
    work_item *top = m.stack->top;
    for (; targets < end; targets++) {
        count_prefetched_touch(bitmap_word(m.map.marks, *targets));
        *top = *targets + WORK_UNVISITED;
        top += concerns(&m, object_at(*targets)) && !bitmap_test(m.map.marks, object_at(*targets));
    }
    m.stack->top = top;
}

/* Another thread may have marked some of the same objects meanwhile. Both have then scanned them, which does
 * no harm, but only the first may count them: returns their bytes. */
ALWAYS_INLINE size_t publish_marks(struct tracer *tracer, struct flood *f) {
    size_t bytes = 0;
    for (; f->touched; f->touched &= f->touched - 1) {
        size_t first = (size_t)__builtin_ctzll(f->touched) * WORDS_PER_TOUCH;
        for (size_t word = first; word < first + WORDS_PER_TOUCH; f->fresh[word++] = 0) {
            uintptr_t block = f->span + word * BLOCK_BYTES;
            uint64_t bits = f->fresh[word];
            if (!bits)
                continue;
            uint64_t late = bits & or_relaxed(bitmap_word(f->map.marks, block), bits);
            for (bits &= ~late; unlikely(tracer->trace->waiters) && bits; bits &= bits - 1)
                waiters_release(tracer, object_at(bitmap_lowest(block, bits)));
            for (; late; late &= late - 1)
                bytes += object_bytes(object_at(bitmap_lowest(block, late)));
        }
    }
    return bytes;
}

ALWAYS_INLINE bool can_flood(const struct type *type, size_t bytes, bool is_usual) {
    return bytes <= MOST_FLOODED_SLOTS * WORD_BYTES && type_is_simple(type, is_usual);
}

/* From an object that is marked and can be flooded. Returns how many it scanned. Each waits for the slots of
 * the one before, so where those lie in a repeated type is remembered, and not loaded again. */
ALWAYS_INLINE size_t flood_as(struct tracer *tracer, uint64_t *fresh, uintptr_t start, bool is_usual) {
    uintptr_t stacks[FLOOD_CAPACITY], *const end = stacks + FLOOD_CAPACITY, repeated_from = 0,
                                             repeated_to = 0;
    const struct address_map map = map_for_loop(&tracer->trace->scope.space->map, is_usual);
    struct flood f = {map, round_down(start, SPAN_BYTES), fresh, 0, stacks, end};
    const struct type *repeated_type = NULL;
    size_t count = 0, run_count = 0, live_bytes = 0;
    uintptr_t run_start = start, previous = start;
    for (*f.near++ = start; f.near != stacks;) {
        uintptr_t at = *--f.near, *first = f.near;
        const struct type *type = object_at(at)->type;
        size_t bytes = object_bytes_as(object_at(at), type);
        if (unlikely(f.far < f.near + MOST_FLOODED_SLOTS))
            push_unmarked(tracer, f.far, end), f.far = end, repeated_type = NULL;
        if (likely(type == repeated_type)) {
            visit_run((struct slot_run){(void *)(at + repeated_from), (void *)(at + repeated_to), false},
                      follow_in_flood, &f);
        } else if (type->flags & TYPE_NEEDS_SCAN) {
            if (unlikely(!can_flood(type, bytes, is_usual) || f.far < f.near + MOST_FLOODED_SLOTS)) {
                fresh[at % SPAN_BYTES / BLOCK_BYTES] &= ~bitmap_bit(at);
                *--f.far = at;
                continue;
            }
            visit_simple_edges(object_at(at), type, bytes, is_usual, follow_in_flood, &f);
            if (!(type->flags & TYPE_IS_ARRAY) && descriptor_series_count(plain_descriptor(type)) == 1) {
                struct slot_run run = descriptor_series(plain_descriptor(type), 0, NULL, bytes);
                repeated_type = type, repeated_from = address_of(run.from), repeated_to = address_of(run.to);
            }
        }
        /* The last target is taken next. That is the order of memory, unless the first follows the object. */
        if (f.near > first + 1 && *first == at + bytes && f.near[-1] - *first > 2 * CACHE_LINE_BYTES)
            *first = f.near[-1], f.near[-1] = at + bytes;
        count_work(WORK_MARKED_OBJECT, 1);
        count_prefetched_touch(object_at(at));
        live_bytes += bytes;
        count++;
        /* A run of neighbours ends where the objects were allocated in another gap. */
        if (at - previous + AHEAD_BYTES / 2 > AHEAD_BYTES)
            run_start = at, run_count = 0;
        previous = at;
        if (++run_count > OBJECTS_BEFORE_PREFETCHING)
            __builtin_prefetch((void *)(at < run_start ? at - AHEAD_BYTES : at + AHEAD_BYTES));
        else if (run_count == OBJECTS_BEFORE_PREFETCHING)
            for (size_t ahead = CACHE_LINE_BYTES; ahead <= AHEAD_BYTES; ahead += CACHE_LINE_BYTES)
                __builtin_prefetch((void *)(at < run_start ? at - ahead : at + ahead));
    }
    live_count_add(tracer, &f.map, object_at(start), live_bytes - publish_marks(tracer, &f));
    if (f.far != end)
        push_unmarked(tracer, f.far, end);
    return count;
}

/* Beside the program, an object is thus scanned before its mark is seen, and a pass over written pages skips
 * unmarked objects. No store is missed for that. Pages are taken only while the markers are parked, so a
 * store that comes after the scan is left for a pass that begins after the flood has ended. */
static NEVER_INLINE size_t flood(struct tracer *tracer, uint64_t *fresh, uintptr_t start, bool is_usual) {
    return is_usual ? flood_as(tracer, fresh, start, true) : flood_as(tracer, fresh, start, false);
}

/* ---- Draining ---- */

/* Takes an object from the ring, and returns the work done, in units of a small object. One to flood from
 * first goes round again, while its neighbours are fetched. There are no floods if `fresh` is NULL. */
ALWAYS_INLINE size_t scan_next(struct marking *m, struct ring *objects, uint64_t *fresh, bool is_usual) {
    enum { HAS_GONE_ROUND = WORK_UNVISITED }; /* the ring has no other use for it; ring_share clears it */
    work_item item = ring_take(objects);
    struct object *object = object_at(round_down(item, WORD_BYTES));
    const struct type *type = published_type(object);
    size_t bytes = object_bytes_as(object, type);
    bool needs_scan = type->flags & TYPE_NEEDS_SCAN;
    if (needs_scan && (item & WORK_NEAR) && fresh && can_flood(type, bytes, is_usual)) {
        if (item & HAS_GONE_ROUND)
            return flood(m->tracer, fresh, address_of(object), is_usual);
        __builtin_prefetch((char *)object - CACHE_LINE_BYTES);
        __builtin_prefetch((char *)object + CACHE_LINE_BYTES);
        ring_put(objects, item + HAS_GONE_ROUND);
        return 0;
    }
    count_work(WORK_MARKED_OBJECT, 1);
    count_prefetched_touch(object);
    live_count_add(m->tracer, &m->map, object, bytes);
    if (!needs_scan)
        return 1;
    if (likely(bytes <= PIECE_BYTES && type_is_simple(type, is_usual)))
        visit_simple_edges(object, type, bytes, is_usual, follow, m);
    else
        scan_piece(m->tracer, object, 0);
    return bytes > PIECE_BYTES ? PIECE_BYTES / MIN_OBJECT_BYTES : 1 + bytes / CACHE_LINE_BYTES;
}

/* Only a cycle's trace has a limit. Past it, nothing more is popped or flooded, and the rings run empty. */
ALWAYS_INLINE void drain_as(struct tracer *tracer, bool is_shared, bool only_gen2, bool is_usual) {
    uintptr_t edge_entries[RING_CAPACITY], object_entries[RING_CAPACITY];
    uint64_t fresh[SPAN_WORDS] = {0};
    struct marking m = marking_for(tracer, edge_entries);
    m.map = map_for_loop(&m.map, is_usual), m.is_shared = is_shared, m.only_gen2 = only_gen2;
    struct ring objects = {object_entries, 0, 0};
    if (!work_is_empty(m.stack))
        live_counts_begin(tracer);
    for (size_t work = 0, next_sharing = 0;;) {
        while (!ring_is_full(&objects) && !work_is_empty(m.stack) &&
               (!only_gen2 || work < OBJECTS_PER_STEP)) {
            work_item item = work_pop(m.stack);
            if (unlikely(item & WORK_PIECE)) {
                scan_piece(tracer, piece_object(&m.map, item), piece_index(item));
                work += PIECE_BYTES / MIN_OBJECT_BYTES;
                break;
            }
            if (item & WORK_UNVISITED) {
                if (m.stack->top - m.stack->bottom > RING_CAPACITY)
                    __builtin_prefetch(bitmap_word(m.map.marks, m.stack->top[-RING_CAPACITY]));
                work++;
                if (!claim(&m, object_at(item -= WORK_UNVISITED))) {
                    if (is_shared && work >= next_sharing)
                        work_share(m.stack, 0), next_sharing = work + OBJECTS_BETWEEN_SHARING;
                    continue;
                }
            }
            __builtin_prefetch(object_at(item));
            __builtin_prefetch((char *)item + CACHE_LINE_BYTES / 2);
            ring_put(&objects, item);
        }
        if (is_shared && work >= next_sharing) {
            /* Or an edge, and all that lies behind it, would wait in its ring until a long list ends. */
            if (work_is_empty(m.stack) && !ring_is_empty(&objects))
                flush_edges(&m);
            only_gen2 ? work_share(m.stack, 0) : ring_share(&objects, m.stack);
            next_sharing = work + OBJECTS_BETWEEN_SHARING;
        }
        if (likely(!ring_is_empty(&objects)))
            work += scan_next(&m, &objects, !only_gen2 || work < OBJECTS_PER_STEP ? fresh : NULL, is_usual);
        else if (!ring_is_empty(&m.edges))
            flush_edges(&m);
        else if (only_gen2 || work_is_empty(m.stack))
            return;
    }
}

/* A function for each kind of trace keeps the others from taking its registers. */
#define DRAIN(name, is_shared, only_gen2)                                                                    \
    static NEVER_INLINE void name(struct tracer *tracer) {                                                   \
        has_usual_format(&tracer->trace->scope.space->map) ? drain_as(tracer, is_shared, only_gen2, true)    \
                                                           : drain_as(tracer, is_shared, only_gen2, false);  \
    }
DRAIN(drain_alone, false, false)
DRAIN(drain_in_team, true, false)
DRAIN(drain_in_background, true, true)

void mark_step(struct tracer *tracer) {
    DCHECK(tracer->trace->kind == TRACE_IN_BACKGROUND && space_is_being_marked(tracer->trace->scope.space));
    drain_in_background(tracer);
}

static void drain(struct tracer *tracer) {
    const struct trace *trace = tracer->trace;
    while (!work_is_empty(tracer->stack) && !trace_is_out_of_time(trace))
        (trace->kind == TRACE_IN_BACKGROUND    ? mark_step
         : team_is_parallel(trace->scope.team) ? drain_in_team
                                               : drain_alone)(tracer);
}

void mark_revisit(struct tracer *tracer, uintptr_t from, uintptr_t to) {
    const struct space *space = tracer->trace->scope.space;
    uintptr_t edge_entries[RING_CAPACITY];
    struct marking m = marking_for(tracer, edge_entries);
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

const struct trace_method marking_method = {survivor, keep, drain, rescan, .moves = false};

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
        tracer->pinned_objects++;
        count_work(WORK_PIN, 1);
    }
    mark_shade(tracer, object);
}

void mark_roots(struct tracer *tracer, void *unused) {
    (void)unused;
    for_each_claimed(task, worker_of(tracer), tracer->trace->root_task_count)
        roots_gather(tracer, visit_root, task);
}
