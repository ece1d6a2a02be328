/* See remembered.h. */
#include "core/collect/remembered.h"

#include "core/heap/cards.h"
#include "core/heap/commit.h"

#include <stdlib.h>

/* At most a sixteenth of a region, which also bounds the cards that emptying it must scan. */
enum { FIRST_LOG_CAPACITY = 64, MAX_LOG_CAPACITY = 4096 };

static size_t log_bytes(size_t capacity) {
    return capacity ? sizeof(struct card_log) + capacity * sizeof(uintptr_t) : 0;
}

static uint8_t *tracked_flag(const struct space *space, const struct region *region) {
    return table_entry(space->tracked, region_start(space, region), REGION_SHIFT);
}

void remembered_track(struct space *space, struct region *region) {
    store_relaxed(tracked_flag(space, region), true);
}

void remembered_untrack(struct space *space, struct region *region) {
    if (!load_relaxed(tracked_flag(space, region)))
        return;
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

void remembered_append(struct space *space, struct region *region, uintptr_t card) {
    struct card_log *log = region->incoming;
    if (log && log->cards[log->count - 1] == card)
        return;
    if ((!log || log->count == log->capacity) && !(log = grow_log(space, region)))
        remembered_untrack(space, region);
    else
        log->cards[log->count++] = card;
}

void remembered_replay(struct space *space, struct region *region) {
    for (uint32_t i = 0; region->incoming && i < region->incoming->count; i++) {
        uintptr_t card = region->incoming->cards[i];
        /* Outside the part in use, a bundle would never be taken. */
        if (region_area(region_at(space, card)) != AREA_FREE)
            card_set(space, (void *)card, false);
    }
    remembered_untrack(space, region);
}
