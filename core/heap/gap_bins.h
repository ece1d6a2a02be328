/* Small gaps that one thread has found and not yet filled, sorted by size, so that each object gets a close
 * fit. The lists run through the gaps themselves. They start zeroed, and are valid for as long as the thread
 * owns the gaps' regions. */
#ifndef CORE_HEAP_GAP_BINS_H
#define CORE_HEAP_GAP_BINS_H

#include "core/heap/gaps.h"

enum {
    GAP_BIN_COUNT = 64,
    GAP_BIN_STEP_BYTES = 16,
    MAX_BINNED_GAP_BYTES = (GAP_BIN_COUNT - 1) * GAP_BIN_STEP_BYTES
};

struct binned_gap {
    struct binned_gap *next;
    uintptr_t to;
};

/* The gaps of bin i have at least i steps' worth of bytes. */
struct gap_bins {
    uint64_t occupied; /* a bit for each bin; the others' lists are stale */
    struct binned_gap *lists[GAP_BIN_COUNT];
};

/* Drops a gap that is too small for anything. */
static inline void gap_bins_put(const struct space *space, struct gap_bins *bins, struct gap gap) {
    if (gap.to - gap.from < MIN_SMALL_GAP_BYTES)
        return;
    size_t bin = smaller(gap_usable_bytes(gap), MAX_BINNED_GAP_BYTES) / GAP_BIN_STEP_BYTES;
    struct binned_gap *entry = (struct binned_gap *)gap.from;
    space_unpoison(space, gap.from, gap.from + sizeof *entry);
    *entry = (struct binned_gap){bins->occupied >> bin & 1 ? bins->lists[bin] : NULL, gap.to};
    bins->lists[bin] = entry;
    bins->occupied |= (uint64_t)1 << bin;
}

/* Returns false if none is sure to fit an object of `bytes`. */
static inline bool gap_bins_take(const struct space *space, struct gap_bins *bins, size_t bytes,
                                 struct gap *gap) {
    size_t least_bin = bytes / GAP_BIN_STEP_BYTES;
    if (least_bin < GAP_BIN_COUNT && (bins->occupied >> least_bin & 1)) {
        const struct binned_gap *closest = bins->lists[least_bin];
        least_bin += gap_usable_bytes((struct gap){address_of(closest), closest->to, NULL}) < bytes;
    }
    if (least_bin >= GAP_BIN_COUNT || !(bins->occupied >> least_bin))
        return false;
    size_t bin = least_bin + (size_t)__builtin_ctzll(bins->occupied >> least_bin);
    struct binned_gap *entry = bins->lists[bin];
    if (!(bins->lists[bin] = entry->next))
        bins->occupied &= ~((uint64_t)1 << bin);
    *gap = (struct gap){address_of(entry), entry->to, region_at(space, address_of(entry))};
    return true;
}

#endif
