/* See trim.h. */
#include "core/heap/trim.h"

#include "core/heap/access.h"
#include "core/heap/gaps.h"
#include "core/heap/large.h"
#include "os/pages.h"

#include <string.h>

static void discard(struct space *space, struct arena *arena, uintptr_t granule) {
    granule_discard(space, arena, granule);
    if (granule >= arena->small_top)
        return;
    memset(vacancy_at(space, granule), false, REGIONS_PER_GRANULE);
    arena->vacant_regions -= REGIONS_PER_GRANULE;
    arena->discarded_granules++;
    arena->first_uncommitted = smaller(arena->first_uncommitted, granule);
}

/* Lets either side of the arena grow into addresses that the other no longer uses. */
static void retreat(struct space *space, struct arena *arena) {
    while (arena->small_top > arena->start && !granule_is_committed(space, arena->small_top - 1)) {
        space_unpoison(space, arena->small_top - GRANULE_BYTES, arena->small_top);
        store_relaxed(&arena->small_top, arena->small_top - GRANULE_BYTES);
        arena->discarded_granules--;
    }
    arena->first_uncommitted = smaller(arena->first_uncommitted, arena->small_top);
    large_retreat(space, arena);
}

/* Visits the large space and then the regions, each from the middle of the arena outwards. The lock is
 * dropped after each granule, since allocation needs it. */
static size_t trim_arena(struct space *space, struct arena *arena, size_t bytes, unsigned min_idle_ticks) {
    size_t trimmed_bytes = 0;
    lock_acquire(&arena->lock);
    uintptr_t large_bottom = arena->large_bottom, small_top = arena->small_top;
    size_t large_bytes = arena->end - large_bottom, used_bytes = large_bytes + (small_top - arena->start);
    for (size_t at = 0; at < used_bytes && trimmed_bytes < bytes && arena->idle_granules;
         at += GRANULE_BYTES) {
        uintptr_t address =
            at < large_bytes ? large_bottom + at : small_top - (at - large_bytes) - GRANULE_BYTES;
        struct granule *granule = granule_at(space, address);
        if (!granule_is_committed(space, address) || granule->users || granule->idle_ticks++ < min_idle_ticks)
            continue;
        discard(space, arena, address);
        trimmed_bytes += GRANULE_BYTES;
        lock_release(&arena->lock);
        lock_acquire(&arena->lock);
    }
    retreat(space, arena);
    lock_release(&arena->lock);
    return trimmed_bytes;
}

size_t trim_idle_granules(struct space *space, size_t bytes) {
    size_t trimmed_bytes = 0;
    for (unsigned i = 0; i < space->arena_count && trimmed_bytes < bytes; i++)
        trimmed_bytes += trim_arena(space, &space->arenas[i], bytes - trimmed_bytes, 0);
    return trimmed_bytes;
}

bool outside_charge(struct space *space, size_t bytes, bool may_trim) {
    struct commit_account *account = &space->account;
    if (may_trim && commit_headroom_bytes(space, FOR_PROGRAM) < bytes)
        trim_idle_granules(space, commit_excess_bytes(space) + bytes);
    if (commit_headroom_bytes(space, FOR_PROGRAM) < bytes &&
        add_relaxed(&account->drawn_bytes, bytes) + bytes >= commit_headroom_bytes(space, FOR_COLLECTOR))
        store_relaxed(&account->is_overdrawn, true);
    return commit_charge(space, bytes, FOR_COLLECTOR);
}

/* Nobody allocates from a region while it is listed. */
static void discard_gaps(const struct space *space, struct region *first) {
    enum { LEAST_DISCARDED_GAP_BYTES = 16 << 10 };
    for (struct region *region = first; region; region = region->next_with_gaps) {
        struct gap_search search = gap_search_of(space, region);
        for (struct gap gap; gap_next(space, &search, LEAST_DISCARDED_GAP_BYTES, &gap);)
            pages_discard((void *)gap.from, gap.to - gap.from);
    }
}

void trim_free_pages(struct space *space) {
    for_each_arena(arena, space) {
        lock_acquire(&arena->lock);
        for (enum area area = 0; area < AREA_COUNT; area++)
            discard_gaps(space, arena->with_gaps[area]);
        for (uintptr_t at = arena->start; at < arena->small_top; at += REGION_BYTES)
            if (*vacancy_at(space, at))
                range_discard(space, at, REGION_BYTES);
        for (const struct large_block *block = arena->lowest_block; block; block = block->higher)
            if (block->state == LARGE_FREE)
                pages_discard((void *)block->start, block->bytes);
        lock_release(&arena->lock);
    }
}

void trim_addresses(struct space *space) {
    for_each_arena(arena, space) {
        lock_acquire(&arena->lock);
        access_close_unused(space, arena);
        lock_release(&arena->lock);
    }
}

void trim_stale_granules(struct space *space, unsigned ticks) {
    for (unsigned i = 0; i < space->arena_count; i++)
        trim_arena(space, &space->arenas[i], SIZE_MAX, ticks);
    trim_addresses(space);
}
