/* See pool.h. */
#include "core/heap/pool.h"

#include "core/heap/access.h"
#include "core/heap/trim.h"

#include <string.h>

/* A heap with few small objects is not worth the memory, unless it has had that much before. Under a hard
 * limit none can be spared, nor near a soft one. */
enum { MIN_TOUCHED_AHEAD_HEAP_BYTES = 256 << 20 };

/* Of vacant regions. Under the first, which is about what a short pause copies into, allocating threads touch
 * more; under the second the timer is woken. */
enum { SCARCE_REGIONS = 12, LOW_REGIONS = 20 };

static bool touches_ahead(const struct space *space) {
    size_t bytes = load_relaxed(&space->account.committed_bytes);
    size_t later_bytes = bytes + AHEAD_REGIONS * (size_t)REGION_BYTES;
    bool is_growing_back = later_bytes < load_relaxed(&space->account.peak_bytes);
    size_t small_bytes = 0;
    for_each_arena(arena, space) small_bytes += load_relaxed(&arena->small_top) - arena->start;
    return !load_relaxed(&space->account.limit_bytes) &&
           later_bytes < load_relaxed(&space->account.soft_limit_bytes) &&
           (smaller(small_bytes, bytes) >= MIN_TOUCHED_AHEAD_HEAP_BYTES || is_growing_back);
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
    if (granule == arena->large_bottom || !access_open_small(space, arena, granule + GRANULE_BYTES) ||
        !granules_commit(space, arena, granule, granule + 1, requester))
        return 0;
    if (granule < arena->small_top)
        arena->discarded_granules--;
    else
        store_relaxed(&arena->small_top, granule + GRANULE_BYTES);
    access_note_growth(space, arena);
    memset(vacancy_at(space, granule), true, REGIONS_PER_GRANULE);
    arena->vacant_regions += REGIONS_PER_GRANULE;
    arena->first_vacant = smaller(arena->first_vacant, granule);
    return granule;
}

/* The collector may commit its reserve, which takes the count past what the program is allowed. When those
 * regions become vacant they stay committed, so the program could take them without being charged, and the
 * reserve would be gone. Therefore that many vacant regions are withheld from the program. */
static size_t withheld_regions(const struct space *space, enum requester requester) {
    return requester == FOR_PROGRAM ? commit_excess_bytes(space) / REGION_BYTES : 0;
}

static uintptr_t lowest_vacancy(const struct space *space, struct arena *arena) {
    return arena->first_vacant =
               find_entry(space->vacant, REGION_SHIFT, arena->first_vacant, arena->small_top, true);
}

static struct region *occupy(struct space *space, struct arena *arena, uintptr_t start) {
    require_locked(&arena->lock);
    CHECK(*vacancy_at(space, start));
    *vacancy_at(space, start) = false;
    arena->vacant_regions--;
    granules_add_user(space, arena, start, start + 1);
    return region_at(space, start);
}

/* Only a hint, so a late write does no harm. */
static void set_scarce(struct arena *arena, bool is_scarce) {
    if (load_relaxed(&arena->is_scarce) != is_scarce)
        store_relaxed(&arena->is_scarce, is_scarce);
}

static struct region *take_from(struct space *space, struct arena *arena, enum requester requester) {
    struct region *region = NULL;
    lock_acquire(&arena->lock);
    if (arena->vacant_regions > withheld_regions(space, requester) ||
        commit_lowest_granule(space, arena, requester))
        region = occupy(space, arena, lowest_vacancy(space, arena));
    bool is_low = arena->is_running_low |= arena->vacant_regions < LOW_REGIONS;
    bool is_scarce = arena->vacant_regions < SCARCE_REGIONS;
    lock_release(&arena->lock);
    is_low = is_low && touches_ahead(space);
    set_scarce(arena, is_low && is_scarce);
    if (is_low)
        timer_ring(&space->needs_care);
    return region;
}

static struct region *put_to_use(struct space *space, struct region *region, enum area area) {
    if (region) {
        region->resume_offset = region->live_bytes = region->last_pin_count = region->last_pinned_bytes = 0;
        region->pins = (struct pins){0};
        region_set_area(space, region, area);
    }
    return region;
}

static struct region *take_from_any(struct space *space, unsigned arena_index, enum requester requester) {
    struct region *region = NULL;
    for (unsigned i = 0; !region && i < space->arena_count; i++)
        region = take_from(space, &space->arenas[nth_nearest_arena(space, arena_index, i)], requester);
    return region;
}

struct region *pool_take(struct space *space, unsigned arena_index, enum area area,
                         enum requester requester) {
    if (requester == FOR_PROGRAM && commit_failure_is_due(space))
        return NULL;
    bool promised = requester == FOR_RESERVED_ROOM;
    if (promised) /* use up what is committed before going past a limit that has just been lowered */
        requester = FOR_COLLECTOR;
    struct region *region = take_from_any(space, arena_index, requester);
    /* The large space's idle granules may be using up the limit, or the addresses. */
    for (bool may_help = true; !region && may_help; region = take_from_any(space, arena_index, requester))
        may_help = trim_idle_granules(space, GRANULE_BYTES);
    if (!region && promised)
        region = take_from_any(space, arena_index, FOR_RESERVED_ROOM);
    return put_to_use(space, region, area);
}

void pool_fit_small_limit(struct space *space, unsigned arena_index) {
    struct arena *arena = &space->arenas[arena_index];
    size_t limit_bytes = load_relaxed(&space->account.limit_bytes);
    if (!limit_bytes || limit_bytes >= 2 * GRANULE_COST_BYTES + REGION_BYTES ||
        space->huge_pages == HUGE_PAGES_ALWAYS)
        return;
    lock_acquire(&arena->lock);
    if ((space->unused_region = commit_lowest_granule(space, arena, FOR_COLLECTOR))) {
        occupy(space, arena, space->unused_region);
        commit_refund(space, REGION_BYTES);
    }
    lock_release(&arena->lock);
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
    CHECK(region_area(region) != AREA_FREE && !region->incoming);
    space_poison(space, start, start + REGION_BYTES);
    region_set_area(space, region, AREA_FREE);
    lock_acquire(&arena->lock);
    *vacancy_at(space, start) = true;
    arena->first_vacant = smaller(arena->first_vacant, start);
    arena->vacant_regions++;
    granules_remove_user(space, arena, start, start + 1);
    lock_release(&arena->lock);
}

/* Returns how many granules it could still commit, having tried to make that `wanted`. */
static size_t open_granules(struct space *space, struct arena *arena, size_t wanted) {
    size_t fresh_bytes = excess(wanted, arena->discarded_granules) * GRANULE_BYTES;
    access_open_small(space, arena, smaller(arena->small_top + fresh_bytes, arena->large_bottom));
    return arena->discarded_granules +
           (smaller(arena->small_open, arena->large_bottom) - arena->small_top) / GRANULE_BYTES;
}

size_t pool_available_regions(struct space *space, enum requester requester, size_t wanted) {
    size_t affordable_granules = commit_headroom_bytes(space, requester) / GRANULE_COST_BYTES;
    size_t wanted_granules = smaller(wanted / REGIONS_PER_GRANULE + 1, affordable_granules);
    size_t vacant_regions = 0, unused_granules = 0;
    for_each_arena(arena, space) {
        lock_acquire(&arena->lock);
        vacant_regions += arena->vacant_regions;
        unused_granules += open_granules(space, arena, excess(wanted_granules, unused_granules));
        lock_release(&arena->lock);
    }
    vacant_regions -= smaller(vacant_regions, withheld_regions(space, requester) * space->arena_count);
    return vacant_regions + smaller(unused_granules, affordable_granules) * REGIONS_PER_GRANULE;
}

size_t pool_idle_bytes(struct space *space) {
    size_t granules = 0;
    for_each_arena(arena, space) {
        lock_acquire(&arena->lock);
        granules += arena->idle_granules;
        lock_release(&arena->lock);
    }
    return granules * GRANULE_BYTES;
}

uintptr_t pool_commit_ahead(struct space *space, unsigned arena_index) {
    struct arena *arena = &space->arenas[arena_index];
    lock_acquire(&arena->lock);
    arena->is_running_low &= arena->vacant_regions < AHEAD_REGIONS && touches_ahead(space);
    uintptr_t granule = arena->is_running_low ? commit_lowest_granule(space, arena, FOR_COLLECTOR) : 0;
    set_scarce(arena, granule && arena->vacant_regions < SCARCE_REGIONS);
    lock_release(&arena->lock);
    return granule;
}

bool pool_is_scarce(const struct space *space, unsigned arena_index) {
    return load_relaxed(&space->arenas[arena_index].is_scarce);
}
