/* See pool.h. */
#include "core/heap/pool.h"

#include "core/heap/large.h"
#include "os/pages.h"

#include <string.h>

/* A small heap is not worth the memory, and under a limit none can be spared. */
enum { LOW_VACANT_REGIONS = 16, AHEAD_REGIONS = 32, MIN_TOUCHED_AHEAD_HEAP_BYTES = 64 << 20 };

static bool touches_ahead(const struct space *space) {
    return !load_relaxed(&space->account.limit_bytes) &&
           load_relaxed(&space->account.committed_bytes) >= MIN_TOUCHED_AHEAD_HEAP_BYTES;
}

static uint8_t *vacancy_at(const struct space *space, uintptr_t address) {
    return table_entry(space->vacant, address, REGION_SHIFT);
}

/* The first address in [from, to) whose entry is `value`, or else `to`. */
static uintptr_t find_entry(struct byte_table table, unsigned shift, uintptr_t from, uintptr_t to,
                            int value) {
    const uint8_t *first = table_entry(table, from, shift);
    const uint8_t *found = from < to ? memchr(first, value, (to - from) >> shift) : NULL;
    return found ? from + ((size_t)(found - first) << shift) : to;
}

/* Returns the granule, or 0. */
static uintptr_t commit_lowest_granule(struct space *space, struct arena *arena, enum requester requester) {
    uintptr_t granule =
        find_entry(space->committed, GRANULE_SHIFT, arena->first_uncommitted, arena->small_top, 0);
    arena->first_uncommitted = granule;
    if (granule == arena->large_bottom || !granules_commit(space, arena, granule, granule + 1, requester))
        return 0;
    if (granule < arena->small_top)
        arena->discarded_granules--;
    else
        store_relaxed(&arena->small_top, granule + GRANULE_BYTES);
    memset(vacancy_at(space, granule), true, REGIONS_PER_GRANULE);
    arena->vacant_regions += REGIONS_PER_GRANULE;
    arena->first_vacant = smaller(arena->first_vacant, granule);
    return granule;
}

/* What the collector committed out of its reserve stays the collector's once it is vacant again. */
static size_t withheld_regions(const struct space *space, enum requester requester) {
    return requester == FOR_PROGRAM ? commit_excess_bytes(space) / REGION_BYTES : 0;
}

static uintptr_t lowest_vacancy(const struct space *space, struct arena *arena) {
    return arena->first_vacant =
               find_entry(space->vacant, REGION_SHIFT, arena->first_vacant, arena->small_top, true);
}

static struct region *occupy(struct space *space, struct arena *arena, uintptr_t start) {
    *vacancy_at(space, start) = false;
    arena->vacant_regions--;
    granules_add_user(space, arena, start, start + 1);
    return region_at(space, start);
}

static struct region *take_from(struct space *space, struct arena *arena, enum requester requester) {
    struct region *region = NULL;
    lock_acquire(&arena->lock);
    if (arena->vacant_regions > withheld_regions(space, requester) ||
        commit_lowest_granule(space, arena, requester))
        region = occupy(space, arena, lowest_vacancy(space, arena));
    bool is_low = arena->is_running_low |= arena->vacant_regions < LOW_VACANT_REGIONS;
    lock_release(&arena->lock);
    if (is_low && touches_ahead(space) && !load_relaxed(&space->wants_pages) &&
        !exchange_ordered(&space->wants_pages, true))
        futex_wake_all(&space->wants_pages);
    return region;
}

static struct region *put_to_use(struct space *space, struct region *region, enum area area) {
    if (region) {
        region->gap_offset = region->live_bytes = 0;
        region_set_area(space, region, area);
    }
    return region;
}

static struct region *take_from_any(struct space *space, unsigned arena_index, enum requester requester) {
    struct region *region = NULL;
    for (unsigned i = 0; !region && i < space->arena_count; i++)
        region = take_from(space, &space->arenas[(arena_index + i) % space->arena_count], requester);
    return region;
}

struct region *pool_take(struct space *space, unsigned arena_index, enum area area,
                         enum requester requester) {
    if (requester == FOR_PROGRAM && commit_failure_is_due(space))
        return NULL;
    bool promised = requester == FOR_PROMISE;
    if (promised) /* use up what is committed before going past a limit that has just been lowered */
        requester = FOR_COLLECTOR;
    struct region *region = take_from_any(space, arena_index, requester);
    /* The large space's idle granules may be using up the limit, or the addresses. */
    for (bool may_help = true; !region && may_help; region = take_from_any(space, arena_index, requester))
        may_help = pool_trim(space, GRANULE_BYTES);
    if (!region && promised)
        region = take_from_any(space, arena_index, FOR_PROMISE);
    return put_to_use(space, region, area);
}

struct region *pool_take_vacant_below(struct space *space, const struct region *bound, enum area area) {
    uintptr_t bound_start = region_start(space, bound);
    struct arena *arena = arena_at(space, bound_start);
    lock_acquire(&arena->lock);
    uintptr_t start = lowest_vacancy(space, arena);
    struct region *region = start < bound_start ? occupy(space, arena, start) : NULL;
    lock_release(&arena->lock);
    return put_to_use(space, region, area);
}

void pool_give_back(struct space *space, struct region *region) {
    uintptr_t start = region_start(space, region);
    struct arena *arena = arena_at(space, start);
    space_poison(space, start, start + REGION_BYTES);
    region_set_area(space, region, AREA_FREE);
    lock_acquire(&arena->lock);
    *vacancy_at(space, start) = true;
    arena->first_vacant = smaller(arena->first_vacant, start);
    arena->vacant_regions++;
    granules_remove_user(space, arena, start, start + 1);
    lock_release(&arena->lock);
}

size_t pool_available_regions(struct space *space, enum requester requester) {
    size_t vacant_regions = 0, unused_granules = 0;
    for (struct arena *arena = space->arenas; arena < space->arenas + space->arena_count; arena++) {
        lock_acquire(&arena->lock);
        vacant_regions += arena->vacant_regions;
        unused_granules +=
            (arena->large_bottom - arena->small_top) / GRANULE_BYTES + arena->discarded_granules;
        lock_release(&arena->lock);
    }
    size_t affordable_granules = commit_headroom_bytes(space, requester) / GRANULE_COST_BYTES;
    vacant_regions -= smaller(vacant_regions, withheld_regions(space, requester) * space->arena_count);
    return vacant_regions + smaller(unused_granules, affordable_granules) * REGIONS_PER_GRANULE;
}

size_t pool_idle_bytes(struct space *space) {
    size_t granules = 0;
    for (struct arena *arena = space->arenas; arena < space->arenas + space->arena_count; arena++) {
        lock_acquire(&arena->lock);
        granules += arena->idle_granules;
        lock_release(&arena->lock);
    }
    return granules * GRANULE_BYTES;
}

static uintptr_t commit_ahead(struct space *space, struct arena *arena) {
    lock_acquire(&arena->lock);
    arena->is_running_low &= arena->vacant_regions < AHEAD_REGIONS && touches_ahead(space);
    uintptr_t granule = arena->is_running_low ? commit_lowest_granule(space, arena, FOR_COLLECTOR) : 0;
    lock_release(&arena->lock);
    return granule;
}

/* The count is bounded, since the caller has other work and the program may be faster. If a trim comes
 * in between, the granule stays resident until it is next committed, which wastes no more than its size. */
void pool_touch_ahead(struct space *space) {
    for (struct arena *arena = space->arenas; arena < space->arenas + space->arena_count; arena++) {
        uintptr_t granule;
        for (size_t i = 0; i < AHEAD_REGIONS && (granule = commit_ahead(space, arena)); i++)
            pages_populate((void *)granule, GRANULE_BYTES);
    }
}

/* ---- Giving memory back ---- */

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

size_t pool_trim(struct space *space, size_t bytes) {
    size_t trimmed_bytes = 0;
    for (unsigned i = 0; i < space->arena_count && trimmed_bytes < bytes; i++)
        trimmed_bytes += trim_arena(space, &space->arenas[i], bytes - trimmed_bytes, 0);
    return trimmed_bytes;
}

bool pool_charge(struct space *space, size_t bytes, enum requester requester) {
    return commit_charge(space, bytes, requester) ||
           (pool_trim(space, bytes) && commit_charge(space, bytes, requester));
}

void pool_scrape(struct space *space) {
    for (struct arena *arena = space->arenas; arena < space->arenas + space->arena_count; arena++) {
        lock_acquire(&arena->lock);
        for (uintptr_t at = arena->start; at < arena->small_top; at += REGION_BYTES)
            if (*vacancy_at(space, at))
                pages_discard((void *)at, REGION_BYTES);
        for (const struct large_block *block = arena->lowest_block; block; block = block->higher)
            if (block->state == LARGE_FREE)
                pages_discard((void *)block->start, block->bytes);
        lock_release(&arena->lock);
    }
}

void pool_trim_stale(struct space *space, unsigned ticks) {
    for (unsigned i = 0; i < space->arena_count; i++)
        trim_arena(space, &space->arenas[i], SIZE_MAX, ticks);
}

/* ---- Lists ---- */

void pool_offer_gaps(struct space *space, struct region *region) {
    struct arena *arena = arena_at(space, region_start(space, region));
    lock_acquire(&arena->lock);
    region->next_with_gaps = arena->with_gaps[region_area(region)];
    arena->with_gaps[region_area(region)] = region;
    lock_release(&arena->lock);
}

struct region *pool_take_with_gaps(struct space *space, unsigned arena_index, enum area area) {
    struct arena *arena = &space->arenas[arena_index];
    lock_acquire(&arena->lock);
    struct region *region = arena->with_gaps[area];
    if (region)
        arena->with_gaps[area] = region->next_with_gaps;
    lock_release(&arena->lock);
    return region;
}

void pool_forget_gaps(struct space *space, enum area area) {
    for (struct arena *arena = space->arenas; arena < space->arenas + space->arena_count; arena++) {
        lock_acquire(&arena->lock);
        arena->with_gaps[area] = NULL;
        lock_release(&arena->lock);
    }
}

void pool_list_gen1(struct space *space, struct region *region) {
    struct arena *arena = arena_at(space, region_start(space, region));
    lock_acquire(&arena->lock);
    region->next = arena->gen1;
    arena->gen1 = region;
    lock_release(&arena->lock);
}
