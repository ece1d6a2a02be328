/* See remembered.h. */
#include "core/background/remembered.h"

#include "core/heap/cards.h"
#include "core/heap/commit.h"
#include "core/heap/edges.h"
#include "core/heap/lookup.h"

#include <stdlib.h>

/* At most a sixteenth of a region, which also bounds the cards that emptying it must scan. */
enum { FIRST_LOG_CAPACITY = 64, MAX_LOG_CAPACITY = 4096 };

struct card_log {
    uint32_t count, capacity;
    uintptr_t cards[];
};

static size_t log_bytes(size_t capacity) {
    return capacity ? sizeof(struct card_log) + capacity * sizeof(uintptr_t) : 0;
}

static uint8_t *tracked_flag(const struct space *space, const struct region *region) {
    return table_entry(space->tracked, region_start(space, region), REGION_SHIFT);
}

void remembered_track(struct space *space, struct region *region) {
    CHECK(region_area(region) == AREA_GEN2 && !region->incoming);
    store_relaxed(tracked_flag(space, region), true);
}

void remembered_untrack(struct space *space, struct region *region) {
    store_relaxed(tracked_flag(space, region), false);
    if (region->incoming)
        commit_refund(space, log_bytes(region->incoming->capacity));
    free(region->incoming);
    region->incoming = NULL;
}

static struct card_log *grow_log(struct space *space, struct region *region) {
    uint32_t capacity = region->incoming ? region->incoming->capacity : 0;
    uint32_t new_capacity = capacity ? 2 * capacity : FIRST_LOG_CAPACITY;
    size_t added_bytes = log_bytes(new_capacity) - log_bytes(capacity);
    if (new_capacity > MAX_LOG_CAPACITY || !commit_charge(space, added_bytes, FOR_PROGRAM))
        return NULL;
    struct card_log *log = realloc(region->incoming, sizeof *log + new_capacity * sizeof(uintptr_t));
    if (!log) {
        commit_refund(space, added_bytes);
        return NULL;
    }
    *log = (struct card_log){.count = capacity, .capacity = new_capacity};
    return region->incoming = log;
}

static void append(struct space *space, struct region *region, uintptr_t card) {
    require_locked(&region->incoming_lock);
    struct card_log *log = region->incoming;
    if (!load_relaxed(tracked_flag(space, region)) || (log && log->cards[log->count - 1] == card))
        return;
    if ((!log || log->count == log->capacity) && !(log = grow_log(space, region)))
        remembered_untrack(space, region);
    else
        log->cards[log->count++] = card;
}

void remembered_note(struct space *space, const void *slot, const struct object *target) {
    struct region *region = region_at(space, address_of(target));
    if (region == region_at(space, address_of(slot)))
        return;
    lock_acquire(&region->incoming_lock);
    append(space, region, round_down(address_of(slot), CARD_BYTES));
    lock_release(&region->incoming_lock);
}

ALWAYS_INLINE void note_if_tracked(void *context, struct edge edge) {
    struct space *space = context;
    const struct object *target = edge_value(space, edge);
    if (is_reference(&space->map, target) && is_tracked(space, target))
        remembered_note(space, edge.slot, target);
}

void remembered_scan(struct tracer *tracer, uintptr_t from, uintptr_t to) {
    struct space *space = tracer->trace->scope.space;
    struct object_walk walk = {0};
    for (walk_range(&walk, space, space->map.starts, from, to); walk_next(&walk);)
        visit_edges(walk.object, walk.type, from, to, note_if_tracked, space);
}

size_t remembered_card_count(const struct region *region) {
    return region->incoming ? region->incoming->count : 0;
}

void remembered_replay(struct space *space, struct region *region) {
    require_paused(space);
    for (size_t i = 0; i < remembered_card_count(region); i++) {
        uintptr_t card = region->incoming->cards[i];
        /* Outside the part in use, a bundle would never be taken. */
        if (region_area(region_at(space, card)) != AREA_FREE)
            card_set(space, (void *)card, false);
    }
    remembered_untrack(space, region);
}
