/* See invariants.h. */
#include "core/heap/invariants.h"

#include "core/heap/large.h"

static void region_check(const struct space *space, const struct region *region) {
    enum area area = region_area(region);
    uintptr_t start = region_start(space, region);
    CHECK(age_at(&space->map, (void *)start) == age_of_area(area));
    CHECK(*region_fate(space, region) == FATE_NONE && !region_has_pins(region) && !region->has_taken_cards);
    CHECK(!region->overflowed[TRACE_IN_PAUSE] && (!space->is_direct || generation_of_area(area) == GEN2));
    CHECK(region->live_bytes <= REGION_BYTES && region->resume_offset <= REGION_BYTES);
    CHECK(area == AREA_LARGE || (granule_is_committed(space, start) && !*vacancy_at(space, start)));
    /* Only a cycle's counts and logs outlast a pause. */
    enum cycle_state state = space_cycle_state(space);
    CHECK(region->traced_bytes == 0 || (cycle_is_collecting(state) && generation_of_area(area) == GEN2));
    CHECK(!is_tracked(space, (void *)start) || (area == AREA_GEN2 && cycle_is_compacting(state)));
    CHECK(!region->incoming || is_tracked(space, (void *)start));
}

static void nursery_check(const struct space *space, const struct nursery *nursery) {
    size_t spare_count = 0;
    for (const struct region *region = nursery->gen0; region; region = region->next)
        CHECK(region_area(region) == AREA_GEN0 && region->nursery == nursery->index);
    for (const struct region *region = nursery->spare; region; region = region->next, spare_count++)
        CHECK(region_area(region) == AREA_GEN0 && region->live_bytes == 0);
    CHECK(spare_count == nursery->spare_count);
    CHECK(nursery->arena_index < space->arena_count);
    CHECK(!nursery->between_pins.region || region_area(nursery->between_pins.region) == AREA_GEN0);
    CHECK(!nursery->open_gap.region || region_area(nursery->open_gap.region) == AREA_GEN0);
    CHECK(!nursery->pinned.region || region_area(nursery->pinned.region) == AREA_PINNED);
}

/* Returns how many of its granules are idle. */
static size_t check_small_side(const struct space *space, const struct arena *arena) {
    size_t vacant_regions = 0, idle_granules = 0, discarded_granules = 0;
    for (uintptr_t granule = arena->start; granule < arena->small_top; granule += GRANULE_BYTES) {
        unsigned users = granule == space->unused_region;
        for (uintptr_t at = granule; at < granule + GRANULE_BYTES; at += REGION_BYTES) {
            users += region_area(region_at(space, at)) != AREA_FREE;
            vacant_regions += *vacancy_at(space, at);
        }
        CHECK(granule_at(space, granule)->users == users);
        idle_granules += granule_is_committed(space, granule) && users == 0;
        discarded_granules += !granule_is_committed(space, granule);
    }
    CHECK(arena->vacant_regions == vacant_regions);
    CHECK(arena->discarded_granules == discarded_granules);
    return idle_granules;
}

/* The same. */
static size_t check_large_side(const struct space *space, const struct arena *arena) {
    size_t gap_bytes = 0, overlaps = 0, users = 0, idle_granules = 0;
    uintptr_t at = arena->large_bottom;
    for (const struct large_block *block = arena->lowest_block; block; block = block->higher) {
        CHECK(block->start == at);
        at = large_block_end(block);
        if (block->state == LARGE_FREE)
            gap_bytes += block->gap_bytes;
        else
            overlaps +=
                (round_up(at, GRANULE_BYTES) - round_down(block->start, GRANULE_BYTES)) / GRANULE_BYTES;
    }
    CHECK(at == arena->end && arena->large_gap_bytes == gap_bytes);
    for (at = arena->large_bottom; at < arena->end; at += GRANULE_BYTES) {
        users += granule_at(space, at)->users;
        idle_granules += granule_is_committed(space, at) && granule_at(space, at)->users == 0;
    }
    CHECK(users == overlaps);
    return idle_granules;
}

/* Returns the free bytes in its regions. */
static size_t check_gap_list(const struct space *space, const struct region *first, enum area area) {
    size_t free_bytes = 0;
    for (const struct region *region = first; region; region = region->next_with_gaps) {
        CHECK(region_area(region) == area && !is_tracked(space, (void *)region_start(space, region)));
        free_bytes += REGION_BYTES - region->live_bytes;
    }
    return free_bytes;
}

/* The timer may be touching memory ahead, which no pause stops; hence the lock. */
static void arena_check(const struct space *space, struct arena *arena) {
    lock_acquire(&arena->lock);
    CHECK(arena->start <= arena->small_top && arena->small_top <= arena->large_bottom);
    CHECK(arena->small_top <= arena->small_open && arena->large_open <= arena->large_bottom);
    CHECK(arena->idle_granules == check_small_side(space, arena) + check_large_side(space, arena));
    for (const struct region *region = arena->gen1; region; region = region->next)
        CHECK(region_area(region) == AREA_GEN1);
    size_t old_gap_bytes = check_gap_list(space, arena->with_gaps[AREA_GEN2], AREA_GEN2) +
                           check_gap_list(space, arena->with_small_gaps, AREA_GEN2);
    CHECK(arena->old_gap_bytes == old_gap_bytes);
    check_gap_list(space, arena->with_gaps[AREA_GEN0], AREA_GEN0);
    check_gap_list(space, arena->with_gaps[AREA_GEN1], AREA_GEN1);
    check_gap_list(space, arena->with_gaps[AREA_PINNED], AREA_PINNED);
    lock_release(&arena->lock);
}

static void recount_large_blocks(const struct arena *arena, struct subtotals *counted) {
    for (const struct large_block *block = arena->lowest_block; block; block = block->higher) {
        if (block->state != LARGE_IN_USE)
            continue;
        counted->object_bytes[large_block_area(block)] += block->bytes;
        counted->footprint_bytes[large_block_area(block)] += block->bytes;
        counted->large_reference_bytes += block->has_references ? block->bytes : 0;
    }
}

static struct subtotals recount(const struct space *space) {
    struct subtotals counted = {0};
    for_each_arena(arena, space) recount_large_blocks(arena, &counted);
    for_each_region(region, space) {
        enum area area = region_area(region);
        if (area != AREA_LARGE) {
            counted.object_bytes[area] += region->live_bytes;
            counted.footprint_bytes[area] += REGION_BYTES;
        }
    }
    return counted;
}

static void check_totals(const struct space *space) {
    const struct totals *kept = &space->totals;
    const struct subtotals counted = recount(space);
    size_t generation_bytes[GENERATION_COUNT] = {wrapping_total_of(kept, object_bytes[AREA_GEN0])};
    /* The regions of gen0 count whole spans, used or not. */
    CHECK(wrapping_total_of(kept, object_bytes[AREA_GEN0]) + space->gen0.allocated_bytes <=
          counted.object_bytes[AREA_GEN0]);
    for (enum area area = AREA_GEN1; area < AREA_COUNT; area++) {
        CHECK(wrapping_total_of(kept, object_bytes[area]) == counted.object_bytes[area]);
        CHECK(wrapping_total_of(kept, footprint_bytes[area]) == counted.footprint_bytes[area]);
        generation_bytes[generation_of_area(area)] += counted.object_bytes[area];
    }
    CHECK(wrapping_total_of(kept, large_reference_bytes) == counted.large_reference_bytes);
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        CHECK(kept->entered_bytes[generation] + wrapping_total_of(kept, carried_bytes[generation]) ==
              generation_bytes[generation]);
}

static void check_account(const struct space *space) {
    size_t granule_count = 0;
    for_each_arena(arena, space) lock_acquire_unordered(&arena->lock);
    for_each_arena(arena, space) {
        granule_count += (arena->small_top - arena->start) / GRANULE_BYTES - arena->discarded_granules;
        for (uintptr_t at = arena->large_bottom; at < arena->end; at += GRANULE_BYTES)
            granule_count += granule_is_committed(space, at);
    }
    CHECK(space->account.granule_count == granule_count);
    CHECK(load_relaxed(&space->account.committed_bytes) + space_unused_bytes(space) >=
          granule_count * GRANULE_COST_BYTES);
    for_each_arena(arena, space) lock_release(&arena->lock);
}

void space_check(const struct space *space) {
    require_paused(space);
    for_each_region(region, space) region_check(space, region);
    for_each_nursery(nursery, space) nursery_check(space, nursery);
    for_each_arena(arena, space) arena_check(space, arena);
    check_totals(space);
    check_account(space);
}
