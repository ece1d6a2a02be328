/* See region_lists.h. */
#include "core/heap/region_lists.h"

static size_t old_gap_bytes_of(const struct region *region) {
    return region_area(region) == AREA_GEN2 ? REGION_BYTES - region->live_bytes : 0;
}

void arena_offer_gaps(struct space *space, struct region *region, bool are_small) {
    struct arena *arena = arena_at(space, region_start(space, region));
    struct region **first = are_small ? &arena->with_small_gaps : &arena->with_gaps[region_area(region)];
    lock_acquire(&arena->lock);
    region->next_with_gaps = *first;
    *first = region;
    if (region_area(region) == AREA_GEN0)
        raise_to(&arena->gen0_gap_bound_bytes, (size_t)region->longest_gap_bytes + 1);
    add_relaxed(&arena->old_gap_bytes, old_gap_bytes_of(region));
    lock_release(&arena->lock);
}

struct region *arena_take_with_gaps(struct space *space, unsigned arena_index, enum area area,
                                    bool may_be_small) {
    struct arena *arena = &space->arenas[arena_index];
    lock_acquire(&arena->lock);
    struct region **first =
        may_be_small && !arena->with_gaps[area] ? &arena->with_small_gaps : &arena->with_gaps[area];
    struct region *region = *first;
    if (region) {
        *first = region->next_with_gaps;
        subtract_relaxed(&arena->old_gap_bytes, old_gap_bytes_of(region));
    }
    lock_release(&arena->lock);
    return region;
}

/* It is asked for every span, and the bound spares nearly all of them the lock. */
struct region *arena_take_gen0_with_gap(struct space *space, unsigned arena_index, size_t bytes) {
    struct arena *arena = &space->arenas[arena_index];
    if (bytes >= load_relaxed(&arena->gen0_gap_bound_bytes))
        return NULL;
    lock_acquire(&arena->lock);
    struct region **best = NULL;
    size_t bound_bytes = 0;
    for (struct region **link = &arena->with_gaps[AREA_GEN0]; *link; link = &(*link)->next_with_gaps) {
        size_t gap_bytes = (*link)->longest_gap_bytes;
        bound_bytes = larger(bound_bytes, gap_bytes + 1);
        if (gap_bytes >= bytes && (!best || gap_bytes < (*best)->longest_gap_bytes))
            best = link;
    }
    store_relaxed(&arena->gen0_gap_bound_bytes, bound_bytes);
    struct region *region = best ? *best : NULL;
    if (region)
        *best = region->next_with_gaps;
    lock_release(&arena->lock);
    return region;
}

void arena_forget_gaps(struct space *space, enum area area) {
    for_each_arena(arena, space) {
        lock_acquire(&arena->lock);
        arena->with_gaps[area] = NULL;
        if (area == AREA_GEN2) {
            arena->with_small_gaps = NULL;
            store_relaxed(&arena->old_gap_bytes, 0);
        }
        lock_release(&arena->lock);
    }
}

void arena_list_gen1(struct space *space, struct region *region) {
    struct arena *arena = arena_at(space, region_start(space, region));
    lock_acquire(&arena->lock);
    region->next = arena->gen1;
    arena->gen1 = region;
    lock_release(&arena->lock);
}
