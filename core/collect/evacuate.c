/* See evacuate.h.
 *
 * Workers race to copy an object: each copies first, and the one whose forwarding pointer lands keeps its
 * copy. A copy may be scanned twice, since a card or a rescan can find it too; both scans store the same
 * values.
 *
 * The loops are compiled twice, for one worker and for several. */
#include "core/collect/evacuate.h"

#include "core/collect/copy_buffers.h"
#include "core/collect/ephemerons.h"
#include "core/collect/mark.h"
#include "core/collect/prefetch_ring.h"
#include "core/collect/remembered.h"
#include "core/heap/cards.h"
#include "core/heap/lookup.h"

#include <string.h>

enum { OBJECTS_BETWEEN_SHARING = 64, CARD_RUNS_AHEAD = 4 };

/* Survivors tend to lie in the order in which they are reached, or in its reverse. */
enum { NEIGHBOUR_BYTES = 512 };

/* Constant through a loop. */
struct evacuation {
    struct geometry map;
    struct worker *worker;
    unsigned arena_shift;
    bool shared;
    bool observed; /* by the ephemeron index or a background cycle */
};

ALWAYS_INLINE struct evacuation evacuation_for(struct worker *worker, bool shared) {
    const struct collector *collector = worker->collector;
    return (struct evacuation){collector->space.map, worker, collector->space.arena_shift, shared,
                               collector->collection.awaited || collector->marker ||
                                   collector->tracks_incoming};
}

/* ---- Reaching an object ---- */

static NEVER_INLINE void overflow(struct worker *worker, struct object *object) {
    struct collector *collector = worker->collector;
    if (*fate_at(&collector->space.map, object))
        add_relaxed(&region_at(&collector->space, address_of(object))->traced_bytes,
                    (uint32_t)object_bytes(object));
    trace_overflow(collector, TRACE_YOUNG, object);
}

ALWAYS_INLINE void push(struct worker *worker, struct object *object) {
    if (unlikely(!work_try_push(&worker->stack, address_of(object))))
        overflow(worker, object);
}

/* What enters gen2 during background marking is born marked, and reports its references when it is scanned.
 */
static NEVER_INLINE void observe_survivor(struct worker *worker, struct object *original,
                                          struct object *now) {
    struct collector *collector = worker->collector;
    if (collector->marker && now != original && age_at(&collector->space.map, now) == AGE_GEN2)
        bitmap_set(collector->space.map.marks, now);
    if (collector->collection.awaited)
        ephemerons_note_reached(collector->collection.awaited, original);
}

static NEVER_INLINE void observe_old_target(struct worker *worker, const void *slot, struct object *target) {
    struct collector *collector = worker->collector;
    if (collector->marker)
        mark_shade(collector->marker, target);
    if (collector->tracks_incoming && age_at(&collector->space.map, slot) == AGE_GEN2)
        remembered_note(&collector->space, slot, target);
}

/* All but the type word, which other workers may be changing. Overlapping moves avoid a loop for most
 * objects. */
ALWAYS_INLINE void copy_contents(struct object *copy, const struct object *object, size_t bytes) {
    char *to = (char *)copy + WORD_BYTES;
    const char *from = (const char *)object + WORD_BYTES;
    size_t body_bytes = bytes - HEADER_BYTES - WORD_BYTES;
    memcpy((char *)copy - HEADER_BYTES, (const char *)object - HEADER_BYTES, HEADER_BYTES);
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
                                         enum generation into) {
    const struct type *type = load_acquire(&object->type);
    if (is_forwarding(type))
        return forwarding_target(type);
    size_t bytes = object_bytes_as(object, type);
    size_t arena_index = (address_of(object) - e->map.base) >> e->arena_shift;
    struct copy_buffer *buffer = &e->worker->buffers[copy_buffer_index(arena_index, into)];
    if (unlikely(!gap_fits(&buffer->gap, bytes)))
        copy_buffer_refill(e->worker, buffer, bytes);
    uintptr_t place = buffer->gap.from;
    __builtin_prefetch((char *)object - NEIGHBOUR_BYTES);
    __builtin_prefetch((char *)object + NEIGHBOUR_BYTES);
    __builtin_prefetch((void *)(place + NEIGHBOUR_BYTES), 1);
    struct object *copy = object_at(place + HEADER_BYTES);
    copy->type = type;
    copy_contents(copy, object, bytes);
    if (!e->shared)
        object->type = forwarding_to(copy);
    else if (!compare_exchange(&object->type, &type, forwarding_to(copy)))
        return forwarding_target(type);
    buffer->gap.from = place + bytes;
    bitmap_set(e->map.starts, copy);
    if (unlikely(e->observed))
        observe_survivor(e->worker, object, copy);
    if (type->flags & TYPE_NEEDS_SCAN)
        push(e->worker, copy);
    return copy;
}

/* Returns where a condemned object is from now on. */
ALWAYS_INLINE struct object *reach(const struct evacuation *e, struct object *object, uint8_t fate) {
    if (unlikely(fate > FATE_COPY_TO_GEN2)) {
        if (fate == FATE_IN_PLACE) {
            if (bitmap_claim(e->map.marks, object, e->shared)) {
                if (unlikely(e->observed))
                    observe_survivor(e->worker, object, object);
                push(e->worker, object);
            }
            return object;
        }
        if (bitmap_test(e->map.marks, object))
            return object;
        fate -= FATE_AROUND_PINS;
    }
    return copy_object(e, object, (enum generation)fate);
}

/* ---- Scanning ---- */

static NEVER_INLINE void remember(struct worker *worker, const void *slot, bool shared) {
    card_set(&worker->collector->space, slot, shared);
}

/* Follows one edge of a survivor, and returns its new target. `slot` stands for the edge in the card table.
 */
ALWAYS_INLINE struct object *follow(const struct evacuation *e, const void *slot, struct object *target,
                                    uint8_t holder_age) {
    uint8_t fate = *fate_at(&e->map, target);
    if (fate)
        target = reach(e, target, fate);
    uint8_t age = age_at(&e->map, target);
    if (unlikely(age < holder_age))
        remember(e->worker, slot, e->shared);
    else if (unlikely(e->observed) && !fate && age == AGE_GEN2)
        observe_old_target(e->worker, slot, target);
    return target;
}

ALWAYS_INLINE void scan_slot(const struct evacuation *e, struct object **slot, uint8_t holder_age) {
    struct object *target = load_acquire(slot);
    if (!is_reference(&e->map, target))
        return;
    struct object *now = follow(e, slot, target, holder_age);
    if (now != target)
        store_release(slot, now);
}

static NEVER_INLINE void scan_type_owner(struct worker *worker, struct object *object) {
    struct evacuation e = evacuation_for(worker, team_is_parallel(worker->collector));
    struct object *owner = worker->collector->host.type_owner(worker->collector->host.self, object);
    if (is_reference(&e.map, owner))
        follow(&e, object, owner, age_at(&e.map, object));
}

static NEVER_INLINE void scan_uncommon(struct worker *worker, struct object *object) {
    struct evacuation e = evacuation_for(worker, team_is_parallel(worker->collector));
    uint8_t holder_age = age_at(&e.map, object);
    if (object->type->flags & TYPE_IS_COLLECTIBLE)
        scan_type_owner(worker, object);
    for_each_slot(slot, slots_of(object)) scan_slot(&e, slot, holder_age);
}

ALWAYS_INLINE void scan_run(const struct evacuation *e, struct slot_run run, uint8_t holder_age) {
    for (; run.from < run.to; run.from++)
        scan_slot(e, run.from, holder_age);
}

ALWAYS_INLINE void scan(const struct evacuation *e, struct object *object) {
    const struct type *type = object->type;
    uint8_t holder_age = age_at(&e->map, object);
    if (likely(type_is_plain(type))) {
        scan_run(e, map_series(type, 0, object, type->base_bytes), holder_age);
        return;
    }
    intptr_t series_count = type->flags & TYPE_HAS_REFERENCES ? map_series_count(type) : 0;
    if (unlikely(series_count < 0 || (type->flags & TYPE_IS_COLLECTIBLE))) {
        scan_uncommon(e->worker, object);
        return;
    }
    size_t bytes = object_bytes_as(object, type);
    for (intptr_t i = 0; i < series_count; i++)
        scan_run(e, map_series(type, i, object, bytes), holder_age);
}

static struct object *keep(struct worker *worker, struct object *object) {
    struct evacuation e = evacuation_for(worker, team_is_parallel(worker->collector));
    uint8_t fate = is_reference(&e.map, object) ? *fate_at(&e.map, object) : FATE_NONE;
    return fate ? reach(&e, object, fate) : object;
}

/* A copy is in the cache and is scanned at once. An object that stays in place has not been touched yet, so
 * it waits in the ring. */
ALWAYS_INLINE void drain_as(struct worker *worker, bool shared) {
    const struct evacuation e = evacuation_for(worker, shared);
    struct work_stack *stack = &worker->stack;
    uintptr_t entries[RING_CAPACITY];
    struct ring in_place = {entries, 0, 0};
    for (unsigned popped = 1;; popped++) {
        work_item item;
        if (!work_is_empty(stack) && !ring_is_full(&in_place)) {
            if (shared && popped % OBJECTS_BETWEEN_SHARING == 0)
                work_share(stack);
            item = work_pop(stack);
            if (unlikely(item & WORK_ROOT)) {
                keep(worker, object_at(item - WORK_ROOT));
                continue;
            }
            if (*fate_at(&e.map, object_at(item))) {
                __builtin_prefetch(object_at(item));
                ring_put(&in_place, item);
                continue;
            }
        } else if (!ring_is_empty(&in_place)) {
            item = ring_take(&in_place);
            worker->has_tally = true;
            tally_add(worker, &e.map, object_at(item), object_bytes(object_at(item)));
        } else {
            return;
        }
        scan(&e, object_at(item));
    }
}

static NEVER_INLINE void drain_shared(struct worker *worker) {
    drain_as(worker, true);
}

static NEVER_INLINE void drain_unshared(struct worker *worker) {
    drain_as(worker, false);
}

static void drain(struct worker *worker) {
    (team_is_parallel(worker->collector) ? drain_shared : drain_unshared)(worker);
}

static void rescan(struct worker *worker, struct region *region) {
    const struct space *space = &worker->collector->space;
    uintptr_t start = region_start(space, region);
    struct object_walk walk = {0};
    walk_range(&walk, space, *region_fate(space, region) ? space->map.marks : space->map.starts, start,
               start + REGION_BYTES);
    while (walk_next(&walk)) {
        scan_uncommon(worker, walk.object);
        drain(worker);
    }
}

static struct object *survivor(const struct collector *collector, struct object *object) {
    const struct geometry *map = &collector->space.map;
    if (!is_reference(map, object) || !*fate_at(map, object) || bitmap_test(map->marks, object))
        return object;
    const struct type *type = load_acquire(&object->type);
    return is_forwarding(type) ? forwarding_target(type) : NULL;
}

const struct tracer evacuating_tracer = {TRACE_YOUNG, survivor, keep, drain, rescan};

/* ---- Roots and cards ---- */

void evacuate_pin(struct worker *worker, struct object *object) {
    struct collector *collector = worker->collector;
    if (!bitmap_claim(collector->space.map.marks, object, true))
        return;
    store_relaxed(&region_at(&collector->space, address_of(object))->has_pins, true);
    add_relaxed(&collector->collection.record->pinned_objects, 1);
    push(worker, object);
}

void evacuate_later(struct worker *worker, struct object *object) {
    if (!work_try_push(&worker->stack, address_of(object) + WORK_ROOT))
        evacuate_pin(worker, object);
}

/* Unlike a survivor, the holder of a card may be dead, so a background cycle is not told what it refers to.
 */
ALWAYS_INLINE void scan_card_slot(const struct evacuation *e, struct ring *waiting, struct object **slot,
                                  uint8_t holder_age) {
    struct object *target = load_acquire(slot);
    if (!is_reference(&e->map, target))
        return;
    uint8_t age = age_at(&e->map, target), fate = *fate_at(&e->map, target);
    if (likely(!fate)) {
        if (age < holder_age)
            card_set(&e->worker->collector->space, slot, e->shared);
        return;
    }
    __builtin_prefetch(fate == FATE_IN_PLACE ? (void *)bitmap_word(e->map.marks, address_of(target))
                                             : target);
    if (ring_is_full(waiting))
        scan_slot(e, (struct object **)ring_take(waiting), holder_age);
    ring_put(waiting, address_of(slot));
}

ALWAYS_INLINE void prefetch_next_run(struct card_runs *ahead) {
    if (card_runs_next(ahead))
        for (size_t offset = 0; offset < CARD_BYTES; offset += CACHE_LINE_BYTES)
            __builtin_prefetch((void *)(ahead->from + offset));
}

ALWAYS_INLINE void scan_cards_as(struct worker *worker, struct region *region, bool shared) {
    const struct evacuation e = evacuation_for(worker, shared);
    const struct space *space = &worker->collector->space;
    uint8_t holder_age = age_at(&e.map, (void *)region_start(space, region));
    uintptr_t entries[RING_CAPACITY];
    struct ring waiting = {entries, 0, 0};
    struct object_walk walk = {0};
    struct card_runs runs = card_runs_of(space, region), ahead = runs;
    for (unsigned i = 0; i < CARD_RUNS_AHEAD; i++)
        prefetch_next_run(&ahead);
    while (card_runs_next(&runs)) {
        prefetch_next_run(&ahead);
        for (walk_range(&walk, space, e.map.starts, runs.from, runs.to); walk_next(&walk);) {
            if (unlikely(walk.type->flags & TYPE_IS_COLLECTIBLE) && address_of(walk.object) >= runs.from)
                scan_type_owner(worker, walk.object);
            for_each_slot(slot, slots_within(walk.object, walk.type, runs.from, runs.to))
                scan_card_slot(&e, &waiting, slot, holder_age);
        }
    }
    while (!ring_is_empty(&waiting))
        scan_slot(&e, (struct object **)ring_take(&waiting), holder_age);
}

void evacuate_cards(struct worker *worker, struct region *region) {
    if (team_is_parallel(worker->collector))
        scan_cards_as(worker, region, true);
    else
        scan_cards_as(worker, region, false);
    drain(worker);
}
