/* Hands out and takes back small-object regions.
 *
 * The lowest committed region goes first, which keeps the heap dense and reuses warm memory. A free region's
 * bitmaps are clear. Running threads and the holder of the collection lock may enter, holding no arena's
 * lock. */
#ifndef CORE_HEAP_POOL_H
#define CORE_HEAP_POOL_H

#include "core/heap/commit.h"

/* From the given arena if it can, else from another. NULL at the limit or the end of the reservation. */
struct region *pool_take(struct space *space, unsigned arena_index, enum area area, enum requester requester);
void pool_give_back(struct space *space, struct region *region);

/* The lowest committed, free region of `bound`'s arena, if it is lower than `bound`; else NULL. */
struct region *pool_take_vacant_below(struct space *space, const struct region *bound, enum area area);

/* How many calls of pool_take are sure to succeed, if nobody else takes memory. Addresses are opened for
 * `wanted` of them. */
size_t pool_available_regions(struct space *space, enum requester requester, size_t wanted);

/* Committed granules that hold nothing. */
size_t pool_idle_bytes(struct space *space);

/* A fault on a huge page takes 0.1 ms, and up to 10 in a virtual machine, which no pause can afford. So
 * vacant regions are touched ahead: by the timer if it finds a processor to spare, and otherwise by the
 * threads that allocate. No pause need wait for either.
 *
 * When they run low, the pool wakes the timer, which should then call
 * this. It returns false if it gave way to another thread. */
bool pool_touch_ahead(struct space *space);

/* If the first says so, a thread that allocates should call the second, in a blocking region. That returns
 * false if there was nothing to touch. */
bool pool_is_scarce(const struct space *space, unsigned arena_index);
bool pool_touch_granule(struct space *space, unsigned arena_index);

/* If `start` begins a region, writes to the pages of its bitmaps, and changes nothing. A page that is read
 * before it is ever written faults twice, and interrupts the other processors. */
void pool_touch_bitmaps(const struct space *space, uintptr_t start);

#endif
