/* See region_lists.h. */
#include "core/heap/region_lists.h"

#include "os/pages.h"

static size_t mapped_bytes(const struct space *space) {
    return round_up(space->map.bytes / REGION_BYTES * sizeof(struct region *), HUGE_PAGE_BYTES);
}

bool region_list_create(struct region_list *list, const struct space *space) {
    *list = (struct region_list){.regions = pages_reserve(mapped_bytes(space))};
    return list->regions != NULL;
}

void region_list_destroy(struct region_list *list, const struct space *space) {
    pages_release(list->regions, mapped_bytes(space));
}

void arena_offer_gaps(struct space *space, struct region *region) {
    struct arena *arena = arena_at(space, region_start(space, region));
    lock_acquire(&arena->lock);
    region->next_with_gaps = arena->with_gaps[region_area(region)];
    arena->with_gaps[region_area(region)] = region;
    lock_release(&arena->lock);
}

struct region *arena_take_with_gaps(struct space *space, unsigned arena_index, enum area area) {
    struct arena *arena = &space->arenas[arena_index];
    lock_acquire(&arena->lock);
    struct region *region = arena->with_gaps[area];
    if (region)
        arena->with_gaps[area] = region->next_with_gaps;
    lock_release(&arena->lock);
    return region;
}

void arena_forget_gaps(struct space *space, enum area area) {
    for_each_arena(arena, space) {
        lock_acquire(&arena->lock);
        arena->with_gaps[area] = NULL;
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
