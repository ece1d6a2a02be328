/* Finds the free stretches of a region from its bitmap of starts. This is the lazy half of sweeping: a swept
 * region costs nothing more until somebody wants to allocate in it.
 *
 * A search only moves forward, and belongs to the one thread that allocates from what it covers. */
#ifndef CORE_HEAP_GAPS_H
#define CORE_HEAP_GAPS_H

#include "core/heap/space.h"

/* Gaps under the first size are worth the search only when memory is wanted. */
enum { MIN_GAP_BYTES = 512, MIN_SMALL_GAP_BYTES = 32 };

/* Free bytes [from, to) of `region`. An object placed there starts there with its header, and must leave a
 * word spare. */
struct gap {
    uintptr_t from, to;
    struct region *region;
};

ALWAYS_INLINE bool gap_fits(const struct gap *gap, size_t bytes) {
    return gap->from + bytes + WORD_BYTES <= gap->to;
}

/* Only the end of a region truly needs that word. Without it an object fits where one of its size has died.
 */
ALWAYS_INLINE size_t gap_usable_bytes(struct gap gap) {
    return excess(gap.to - gap.from, gap.to % REGION_BYTES ? 0 : WORD_BYTES);
}

/* After objects were placed in the gap, outside gen0. */
ALWAYS_INLINE void gap_note_filled(struct space *space, const struct gap *gap) {
    if (gap->to % REGION_BYTES == 0)
        region_set_tail(space, gap->region, gap->to - gap->from);
}

/* The part of a region that is yet to be searched. Neither end is inside an object. */
struct gap_search {
    uintptr_t at, end, prefetched_to;
    int vain_reads, doublings; /* see gap_next, as are the rest */
    uint32_t alike_bytes, alike_reads;
};

ALWAYS_INLINE struct gap_search gap_search_of(const struct space *space, const struct region *region) {
    uintptr_t start = region_start(space, region);
    return (struct gap_search){.at = start, .end = start + REGION_BYTES};
}

/* The next gap of at least `least_bytes`. Returns false, and leaves the gap empty, if there is none. */
bool gap_next(const struct space *space, struct gap_search *search, size_t least_bytes, struct gap *gap);

/* Prepares a region whose starts were just set to its survivors: poisons the gaps, and
 * in gen0 ends the walk after each survivor and notes the longest gap. */
void gaps_reset(const struct space *space, struct region *region);

#endif
