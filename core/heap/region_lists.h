/* Lists of regions: arrays for a collection's own use, and the chains that each arena keeps. */
#ifndef CORE_HEAP_REGION_LISTS_H
#define CORE_HEAP_REGION_LISTS_H

#include "core/heap/space.h"

/* Has room for every region of the space, and takes memory only as far as it is used. */
struct region_list {
    struct region **regions;
    size_t count;
};

/* An empty one. The space has room for one of each name. */
static inline struct region_list region_list_named(const struct space *space, enum region_list_name name) {
    return (struct region_list){space->list_rooms[name], 0};
}

ALWAYS_INLINE void region_list_add(struct region_list *list, struct region *region) {
    list->regions[list->count++] = region;
}

/* For several threads at once. */
ALWAYS_INLINE void region_list_add_shared(struct region_list *list, struct region *region) {
    list->regions[add_relaxed(&list->count, 1)] = region;
}

/* The regions whose gaps can be allocated from. Any thread may enter, holding no arena's lock. */
void arena_offer_gaps(struct space *space, struct region *region, bool are_small);
struct region *arena_take_with_gaps(struct space *space, unsigned arena_index, enum area area,
                                    bool may_be_small);

/* Of those that are sure to have a gap of `bytes`, the one whose longest is shortest. */
struct region *arena_take_gen0_with_gap(struct space *space, unsigned arena_index, size_t bytes);
void arena_forget_gaps(struct space *space, enum area area);

/* Enters a gen1 region in its arena's list. */
void arena_list_gen1(struct space *space, struct region *region);

#endif
