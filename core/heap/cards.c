/* See cards.h. */
#include "core/heap/cards.h"

#include <string.h>

void watch_set_range(const struct space *space, uintptr_t from, uintptr_t to) {
    for (uintptr_t page = round_down(from, WATCH_PAGE_BYTES); page < to; page += WATCH_PAGE_BYTES)
        watch_set(space, (void *)page);
}

void watch_clear_region(const struct space *space, const struct region *region) {
    memset(table_entry(space->watch, region_start(space, region), WATCH_SHIFT), 0,
           REGION_BYTES >> WATCH_SHIFT);
}

static size_t take_bundles_in(struct space *space, uintptr_t from, uintptr_t to, struct region **granules) {
    uint8_t *first = table_entry(space->bundles, from, BUNDLE_SHIFT),
            *end = table_entry(space->bundles, to, BUNDLE_SHIFT);
    size_t count = 0;
    for (uint8_t *bundle = first; (bundle = memchr(bundle, DIRTY, (size_t)(end - bundle)));) {
        *bundle = 0;
        granules[count++] = region_at(space, from + ((size_t)(bundle - first) << BUNDLE_SHIFT));
    }
    return count;
}

size_t cards_take_bundles(struct space *space, struct region **granules) {
    require_paused(space);
    size_t count = 0;
    for_each_arena(arena, space) {
        count += take_bundles_in(space, arena->start, load_relaxed(&arena->small_top), granules + count);
        count += take_bundles_in(space, load_relaxed(&arena->large_bottom), arena->end, granules + count);
    }
    return count;
}

void cards_drop_granule(struct space *space, const struct region *granule) {
    memset(table_entry(space->cards, region_start(space, granule), CARD_BYTE_SHIFT), 0,
           GRANULE_BYTES >> CARD_BYTE_SHIFT);
}

size_t cards_take(struct space *space, const struct region *region) {
    uintptr_t start = region_start(space, region);
    uint64_t *cards = (uint64_t *)table_entry(space->cards, start, CARD_BYTE_SHIFT);
    uint64_t *taken = (uint64_t *)table_entry(space->taken_cards, start, CARD_BYTE_SHIFT);
    size_t count = 0;
    for (size_t i = 0; i < REGION_BYTES / CARD_WORD_REACH_BYTES; i++) {
        taken[i] = cards[i];
        if (cards[i])
            count += (size_t)__builtin_popcountll(cards[i]);
        cards[i] = 0;
    }
    return count;
}
