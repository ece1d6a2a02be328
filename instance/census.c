/* See census.h. Collections and new spans wait only while the regions' owners are noted; the kernel is asked
 * about the pages afterwards. */
#include "instance/census.h"

#include "core/collect/locking.h"
#include "os/pages.h"

#include <stdlib.h>
#include <string.h>

struct holding {
    uintptr_t start;
    unsigned nursery;
};

struct census {
    struct collector *collector;
    struct census_row *rows;
    struct holding *holdings; /* has room for every region of the space */
    size_t holding_count;
};

static void note_owners(void *argument) {
    struct census *census = argument;
    struct collector *collector = census->collector;
    struct space *space = collector_space(collector);
    collector_park_markers(collector);
    for_each_nursery(nursery, space) lock_acquire_unordered(&nursery->lock);
    struct census_row *shared = &census->rows[space->nursery_places.count];
    shared->live_bytes = total_of(&space->totals, object_bytes[AREA_LARGE]);
    shared->committed_bytes = load_relaxed(&space->account.committed_bytes);
    for_each_region(region, space) {
        enum area area = region_area(region);
        if (area == AREA_LARGE || area == AREA_FREE) /* large objects come and go meanwhile */
            continue;

        census->rows[region->nursery].live_bytes += region->live_bytes;
        census->rows[region->nursery].committed_bytes += REGION_BYTES;
        shared->committed_bytes -= REGION_BYTES;
        census->holdings[census->holding_count++] =
            (struct holding){region_start(space, region), region->nursery};
    }
    for_each_nursery(nursery, space) lock_release(&nursery->lock);
    collector_unpark_markers(collector);
}

static size_t resident_bytes_of(const struct arena *arena) {
    uintptr_t small_top = load_relaxed(&arena->small_top), large_bottom = load_relaxed(&arena->large_bottom);
    return pages_resident_bytes((void *)arena->start, small_top - arena->start) +
           pages_resident_bytes((void *)large_bottom, arena->end - large_bottom);
}

bool census_take(struct instance *instance, struct census_row *rows) {
    const struct space *space = instance->space;
    struct census census = {instance->collector, rows,
                            malloc(space->map.bytes / REGION_BYTES * sizeof *census.holdings), 0};
    if (!census.holdings)
        return false;
    memset(rows, 0, (space->nursery_places.count + 1) * sizeof *rows);
    instance_exclusively(instance, note_owners, &census);

    size_t *shared_bytes = &rows[space->nursery_places.count].resident_bytes;
    for (unsigned i = 0; i < space->arena_count; i++)
        *shared_bytes += resident_bytes_of(&space->arenas[i]);
    for (size_t i = 0; i < census.holding_count; i++) {
        size_t bytes = pages_resident_bytes((void *)census.holdings[i].start, REGION_BYTES);
        rows[census.holdings[i].nursery].resident_bytes += bytes;
        *shared_bytes -= smaller(bytes, *shared_bytes);
    }
    free(census.holdings);
    return true;
}
