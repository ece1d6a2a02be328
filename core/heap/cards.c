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

/* The first granule from `from` on whose bundle is set, or 0. The program may be setting more. */
static __attribute__((no_sanitize("thread"))) uintptr_t
next_bundled(const struct space *space, struct byte_table bundles, uintptr_t from) {
    while (in_space(&space->map, (void *)from)) {
        const struct arena *arena = arena_at(space, from);
        uintptr_t small_top = load_relaxed(&arena->small_top),
                  end = from < small_top ? small_top : arena->end;
        from = from < small_top ? from : larger(from, load_relaxed(&arena->large_bottom));
        uintptr_t start = from;
        while (from < end && !*table_entry(bundles, from, BUNDLE_SHIFT))
            from += GRANULE_BYTES;
        count_work(WORK_TABLE_BYTE, (from - start) / GRANULE_BYTES);
        if (from < end)
            return from;
    }
    return 0;
}

#define for_each_bundled(granule, space, bundles)                                                            \
    for (uintptr_t(granule) = (space)->map.base; ((granule) = next_bundled(space, bundles, granule));        \
         (granule) += GRANULE_BYTES)

static uint64_t *card_words(struct byte_table cards, uintptr_t start) {
    return (uint64_t *)table_entry(cards, start, CARD_BYTE_SHIFT);
}

static __attribute__((no_sanitize("thread"))) size_t count_cards(const struct space *space,
                                                                 uintptr_t region) {
    const uint64_t *cards = card_words(space->cards, region);
    size_t count = 0;
    for (size_t i = 0; i < REGION_BYTES / CARD_WORD_REACH_BYTES; i++)
        if (cards[i])
            count += (size_t)__builtin_popcountll(cards[i]);
    return count;
}

static bool has_old_region(const struct space *space, uintptr_t granule) {
    for (uintptr_t region = granule; region < granule + GRANULE_BYTES; region += REGION_BYTES)
        if (age_at(&space->map, (void *)region) != AGE_GEN0)
            return true;
    return false;
}

struct card_estimate cards_estimate(const struct space *space) {
    enum { SAMPLED_GRANULES = 32 };
    size_t granules = 0, seen = 0, counts[GENERATION_COUNT] = {0};
    for_each_bundled(granule, space, space->bundles) granules += has_old_region(space, granule);
    size_t stride = granules / SAMPLED_GRANULES + 1;
    for_each_bundled(granule, space, space->bundles) {
        if (!has_old_region(space, granule) || seen++ % stride != stride / 2)
            continue;
        for (uintptr_t region = granule; region < granule + GRANULE_BYTES; region += REGION_BYTES)
            counts[generation_at(&space->map, (void *)region)] += count_cards(space, region) * stride;
    }
    return (struct card_estimate){counts[GEN1], counts[GEN2]};
}

void cards_recall_gen1(struct space *space) {
    require_paused(space);
    for_each_bundled(granule, space, space->gen1_bundles) {
        uint64_t *cards = card_words(space->cards, granule),
                 *gen1_cards = card_words(space->gen1_cards, granule);
        count_work(WORK_TABLE_BYTE, 2 * (GRANULE_BYTES >> CARD_BYTE_SHIFT));
        for (size_t i = 0; i < GRANULE_BYTES / CARD_WORD_REACH_BYTES; i++)
            cards[i] |= gen1_cards[i], gen1_cards[i] = 0;
        *table_entry(space->gen1_bundles, granule, BUNDLE_SHIFT) = 0;
        *table_entry(space->bundles, granule, BUNDLE_SHIFT) = DIRTY;
    }
}

size_t cards_take_bundles(struct space *space, struct region **granules) {
    require_paused(space);
    space_begin_scan(space);
    size_t count = 0;
    for_each_bundled(granule, space, space->bundles) {
        *table_entry(space->bundles, granule, BUNDLE_SHIFT) = 0;
        granules[count++] = region_at(space, granule);
    }
    return count;
}

void cards_drop_granule(struct space *space, const struct region *granule) {
    memset(table_entry(space->cards, region_start(space, granule), CARD_BYTE_SHIFT), 0,
           GRANULE_BYTES >> CARD_BYTE_SHIFT);
}

struct card_counts cards_take(struct space *space, const struct region *region) {
    uintptr_t start = region_start(space, region);
    uint64_t *cards = card_words(space->cards, start), *taken = card_words(space->taken_cards, start);
    struct card_counts counts = {0};
    count_work(WORK_TABLE_BYTE, 2 * (REGION_BYTES >> CARD_BYTE_SHIFT));
    for (size_t i = 0; i < REGION_BYTES / CARD_WORD_REACH_BYTES; i++) {
        if (cards[i]) {
            counts.taken += (size_t)__builtin_popcountll(cards[i]);
            counts.recurring += (size_t)__builtin_popcountll(cards[i] & taken[i]);
        }
        taken[i] = cards[i];
        cards[i] = 0;
    }
    return counts;
}

uintptr_t cards_next_taken(const struct space *space, uintptr_t from, uintptr_t to) {
    while (from < to) {
        bool has_cards = region_at(space, from)->has_taken_cards;
        uintptr_t word_start = round_down(from, CARD_WORD_REACH_BYTES);
        uint64_t bits = has_cards ? *card_words(space->taken_cards, word_start) : 0;
        bits &= UINT64_MAX << (from - word_start) / CARD_BYTES;
        if (bits)
            return smaller(larger(from, word_start + (size_t)__builtin_ctzll(bits) * CARD_BYTES), to);
        from = round_up(from + 1, has_cards ? CARD_WORD_REACH_BYTES : REGION_BYTES);
    }
    return to;
}

void watch_defer(const struct space *space, uintptr_t from, uintptr_t to) {
    for (uintptr_t page = round_down(from, WATCH_PAGE_BYTES); page < to; page += WATCH_PAGE_BYTES)
        or_ordered(table_entry(space->watch, page, WATCH_SHIFT), DEFERRED);
}

void watch_leave_undecided(const struct space *space, const void *place) {
    uint8_t *state = table_entry(space->watch, address_of(place), WATCH_SHIFT);
    if (!(load_relaxed(state) & UNDECIDED))
        or_ordered(state, UNDECIDED);
}
