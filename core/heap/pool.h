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

/* At creation. The least limit is just short of two granules with their tables, and large objects need one to
 * themselves. So under such a limit the first granule stays committed, and does without one of its regions,
 * which is never touched and not counted. */
void pool_fit_small_limit(struct space *space, unsigned arena_index);

/* The lowest committed, free region of `bound`'s arena, if it is lower than `bound`; else NULL. */
struct region *pool_take_vacant_below(struct space *space, const struct region *bound, enum area area);

/* How many calls of pool_take are sure to succeed, if nobody else takes memory. Addresses are opened for
 * `wanted` of them. */
size_t pool_available_regions(struct space *space, enum requester requester, size_t wanted);

/* Committed granules that hold nothing. */
size_t pool_idle_bytes(struct space *space);

/* For touching.h. A heap that is large and has no limit keeps up to so many vacant regions ready. The first
 * function commits a granule toward that and returns it, or 0. The second tells whether very few are left. */
enum { AHEAD_REGIONS = 32 };
uintptr_t pool_commit_ahead(struct space *space, unsigned arena_index);
bool pool_is_scarce(const struct space *space, unsigned arena_index);

#endif
