/* See sweep.h. */
#include "core/heap/sweep.h"

#include "core/heap/direct.h"
#include "core/heap/nursery.h"
#include "core/heap/pool.h"
#include "core/heap/region_lists.h"
#include "core/policy/fullness.h"

void sweep_close_regions(struct space *space) {
    require_paused(space);
    arena_forget_gaps(space, AREA_GEN2);
    arena_forget_gaps(space, AREA_PINNED);
    for_each_nursery(nursery, space) {
        nursery->pinned = (struct gap){0}, nursery->pinned_search = (struct gap_search){0};
        nursery->old_sources[0] = nursery->old_sources[1] = (struct old_source){0};
    }
}

bool sweep_region(struct space *space, struct region *region) {
    CHECK(region->traced_bytes <= region->live_bytes);
    bitmap_clear_blocks(stale_starts_of(space), region_start(space, region), REGION_BYTES);
    direct_clear_scratch(space, region);
    if (region->traced_bytes < region->live_bytes)
        totals_remove(&space->totals, region_area(region), region->live_bytes - region->traced_bytes);
    region->live_bytes = region->traced_bytes;
    region->traced_bytes = 0;
    if (region->live_bytes)
        return true;
    pool_give_back(space, region);
    return false;
}

static size_t tail_bytes(const struct space *space, const struct region *region) {
    uintptr_t start = region_start(space, region), end = start + REGION_BYTES;
    uintptr_t used_end = bitmap_used_end(space->map.starts, start, end);
    uintptr_t last = used_end > start ? bitmap_previous(space->map.starts, start, used_end - WORD_BYTES) : 0;
    return last ? end - (last - space->map.header_bytes + object_bytes(object_at(last))) : REGION_BYTES;
}

void sweep_reopen_region(struct space *space, struct region *region) {
    region_set_tail(space, region, tail_bytes(space, region));
    gaps_reset(space, region);
    if (is_sparse(region_fullness(region), usual_waste))
        arena_offer_gaps(space, region, false);
    else if (region_area(region) == AREA_GEN2 && is_sparse(region_fullness(region), LEAST_WASTE))
        arena_offer_gaps(space, region, true);
}
