/* See evacuate.h.
 *
 * Workers race to copy an object: each copies first, and the one whose forwarding pointer lands keeps its
 * copy. A copy may be scanned twice, since a card or a rescan can find it too; both scans store the same
 * values. Copying is stopped only between phases, so nobody copies an object that another leaves in place.
 *
 * The loops are compiled for one worker and for several, and the hottest also for the commonest cases. */
#include "core/trace/evacuate.h"

#include "core/heap/cards.h"
#include "core/heap/edges.h"
#include "core/heap/lookup.h"

#include "core/trace/copy_buffers.h"
#include "core/trace/mark.h"
#include "core/trace/prefetch_ring.h"
#include "core/trace/remembered.h"
#include "core/trace/waiters.h"
#include "core/trace/weak_slots.h"

#include <string.h>

enum { OBJECTS_BETWEEN_SHARING = 64, OBJECTS_BETWEEN_CLOCK_READINGS = 1024, CARD_RUNS_AHEAD = 4 };

/* Survivors tend to lie in the order in which they are reached, or in its reverse. */
enum { NEIGHBOUR_BYTES = 512 };

/* Constant through a loop. */
struct evacuation {
    struct address_map map;
    struct tracer *tracer;
    struct work_stack *stack;
    work_item **top; /* the stack's, or a copy of it that a loop keeps in a register */
    struct copy_buffer *buffers;
    unsigned arena_shift;
    uint32_t immovable_flag;
    bool shared;
    bool observed; /* by the ephemeron index or a cycle */
};

ALWAYS_INLINE struct space *space_of_tracer(const struct tracer *tracer) {
    return tracer->trace->scope.space;
}

ALWAYS_INLINE bool is_shared(const struct tracer *tracer) {
    return team_is_parallel(tracer->trace->scope.team);
}

ALWAYS_INLINE struct evacuation evacuation_for(struct tracer *tracer, bool shared) {
    const struct trace *trace = tracer->trace;
    const struct space *space = trace->scope.space;
    bool observed = trace->waiters || trace->cycle_marking || trace->logs_references;
    return (struct evacuation){space->map,
                               tracer,
                               tracer->stack,
                               &tracer->stack->top,
                               tracer->buffers,
                               space->arena_shift,
                               load_relaxed(&space->immovable_flag),
                               shared,
                               observed};
}

/* ---- Reaching an object ---- */

static NEVER_INLINE void overflow(struct tracer *tracer, struct object *object) {
    const struct space *space = space_of_tracer(tracer);
    if (*fate_at(&space->map, object))
        add_relaxed(&region_at(space, address_of(object))->traced_bytes, (uint32_t)object_bytes(object));
    trace_overflow(tracer->trace, object);
}

static NEVER_INLINE void push_or_overflow(struct tracer *tracer, struct object *object) {
    if (!work_try_push(tracer->stack, address_of(object)))
        overflow(tracer, object);
}

ALWAYS_INLINE void push(const struct evacuation *e, struct object *object) {
    if (likely(*e->top != e->stack->end)) {
        *(*e->top)++ = address_of(object);
    } else {
        e->stack->top = *e->top;
        push_or_overflow(e->tracer, object);
        *e->top = e->stack->top;
    }
}

/* What enters gen2 while a cycle marks is born marked, and shows the cycle its references when it is scanned.
 * The mark is set before anybody can learn the copy's address: another worker would otherwise take the copy
 * for an old object, shade it, and have its bytes counted twice. */
static NEVER_INLINE void set_birth_mark(const struct tracer *tracer, const struct object *copy,
                                        bool is_marked) {
    const struct address_map *map = &space_of_tracer(tracer)->map;
    if (!tracer->trace->cycle_marking || age_at(map, copy) != AGE_GEN2)
        return;
    if (is_marked)
        bitmap_claim(map->marks, copy, is_shared(tracer));
    else
        and_relaxed(bitmap_word(map->marks, address_of(copy)), ~bitmap_bit(address_of(copy)));
}

ALWAYS_INLINE void observe_survivor(const struct evacuation *e, const struct object *original) {
    if (unlikely(e->observed) && e->tracer->trace->waiters) {
        e->stack->top = *e->top;
        waiters_release(e->tracer, original);
        *e->top = e->stack->top;
    }
}

/* The markers are parked, so each worker has the cycle's tracer with its own index to itself. */
static NEVER_INLINE void observe_old_target(const struct tracer *tracer, const void *slot,
                                            struct object *target) {
    const struct trace *trace = tracer->trace;
    struct space *space = trace->scope.space;
    count_touch(bitmap_word(space->map.marks, address_of(target)));
    if (trace->cycle_marking && !bitmap_test(space->map.marks, target))
        mark_shade(&trace->cycle_marking->tracers[tracer->index], target);
    if (trace->logs_references && is_tracked(space, target) && age_at(&space->map, slot) == AGE_GEN2)
        remembered_note(space, slot, target);
}

/* Without a header, the type word is copied in its place; other workers may be changing that. Overlapping
 * moves avoid a loop for most objects. */
ALWAYS_INLINE void copy_contents(struct object *copy, const struct object *object, size_t bytes,
                                 size_t header_bytes) {
    char *to = (char *)copy + WORD_BYTES;
    const char *from = (const char *)object + WORD_BYTES;
    size_t body_bytes = bytes - header_bytes - WORD_BYTES;
    *(uintptr_t *)(address_of(copy) - header_bytes) =
        load_relaxed((const uintptr_t *)(address_of(object) - header_bytes));
    if (body_bytes < 16) {
        memcpy(to, from, 8);
    } else if (body_bytes <= 32) {
        memcpy(to, from, 16);
        memcpy(to + body_bytes - 16, from + body_bytes - 16, 16);
    } else if (body_bytes <= 64) {
        memcpy(to, from, 32);
        memcpy(to + body_bytes - 32, from + body_bytes - 32, 32);
    } else {
        memcpy(to, from, body_bytes);
    }
}

ALWAYS_INLINE struct object *copy_object(const struct evacuation *e, struct object *object,
                                         enum copy_route route) {
    count_touch(object);
    const struct type *type = load_acquire(&object->type);
    if (is_forwarding(type))
        return forwarding_target(type);
    size_t bytes = object_bytes_as(object, type);
    size_t arena_index = (address_of(object) - e->map.base) >> e->arena_shift;
    struct copy_buffer *buffer = &e->buffers[copy_buffer_index(arena_index, route)];
    if (unlikely(!gap_fits(&buffer->gap, bytes)))
        copy_buffer_refill(e->tracer, buffer, bytes);
    uintptr_t place = buffer->gap.from;
    __builtin_prefetch((char *)object - NEIGHBOUR_BYTES);
    __builtin_prefetch((char *)object + NEIGHBOUR_BYTES);
    __builtin_prefetch((void *)(place + NEIGHBOUR_BYTES), 1);
    struct object *copy = object_at(place + e->map.header_bytes);
    copy_contents(copy, object, bytes, e->map.header_bytes);
    copy->type = type;
    count_work(WORK_COPIED_OBJECT, 1);
    count_work(WORK_COPIED_BYTE, bytes);
    count_touched_range(place, place + bytes);
    count_work(WORK_RACED_OBJECT, e->shared);
    count_work(WORK_OBSERVED_OBJECT, e->observed);
    if (unlikely(e->observed))
        set_birth_mark(e->tracer, copy, true);
    if (!e->shared) {
        object->type = forwarding_to(copy);
    } else if (!compare_exchange(&object->type, &type, forwarding_to(copy))) {
        set_birth_mark(e->tracer, copy, false);
        return forwarding_target(type);
    }
    buffer->gap.from = place + bytes;
    bitmap_set(e->map.starts, copy);
    observe_survivor(e, object);
    if (type->flags & TYPE_NEEDS_SCAN)
        push(e, copy);
    return copy;
}

static NEVER_INLINE void count_pin(struct tracer *tracer, const struct object *object) {
    region_add_pin(region_at(space_of_tracer(tracer), address_of(object)), object);
    tracer->pinned_objects++;
    count_work(WORK_PIN, 1);
}

/* An immovable object pins itself when it is reached. Its region was made ready for that. */
ALWAYS_INLINE bool stays_as_immovable(const struct evacuation *e, struct object *object) {
    const struct type *type = load_acquire(&object->type);
    if (is_forwarding(type) || !(type->flags & e->immovable_flag))
        return false;
    if (bitmap_claim(stayers_of(&e->map), object, e->shared)) {
        count_pin(e->tracer, object);
        observe_survivor(e, object);
        push(e, object);
    }
    return true;
}

/* Returns where a condemned object is from now on. */
ALWAYS_INLINE struct object *reach(const struct evacuation *e, struct object *object, uint8_t fate) {
    if (unlikely(fate >= FATE_AROUND_PINS)) {
        if (fate >= FATE_IN_PLACE) {
            if (fate != FATE_IN_PLACE && !bitmap_test(stayers_of(&e->map), object) &&
                is_forwarding(object->type))
                return forwarding_target(object->type);
            if (bitmap_claim(stayers_of(&e->map), object, e->shared)) {
                observe_survivor(e, object);
                push(e, object);
            }
            return object;
        }
        if (bitmap_test(stayers_of(&e->map), object) || (e->immovable_flag && stays_as_immovable(e, object)))
            return object;
        fate -= FATE_AROUND_PINS;
    }
    return copy_object(e, object, (enum copy_route)(fate - FATE_COPY));
}

/* ---- Scanning ---- */

/* For a slot that is left referring to a younger object. The cards that lead to pins are counted, as far as
 * the count can matter. */
static NEVER_INLINE void remember(struct tracer *tracer, const void *slot, const struct object *target,
                                  bool shared) {
    const struct space *space = space_of_tracer(tracer);
    bool is_in_gen1 = age_at(&space->map, target) == AGE_GEN1;
    if (!(is_in_gen1 ? gen1_card_set(space, slot, shared) : card_set(space, slot, shared)))
        return;
    tracer->gen1_cards += is_in_gen1;
    struct region *region = region_at(space, address_of(target));
    if (region_has_pins(region) && load_relaxed(&region->pins.cards) < REGION_BYTES / CARD_BYTES)
        add_relaxed(&region->pins.cards, 1);
}

/* The object whose edges are being followed. */
struct holder {
    const struct evacuation *evacuation;
    uint8_t age;
};

/* The edge is strong, and holds `value`, which refers to `target`. */
ALWAYS_INLINE void follow_reference(const struct holder *holder, struct edge edge, struct object *value,
                                    struct object *target) {
    const struct evacuation *e = holder->evacuation;
    uint8_t fate = *fate_at(&e->map, target);
    struct object *now = fate ? reach(e, target, fate) : target;
    uint8_t age = age_at(&e->map, now);
    if (unlikely(age < holder->age))
        remember(e->tracer, edge.place, now, e->shared);
    else if (unlikely(e->observed) && !fate && age == AGE_GEN2)
        observe_old_target(e->tracer, edge.place, now);
    if (now != target)
        edge_update(edge, redirect(value, target, now));
}

ALWAYS_INLINE void follow(void *context, struct edge edge) {
    const struct holder *holder = context;
    const struct evacuation *e = holder->evacuation;
    if (edge_is_weak(edge)) {
        weak_slots_note(e->tracer, edge);
        return;
    }
    struct object *value = edge_value(space_of_tracer(e->tracer), edge), *target = value;
    if (decode_slot(&e->map, edge.holds_value, &target))
        follow_reference(holder, edge, value, target);
}

static NEVER_INLINE void scan_any(struct tracer *tracer, struct object *object) {
    const struct evacuation e = evacuation_for(tracer, is_shared(tracer));
    visit_all_edges(object, object->type, follow, &(struct holder){&e, age_at(&e.map, object)});
}

static struct object *keep(struct tracer *tracer, struct object *object) {
    struct evacuation e = evacuation_for(tracer, is_shared(tracer));
    uint8_t fate = is_reference(&e.map, object) ? *fate_at(&e.map, object) : FATE_NONE;
    return fate ? reach(&e, object, fate) : object;
}

ALWAYS_INLINE void prefetch_target(void *map, struct edge edge) {
    struct object *target = strip_tag(map, address_of(load_relaxed(edge.slot)));
    __builtin_prefetch(target);
    __builtin_prefetch(bitmap_word(stayers_of(map), address_of(target)));
}

/* Once copying has been stopped, a target has to be read before it can stay, since it may have moved. */
static NEVER_INLINE void prefetch_targets(struct address_map *map, const struct object *object) {
    if (type_is_simple(object->type, false))
        visit_simple_edges(object, object->type, object_bytes(object), false, prefetch_target, map);
}

/* For work that the loop leaves to a function, which goes by the stack's own top. */
#define OUTSIDE_LOOP(call) (stack->top = top, (call), top = stack->top)

/* A copy is in the cache and is scanned at once. An object that stays in place has not been touched yet, so
 * it waits in the ring. Everything does once copying has been stopped, so that its targets can be fetched. */
ALWAYS_INLINE void drain_as(struct tracer *tracer, bool shared, bool is_usual) {
    struct evacuation e = evacuation_for(tracer, shared);
    struct work_stack *stack = e.stack;
    work_item *top = stack->top;
    e.top = &top;
    e.map = map_for_loop(&e.map, is_usual);
    e.observed &= !is_usual;
    e.immovable_flag = is_usual ? 0 : e.immovable_flag;
    const bool has_stopped_copying = !is_usual && tracer->trace->has_stopped_copying;
    uintptr_t entries[RING_CAPACITY];
    struct ring in_place = {entries, 0, 0};
    for (unsigned popped = 0;;) {
        work_item item;
        if (top != stack->bottom && !ring_is_full(&in_place)) {
            if (unlikely(++popped % OBJECTS_BETWEEN_SHARING == 0)) {
                if (popped % OBJECTS_BETWEEN_CLOCK_READINGS == 0 && trace_is_out_of_time(tracer->trace))
                    break;
                if (shared)
                    OUTSIDE_LOOP(ring_share(&in_place, stack));
            }
            item = *--top;
            if (unlikely(item & WORK_UNVISITED)) {
                OUTSIDE_LOOP(keep(tracer, object_at(item - WORK_UNVISITED)));
                continue;
            }
            if (*fate_at(&e.map, object_at(item)) || has_stopped_copying) {
                __builtin_prefetch(object_at(item));
                ring_put(&in_place, item);
                continue;
            }
        } else if (!ring_is_empty(&in_place)) {
            item = ring_take(&in_place);
            if (has_stopped_copying && !ring_is_empty(&in_place))
                prefetch_targets(&space_of_tracer(tracer)->map, object_at(ring_middle(&in_place)));
            if (!has_stopped_copying || *fate_at(&e.map, object_at(item))) {
                count_work(WORK_KEPT_OBJECT, 1);
                count_prefetched_touch(object_at(item));
                live_counts_begin(tracer);
                live_count_add(tracer, &e.map, object_at(item), object_bytes(object_at(item)));
            }
        } else {
            break;
        }
        struct object *object = object_at(item);
        const struct type *type = object->type;
        struct holder holder = {&e, age_at(&e.map, object)};
        if (likely(type_is_simple(type, is_usual)))
            visit_simple_edges(object, type, object_bytes_as(object, type), is_usual, follow, &holder);
        else
            OUTSIDE_LOOP(scan_any(tracer, object));
    }
    stack->top = top;
    while (!ring_is_empty(&in_place))
        push_or_overflow(tracer, object_at(ring_take(&in_place)));
}

#define DRAIN(name, shared, is_usual)                                                                        \
    static NEVER_INLINE void name(struct tracer *tracer) {                                                   \
        drain_as(tracer, shared, is_usual);                                                                  \
    }
DRAIN(drain_alone, false, true)
DRAIN(drain_shared, true, true)
DRAIN(drain_general_alone, false, false)
DRAIN(drain_general_shared, true, false)

static void drain(struct tracer *tracer) {
    struct evacuation e = evacuation_for(tracer, is_shared(tracer));
    if (has_usual_format(&e.map) && !e.observed && !e.immovable_flag && !tracer->trace->has_stopped_copying)
        (e.shared ? drain_shared : drain_alone)(tracer);
    else
        (e.shared ? drain_general_shared : drain_general_alone)(tracer);
}

static void rescan(struct tracer *tracer, struct region *region) {
    const struct space *space = space_of_tracer(tracer);
    uintptr_t start = region_start(space, region);
    struct object_walk walk = {0};
    walk_range(&walk, space, *region_fate(space, region) ? stayers_of(&space->map) : space->map.starts, start,
               start + REGION_BYTES);
    while (walk_next(&walk)) {
        scan_any(tracer, walk.object);
        drain(tracer);
    }
}

static struct object *survivor(const struct trace *trace, struct object *object) {
    const struct address_map *map = &trace->scope.space->map;
    if (!is_reference(map, object) || !*fate_at(map, object) || bitmap_test(stayers_of(map), object))
        return object;
    const struct type *type = load_acquire(&object->type);
    return is_forwarding(type) ? forwarding_target(type) : NULL;
}

const struct trace_method evacuating_method = {survivor, keep, drain, rescan, .moves = true};

/* ---- Roots and cards ---- */

void evacuate_pin(struct tracer *tracer, struct object *object) {
    const struct space *space = space_of_tracer(tracer);
    if (!bitmap_claim(stayers_of(&space->map), object, true))
        return;
    count_pin(tracer, object);
    push_or_overflow(tracer, object);
}

void evacuate_later(struct tracer *tracer, struct object *object) {
    if (!work_try_push(tracer->stack, address_of(object) + WORK_UNVISITED))
        evacuate_pin(tracer, object);
}

struct card_scan {
    struct holder holder;
    struct ring waiting; /* slots that hold references, whose targets are being prefetched */
};

ALWAYS_INLINE void follow_waiting_slot(struct card_scan *scan) {
    struct object **slot = (struct object **)ring_take(&scan->waiting), *value = load_acquire(slot);
    follow_reference(&scan->holder, edge_at(slot), value,
                     strip_tag(&scan->holder.evacuation->map, address_of(value)));
}

/* Unlike a survivor, the holder of a card may be dead, so a cycle need not be told what it refers to. */
ALWAYS_INLINE void scan_card_edge(void *context, struct edge edge) {
    struct card_scan *scan = context;
    const struct evacuation *e = scan->holder.evacuation;
    if (edge.kind == EDGE_TO_OWNER) {
        follow(&scan->holder, edge);
        return;
    }
    struct object *target = edge_value(space_of_tracer(e->tracer), edge);
    if (!decode_slot(&e->map, edge.holds_value, &target))
        return;
    uint8_t age = age_at(&e->map, target), fate = *fate_at(&e->map, target);
    if (likely(!fate)) {
        if (age < scan->holder.age)
            remember(e->tracer, edge.place, target, e->shared);
        return;
    }
    if (edge.kind != EDGE_STRONG || edge.place != edge.slot) {
        follow(&scan->holder, edge);
        return;
    }
    if (fate >= FATE_IN_PLACE)
        __builtin_prefetch(bitmap_word(stayers_of(&e->map), address_of(target)));
    if (fate != FATE_IN_PLACE)
        __builtin_prefetch(target);
    if (ring_is_full(&scan->waiting))
        follow_waiting_slot(scan);
    ring_put(&scan->waiting, address_of(edge.slot));
}

ALWAYS_INLINE void prefetch_next_run(struct card_runs *ahead) {
    if (card_runs_next(ahead))
        for (size_t offset = 0; offset < CARD_BYTES; offset += CACHE_LINE_BYTES)
            __builtin_prefetch((void *)(ahead->from + offset));
}

ALWAYS_INLINE void scan_cards_as(struct tracer *tracer, uintptr_t start, size_t bytes, bool shared) {
    const struct evacuation e = evacuation_for(tracer, shared);
    const struct space *space = space_of_tracer(tracer);
    uintptr_t entries[RING_CAPACITY];
    struct card_scan scan = {{&e, age_at(&e.map, (void *)start)}, {entries, 0, 0}};
    struct object_walk walk = {0};
    struct card_runs runs = card_runs_in(space, start, bytes), ahead = runs;
    for (unsigned i = 0; i < CARD_RUNS_AHEAD; i++)
        prefetch_next_run(&ahead);
    while (card_runs_next(&runs)) {
        prefetch_next_run(&ahead);
        count_work(WORK_CARD, (runs.to - runs.from) / CARD_BYTES);
        count_prefetched_touch((void *)runs.from);
        for (walk_range(&walk, space, e.map.starts, runs.from, runs.to); walk_next(&walk);)
            visit_edges_as(walk.object, walk.type, runs.from, runs.to, RANGE_OF_CARDS, scan_card_edge, &scan);
    }
    while (!ring_is_empty(&scan.waiting))
        follow_waiting_slot(&scan);
}

void evacuate_cards(struct tracer *tracer, uintptr_t start, size_t bytes) {
    if (is_shared(tracer))
        scan_cards_as(tracer, start, bytes, true);
    else
        scan_cards_as(tracer, start, bytes, false);
    drain(tracer);
}
