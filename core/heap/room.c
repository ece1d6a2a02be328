/* See room.h. */
#include "core/heap/room.h"

#include "core/heap/large.h"
#include "core/heap/pool.h"
#include "core/heap/trim.h"

size_t space_entered_bytes(const struct space *space, enum generation generation) {
    if (generation != GEN0)
        return load_relaxed(&space->totals.entered_bytes[generation]);
    size_t bytes = 0;
    for_each_nursery(nursery, space) bytes += load_relaxed(&nursery->allocated_bytes);
    return bytes;
}

size_t space_allocated_bytes(const struct space *space) {
    return load_relaxed(&space->totals.allocated_bytes) + space_entered_bytes(space, GEN0);
}

struct area_sizes space_sizes(const struct space *space) {
    struct area_sizes sizes;
    for (enum area area = 0; area < AREA_COUNT; area++) {
        sizes.object_bytes[area] = load_relaxed(&space->totals.object_bytes[area]);
        sizes.free_bytes[area] =
            excess(load_relaxed(&space->totals.footprint_bytes[area]), sizes.object_bytes[area]);
    }
    for_each_arena(arena, space) sizes.free_bytes[AREA_LARGE] += load_relaxed(&arena->large_gap_bytes);
    for (enum area area = 0; area < AREA_COUNT; area++)
        sizes.fragmented_bytes[area] =
            excess(sizes.free_bytes[area], load_relaxed(&space->totals.tail_bytes[area]));
    sizes.object_bytes[AREA_GEN0] += space_entered_bytes(space, GEN0);
    return sizes;
}

size_t space_young_footprint_bytes(const struct space *space) {
    size_t bytes = load_relaxed(&space->totals.footprint_bytes[AREA_GEN1]) +
                   load_relaxed(&space->totals.object_bytes[AREA_GEN0]);
    for_each_nursery(nursery, space) bytes += round_up(load_relaxed(&nursery->allocated_bytes), REGION_BYTES);
    return bytes;
}

size_t space_old_footprint_bytes(const struct space *space) {
    size_t bytes = 0;
    for (enum area area = AREA_GEN2; area < AREA_COUNT; area++)
        bytes += load_relaxed(&space->totals.footprint_bytes[area]);
    return bytes;
}

static size_t room_in_granules(const struct space *space, size_t granules) {
    size_t used_bytes = commit_excess_bytes(space) + space_old_footprint_bytes(space) +
                        load_relaxed(&space->totals.footprint_bytes[AREA_GEN1]);
    return excess(smaller(granules, space->map.bytes / GRANULE_BYTES) * GRANULE_BYTES, used_bytes);
}

size_t room_bytes(const struct space *space) {
    return room_in_granules(space, load_relaxed(&space->account.granule_count) +
                                       commit_headroom_bytes(space, FOR_PROGRAM) / GRANULE_COST_BYTES);
}

size_t room_under_bytes(const struct space *space, size_t limit_bytes) {
    size_t outside_bytes = excess(load_relaxed(&space->account.committed_bytes),
                                  load_relaxed(&space->account.granule_count) * GRANULE_COST_BYTES);
    return room_in_granules(space, excess(limit_bytes, outside_bytes) / GRANULE_COST_BYTES);
}

size_t room_in_old_gaps_bytes(const struct space *space) {
    size_t bytes = 0;
    for_each_arena(arena, space) bytes += load_relaxed(&arena->old_gap_bytes);
    return bytes;
}

/* Idle granules of the large space count against the limit, but are no use for copying. */
size_t room_for_copies(struct space *space, size_t wanted_regions) {
    require_paused(space);
    size_t available = pool_available_regions(space, FOR_COLLECTOR, wanted_regions);
    if (available >= wanted_regions || pool_idle_bytes(space) <= available * REGION_BYTES)
        return available;
    trim_idle_granules(space, (wanted_regions - available) * REGION_BYTES);
    return pool_available_regions(space, FOR_COLLECTOR, wanted_regions);
}

bool room_fits(struct space *space, size_t bytes) {
    require_paused(space);
    if (bytes >= space->large_object_bytes)
        return large_has_room(space, bytes);
    for_each_nursery(nursery, space) {
        if (nursery_has_gap(space, nursery, bytes))
            return true;
    }
    return pool_available_regions(space, FOR_PROGRAM, 1) > 0;
}

size_t room_for_largest_object(const struct space *space) {
    size_t limit_bytes = load_relaxed(&space->account.limit_bytes);
    return smaller(smaller(space->map.bytes / space->arena_count, MAX_OBJECT_BYTES),
                   limit_bytes ? limit_bytes : SIZE_MAX);
}
