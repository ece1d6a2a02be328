/* Cards: which stretches of 256 bytes may refer to a younger generation. And the write watch: which pages
 * the program stored references in, while a background cycle asks for that.
 *
 * Any thread may set either. A collection takes all cards at its start, scans what it took, and sets again
 * those that still matter; so setting never races with clearing.
 *
 * A slot that it leaves referring to gen1 gets a card in a second table, which collections of gen0 do not
 * read. So a store is scanned twice at most, however long its value stays in gen1. */
#ifndef CORE_HEAP_CARDS_H
#define CORE_HEAP_CARDS_H

#include "core/heap/space.h"

enum { DIRTY = 0xFF, UNDECIDED = 2, DEFERRED = 1 };

ALWAYS_INLINE uint8_t card_bit(uintptr_t address) {
    return (uint8_t)(1 << (address >> CARD_SHIFT & 7));
}

/* Returns whether the card was clear. */
ALWAYS_INLINE bool card_set_in(struct byte_table card_table, struct byte_table bundle_table, const void *slot,
                               bool shared) {
    uint8_t *cards = table_entry(card_table, address_of(slot), CARD_BYTE_SHIFT);
    uint8_t *bundle = table_entry(bundle_table, address_of(slot), BUNDLE_SHIFT);
    uint8_t bit = card_bit(address_of(slot)), bits = load_relaxed(cards);
    if (bits & bit)
        return false;
    if (shared)
        or_relaxed(cards, bit);
    else
        store_relaxed(cards, bits | bit);
    if (!load_relaxed(bundle))
        store_relaxed(bundle, DIRTY);
    return true;
}

ALWAYS_INLINE bool card_set(const struct space *space, const void *slot, bool shared) {
    return card_set_in(space->cards, space->bundles, slot, shared);
}

/* In a pause. */
ALWAYS_INLINE bool gen1_card_set(const struct space *space, const void *slot, bool shared) {
    return card_set_in(space->gen1_cards, space->gen1_bundles, slot, shared);
}

ALWAYS_INLINE bool card_is_set_in(struct byte_table cards, struct byte_table bundles, const void *slot) {
    return (*table_entry(cards, address_of(slot), CARD_BYTE_SHIFT) & card_bit(address_of(slot))) &&
           *table_entry(bundles, address_of(slot), BUNDLE_SHIFT);
}

ALWAYS_INLINE bool card_is_set(const struct space *space, const void *slot) {
    return card_is_set_in(space->cards, space->bundles, slot);
}

ALWAYS_INLINE bool gen1_card_is_set(const struct space *space, const void *slot) {
    return card_is_set_in(space->gen1_cards, space->gen1_bundles, slot);
}

/* About how many cards are set, from a sample. .NET's barriers also set them in gen0, where they are never
 * scanned. For the holder of the collection lock. */
struct card_estimate {
    size_t in_gen1, in_gen2;
};
struct card_estimate cards_estimate(const struct space *space);

/* After the store that it reports. */
ALWAYS_INLINE void watch_set(const struct space *space, const void *slot) {
    store_release(table_entry(space->watch, address_of(slot), WATCH_SHIFT), DIRTY);
}

/* For a writer that no marker can run beside, or that does not mind being missed by the pass under way. */
void watch_set_range(const struct space *space, uintptr_t from, uintptr_t to);

/* For a cycle that has met something in [from, to) that only a pause can deal with: has the next of its
 * pauses scan those pages, which its steps pass over unless they are written again. */
void watch_defer(const struct space *space, uintptr_t from, uintptr_t to);

/* The same for a weak slot whose target it has not reached, at which a later pass may also look again. */
void watch_leave_undecided(const struct space *space, const void *place);

/* The rest is for a pause. */

void watch_clear_region(const struct space *space, const struct region *region);

/* Before gen1 is collected: moves its cards back among the others. */
void cards_recall_gen1(struct space *space);

/* Clears the bundles and lists their granules' first regions. Returns how many. */
size_t cards_take_bundles(struct space *space, struct region **granules);

struct card_counts {
    size_t taken;
    size_t recurring; /* of those: were also among the region's cards when they were last taken */
};

/* Moves a region's cards to `taken_cards`. */
struct card_counts cards_take(struct space *space, const struct region *region);

/* The first address in [from, to) that has a taken card in a region with `has_taken_cards`, or else `to`. */
uintptr_t cards_next_taken(const struct space *space, uintptr_t from, uintptr_t to);

/* Clears the cards of a granule, given its first region. */
void cards_drop_granule(struct space *space, const struct region *granule);

/* The runs of taken cards in a region. */
struct card_runs {
    uintptr_t from, to; /* the run just returned */
    const uint64_t *word;
    uint64_t bits;
    uintptr_t word_start, end;
};

enum { CARD_WORD_REACH_BYTES = 64 * CARD_BYTES };

/* Of a part of a region, in whole words of cards. */
ALWAYS_INLINE struct card_runs card_runs_in(const struct space *space, uintptr_t start, size_t bytes) {
    const uint64_t *word = (const uint64_t *)table_entry(space->taken_cards, start, CARD_BYTE_SHIFT);
    return (struct card_runs){.word = word, .bits = *word, .word_start = start, .end = start + bytes};
}

ALWAYS_INLINE struct card_runs card_runs_of(const struct space *space, const struct region *region) {
    return card_runs_in(space, region_start(space, region), REGION_BYTES);
}

ALWAYS_INLINE bool card_runs_next(struct card_runs *runs) {
    while (!runs->bits) {
        if (runs->word_start + CARD_WORD_REACH_BYTES == runs->end)
            return false;
        runs->word_start += CARD_WORD_REACH_BYTES;
        runs->bits = *++runs->word;
    }
    /* Adding the lowest bit carries through its run, and lands on the first clear card. */
    uint64_t carried = runs->bits + (runs->bits & -runs->bits);
    runs->from = runs->word_start + (size_t)__builtin_ctzll(runs->bits) * CARD_BYTES;
    runs->to = runs->word_start + (size_t)(carried ? __builtin_ctzll(carried) : 64) * CARD_BYTES;
    runs->bits &= carried;
    return true;
}

#endif
