/* The running totals that policy works from.
 *
 * They are kept by double entry: a generation's object bytes always equal what has entered it since it was
 * last collected, plus what that collection carried over. Verify checks that, and recounts the rest. Every
 * field is atomic, and any thread may enter.
 *
 * A line of memory moves between processors some ten million times a second, which a large machine would
 * outrun. So each few processors have a tally of their own, and a total is the sum. Only what has entered is
 * kept in one place, since allocating threads read it. */
#ifndef CORE_HEAP_TOTALS_H
#define CORE_HEAP_TOTALS_H

#include "core/policy/tuning.h"
#include "os/atomics.h"
#include "os/threads.h"

/* What a region holds. The first three are the generations' small objects; the next two belong to gen2. */
enum area { AREA_GEN0, AREA_GEN1, AREA_GEN2, AREA_LARGE, AREA_PINNED, AREA_COUNT, AREA_FREE = AREA_COUNT };

ALWAYS_INLINE enum generation generation_of_area(enum area area) {
    return area == AREA_GEN0 ? GEN0 : (area == AREA_GEN1 ? GEN1 : GEN2);
}

ALWAYS_INLINE enum area area_of_generation(enum generation generation) {
    return generation == GEN0 ? AREA_GEN0 : (generation == GEN1 ? AREA_GEN1 : AREA_GEN2);
}

/* Where a young area's survivors go. */
ALWAYS_INLINE enum area area_after(enum area area) {
    return area == AREA_GEN0 ? AREA_GEN1 : AREA_GEN2;
}

/* What threads have allocated in gen0 since the last collection is counted in its account, not here. A figure
 * of one tally may wrap below zero. */
struct subtotals {
    _Alignas(UNSHARED_BYTES) size_t object_bytes[AREA_COUNT];
    size_t
        carried_bytes[GENERATION_COUNT]; /* even their sum wraps, if objects that entered are freed early */
    size_t allocated_bytes;              /* ever */
    size_t large_reference_bytes;        /* the part of the large space that may hold references */
    size_t footprint_bytes[AREA_COUNT];  /* of regions or large blocks; not kept for gen0 */
    size_t tail_bytes[AREA_COUNT];       /* the part of that after each region's last object */
};

enum { PROCESSORS_PER_TALLY = 8, MOST_TALLIES = 16 };

/* Starts zeroed. */
struct totals {
    unsigned last_tally; /* that is in use; immutable once threads allocate */
    _Alignas(UNSHARED_BYTES) size_t entered_bytes[GENERATION_COUNT];
    struct subtotals tallies[MOST_TALLIES];
};

ALWAYS_INLINE struct subtotals *own_tally(struct totals *totals) {
    unsigned count = totals->last_tally + 1;
    return &totals->tallies[count > 1 ? thread_processor() / PROCESSORS_PER_TALLY % count : 0];
}

ALWAYS_INLINE size_t totals_sum(const struct totals *totals, const size_t *first_figure) {
    size_t sum = 0;
    for (unsigned i = 0; i <= totals->last_tally; i++)
        sum += load_relaxed(first_figure + i * sizeof(struct subtotals) / sizeof(size_t));
    return sum;
}

/* While threads run, the sum may catch what one took off and miss what another had added. */
ALWAYS_INLINE size_t at_least_zero(size_t sum) {
    return sum > SIZE_MAX / 2 ? 0 : sum;
}

#define wrapping_total_of(totals, figure) totals_sum(totals, &(totals)->tallies[0].figure)
#define total_of(totals, figure) at_least_zero(wrapping_total_of(totals, figure))
#define totals_add(totals, figure, bytes) add_relaxed(&own_tally(totals)->figure, bytes)

ALWAYS_INLINE void totals_put_back(struct totals *totals, enum area area, size_t bytes) {
    struct subtotals *tally = own_tally(totals);
    add_relaxed(&tally->object_bytes[area], bytes);
    add_relaxed(&tally->carried_bytes[generation_of_area(area)], bytes);
}

/* Objects that are dead, or that a collection has taken up and may put back. */
ALWAYS_INLINE void totals_remove(struct totals *totals, enum area area, size_t bytes) {
    totals_put_back(totals, area, -bytes);
}

/* Room that is lost to the generation's budget, whether or not objects were put there. */
ALWAYS_INLINE void totals_charge(struct totals *totals, enum generation generation, size_t bytes) {
    add_relaxed(&totals->entered_bytes[generation], bytes);
    totals_add(totals, carried_bytes[generation], -bytes);
}

/* Objects that are new to the area's generation. */
ALWAYS_INLINE void totals_enter(struct totals *totals, enum area area, size_t bytes) {
    totals_add(totals, object_bytes[area], bytes);
    add_relaxed(&totals->entered_bytes[generation_of_area(area)], bytes);
}

/* In a pause: starts counting afresh what enters the generation, and returns the old count. */
ALWAYS_INLINE size_t totals_restart(struct totals *totals, enum generation generation) {
    size_t bytes = exchange_ordered(&totals->entered_bytes[generation], 0);
    totals_add(totals, carried_bytes[generation], bytes);
    return bytes;
}

#endif
