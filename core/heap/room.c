/* See room.h. */
#include "core/heap/room.h"

#include "core/heap/access.h"
#include "core/heap/large.h"
#include "core/heap/pool.h"
#include "core/heap/trim.h"

size_t space_entered_bytes(const struct space *space, enum generation generation) {
    return load_relaxed(generation == GEN0 ? &space->gen0.allocated_bytes
                                           : &space->totals.entered_bytes[generation]);
}

size_t space_allocated_bytes(const struct space *space) {
    return total_of(&space->totals, allocated_bytes) + space_entered_bytes(space, GEN0);
}

struct area_sizes space_sizes(const struct space *space) {
    struct area_sizes sizes;
    for (enum area area = 0; area < AREA_COUNT; area++) {
        sizes.object_bytes[area] = total_of(&space->totals, object_bytes[area]);
        sizes.free_bytes[area] =
            excess(total_of(&space->totals, footprint_bytes[area]), sizes.object_bytes[area]);
    }
    for_each_arena(arena, space) sizes.free_bytes[AREA_LARGE] += load_relaxed(&arena->large_gap_bytes);
    for (enum area area = 0; area < AREA_COUNT; area++)
        sizes.fragmented_bytes[area] =
            excess(sizes.free_bytes[area], total_of(&space->totals, tail_bytes[area]));
    sizes.object_bytes[AREA_GEN0] += space_entered_bytes(space, GEN0);
    return sizes;
}

size_t space_young_footprint_bytes(const struct space *space) {
    return total_of(&space->totals, footprint_bytes[AREA_GEN1]) +
           total_of(&space->totals, object_bytes[AREA_GEN0]) +
           round_up(space_entered_bytes(space, GEN0), REGION_BYTES);
}

size_t space_old_footprint_bytes(const struct space *space) {
    size_t bytes = 0;
    for (enum area area = AREA_GEN2; area < AREA_COUNT; area++)
        bytes += total_of(&space->totals, footprint_bytes[area]);
    return bytes;
}

static double room_in_granules(const struct space *space, size_t granules) {
    size_t used_bytes = commit_excess_bytes(space) + space_unused_bytes(space) +
                        space_old_footprint_bytes(space) +
                        total_of(&space->totals, footprint_bytes[AREA_GEN1]);
    return (double)(smaller(granules, space->map.bytes / GRANULE_BYTES) * GRANULE_BYTES) - (double)used_bytes;
}

size_t room_bytes(const struct space *space) {
    double bytes =
        room_in_granules(space, load_relaxed(&space->account.granule_count) +
                                    commit_headroom_bytes(space, FOR_PROGRAM) / GRANULE_COST_BYTES);
    return bytes > 0 ? (size_t)bytes : 0;
}

double room_under_bytes(const struct space *space, size_t limit_bytes) {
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

static bool has_gap(const struct space *space, enum area area, size_t bytes) {
    for_each_arena(arena, space) {
        for (struct region *region = arena->with_gaps[area]; region; region = region->next_with_gaps) {
            struct gap_search search = gap_search_of(space, region);
            if (area == AREA_GEN0 ? region->longest_gap_bytes >= larger(bytes, MIN_GAP_BYTES)
                                  : gap_next(space, &search, least_pinned_gap_bytes(bytes), &(struct gap){0}))
                return true;
        }
    }
    return false;
}

bool room_fits(struct space *space, struct need need) {
    require_paused(space);
    if (need.kind == NEED_LARGE)
        return large_has_room(space, need.bytes);
    if (need.kind == NEED_OUTSIDE)
        return commit_headroom_bytes(space, FOR_COLLECTOR) >= need.bytes &&
               !load_relaxed(&space->account.was_refused);
    return (need.kind == NEED_GEN0 ? has_gap(space, AREA_GEN0, least_span_bytes(need.bytes))
                                   : has_gap(space, AREA_PINNED, need.bytes)) ||
           pool_available_regions(space, FOR_PROGRAM, 1) > 0;
}

static bool open_large_addresses(struct space *space, size_t bytes, size_t small_bytes) {
    bool is_open = bytes == 0;
    for_each_arena(arena, space) {
        lock_acquire(&arena->lock);
        is_open =
            is_open || (bytes + small_bytes / space->arena_count <= arena->large_bottom - arena->small_top &&
                        access_open_large(space, arena, arena->large_bottom - bytes, false));
        lock_release(&arena->lock);
    }
    return is_open;
}

/* A span or a region is left when the next object does not fit, so each object may waste nearly its own size.
 * One that wastes little may need a handle instead, which is smaller than any object. Each nursery may end in
 * a region of gen0, and one of the pinned space, that it has barely begun. Free blocks of the large space may
 * all be too short, so they do not count. */
bool room_is_certain(struct space *space, size_t small_bytes, size_t large_bytes) {
    const size_t filled_bytes = REGION_BYTES / 2 - REGION_BYTES / 32;
    size_t regions = small_bytes / filled_bytes + 2 * (size_t)space->nursery_places.count;
    size_t block_bytes = large_bytes + large_bytes / space->large_object_bytes * BLOCK_BYTES;
    size_t granules = large_bytes ? block_bytes / GRANULE_BYTES + 2 : 0;
    size_t free_granules = commit_headroom_bytes(space, FOR_PROGRAM) / GRANULE_COST_BYTES +
                           pool_idle_bytes(space) / GRANULE_BYTES;
    return granules + regions / REGIONS_PER_GRANULE < free_granules &&
           pool_available_regions(space, FOR_PROGRAM, regions) >= regions &&
           open_large_addresses(space, granules * GRANULE_BYTES, regions * REGION_BYTES);
}

size_t room_for_largest_object(const struct space *space) {
    size_t limit_bytes = load_relaxed(&space->account.limit_bytes);
    return smaller(smaller(space->map.bytes / space->arena_count, MAX_OBJECT_BYTES),
                   limit_bytes ? limit_bytes : SIZE_MAX);
}
