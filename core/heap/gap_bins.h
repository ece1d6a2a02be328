/* Gaps that were found and not yet filled, sorted by size, so that each object gets a close fit.
 *
 * The lists run through the gaps' last words, since in gen0 the first ones end the walk of the objects
 * before. They start zeroed, and belong to whoever owns the gaps: a tracer, a thread that allocates directly,
 * or the holder of a nursery's lock. */
#ifndef CORE_HEAP_GAP_BINS_H
#define CORE_HEAP_GAP_BINS_H

#include "core/heap/gaps.h"

/* Bins are 16 bytes apart up to a block. From there to a whole region there are two for each doubling. */
enum { GAP_BIN_COUNT = 64, GAP_BIN_STEP_BYTES = 16, EVEN_GAP_BINS = BLOCK_BYTES / GAP_BIN_STEP_BYTES };

struct binned_gap {
    struct binned_gap *next;
    uintptr_t from;
};

struct gap_bins {
    uint64_t occupied; /* a bit for each bin; the others' lists are stale */
    size_t bytes;      /* of all the gaps */
    struct binned_gap *lists[GAP_BIN_COUNT];
};

static inline size_t gap_bin_of(size_t bytes) {
    if (bytes < BLOCK_BYTES)
        return bytes / GAP_BIN_STEP_BYTES;
    size_t doubling = 63 - (size_t)__builtin_clzll(bytes);
    return EVEN_GAP_BINS + 2 * (doubling - BLOCK_SHIFT) + (bytes >> (doubling - 1) & 1);
}

static inline void gap_bins_put(const struct space *space, struct gap_bins *bins, struct gap gap) {
    size_t bin = gap_bin_of(gap_usable_bytes(gap));
    struct binned_gap *entry = (struct binned_gap *)gap.to - 1;
    space_unpoison(space, address_of(entry), gap.to);
    *entry = (struct binned_gap){bins->occupied >> bin & 1 ? bins->lists[bin] : NULL, gap.from};
    bins->lists[bin] = entry;
    bins->occupied |= (uint64_t)1 << bin;
    bins->bytes += gap.to - gap.from;
}

static inline struct gap first_in_gap_bin(const struct space *space, const struct gap_bins *bins,
                                          size_t bin) {
    const struct binned_gap *entry = bins->lists[bin];
    return (struct gap){entry->from, address_of(entry + 1), region_at(space, entry->from)};
}

/* Returns false if none is sure to fit an object of `bytes`. */
static inline bool gap_bins_take(const struct space *space, struct gap_bins *bins, size_t bytes,
                                 struct gap *gap) {
    size_t bin = gap_bin_of(bytes);
    bin += (bins->occupied >> bin & 1) && gap_usable_bytes(first_in_gap_bin(space, bins, bin)) < bytes;
    if (!(bins->occupied >> bin))
        return false;
    bin += (size_t)__builtin_ctzll(bins->occupied >> bin);
    *gap = first_in_gap_bin(space, bins, bin);
    bins->bytes -= gap->to - gap->from;
    if (!(bins->lists[bin] = bins->lists[bin]->next))
        bins->occupied &= ~((uint64_t)1 << bin);
    return true;
}

/* The one way to find room among objects. Starts zeroed. */
struct gap_finder {
    struct gap_search search;
    struct gap_bins bins; /* what the search has passed over, and what was left of the gaps that were used */
};

static inline void gap_finder_forget(struct gap_finder *finder) {
    finder->search = (struct gap_search){0};
    finder->bins.occupied = finder->bins.bytes = 0;
}

/* Exchanges `*gap` for one that fits an object of `bytes`. Those under `least_bytes` are not worth finding.
 * Returns false, and leaves the gap empty, if the search has come to its end. */
static inline bool gap_finder_take(const struct space *space, struct gap_finder *finder, size_t bytes,
                                   size_t least_bytes, struct gap *gap) {
    if (gap->to - gap->from >= least_bytes)
        gap_bins_put(space, &finder->bins, *gap);
    if (gap_bins_take(space, &finder->bins, bytes, gap))
        return true;
    while (gap_next(space, &finder->search, least_bytes, gap) && gap_usable_bytes(*gap) < bytes)
        gap_bins_put(space, &finder->bins, *gap);
    return gap->region;
}

#endif
