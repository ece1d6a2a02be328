/* The running totals that policy works from.
 *
 * They are kept by double entry: a generation's object bytes always equal what has entered it since it was
 * last collected, plus what that collection carried over. Verify checks that, and recounts the rest. Every
 * field is atomic, and any thread may enter. */
#ifndef CORE_HEAP_TOTALS_H
#define CORE_HEAP_TOTALS_H

#include "core/policy/tuning.h"
#include "os/atomics.h"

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

/* What threads have allocated in gen0 since the last collection is counted in its account, not here. */
struct totals {
    size_t object_bytes[AREA_COUNT];
    size_t footprint_bytes[AREA_COUNT]; /* of regions or large blocks; not kept for gen0 */
    size_t tail_bytes[AREA_COUNT];      /* the part of that after each region's last object */
    size_t large_reference_bytes;       /* the part of the large space that may hold references */
    size_t entered_bytes[GENERATION_COUNT];
    size_t carried_bytes[GENERATION_COUNT]; /* wraps below zero if objects that entered are freed early */
    size_t allocated_bytes;                 /* ever */
};

/* Objects that are new to the area's generation. */
ALWAYS_INLINE void totals_enter(struct totals *totals, enum area area, size_t bytes) {
    add_relaxed(&totals->object_bytes[area], bytes);
    add_relaxed(&totals->entered_bytes[generation_of_area(area)], bytes);
}

/* Room that is lost to the generation's budget, although no object has entered it. */
ALWAYS_INLINE void totals_charge(struct totals *totals, enum generation generation, size_t bytes) {
    add_relaxed(&totals->entered_bytes[generation], bytes);
    subtract_relaxed(&totals->carried_bytes[generation], bytes);
}

/* Objects that are dead, or that a collection has taken up and may put back. */
ALWAYS_INLINE void totals_remove(struct totals *totals, enum area area, size_t bytes) {
    subtract_relaxed(&totals->object_bytes[area], bytes);
    subtract_relaxed(&totals->carried_bytes[generation_of_area(area)], bytes);
}

ALWAYS_INLINE void totals_put_back(struct totals *totals, enum area area, size_t bytes) {
    add_relaxed(&totals->object_bytes[area], bytes);
    add_relaxed(&totals->carried_bytes[generation_of_area(area)], bytes);
}

/* In a pause: starts counting afresh what enters the generation, and returns the old count. */
ALWAYS_INLINE size_t totals_restart(struct totals *totals, enum generation generation) {
    size_t bytes = exchange_ordered(&totals->entered_bytes[generation], 0);
    add_relaxed(&totals->carried_bytes[generation], bytes);
    return bytes;
}

#endif
