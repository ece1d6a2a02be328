/* See census.h. Collections and new spans wait only while the regions' owners are noted; the kernel is asked
 * about the pages afterwards. */
#include "instance/census.h"

#include "os/pages.h"

#include <stdlib.h>
#include <string.h>

struct holding {
    uintptr_t start;
    unsigned heap;
};

struct census {
    struct collector *collector;
    struct heap_census *rows;
    struct holding *holdings; /* has room for every region of the space */
    size_t holding_count;
};

static void note_owners(void *argument) {
    struct census *census = argument;
    struct collector *collector = census->collector;
    struct space *space = &collector->space;
    for (unsigned i = 0; i < collector->heap_count; i++)
        lock_acquire(&collector->heaps[i].lock);
    struct heap_census *shared = &census->rows[collector->heap_count];
    shared->live_bytes = load_relaxed(&space->object_bytes[AREA_LARGE]);
    shared->committed_bytes = load_relaxed(&space->account.committed_bytes);
    for_each_region(region, space) {
        enum area area = region_area(region);
        if (area == AREA_LARGE || area == AREA_FREE) /* large objects come and go meanwhile */
            continue;

        census->rows[region->heap].live_bytes += region->live_bytes;
        census->rows[region->heap].committed_bytes += REGION_BYTES;
        shared->committed_bytes -= REGION_BYTES;
        census->holdings[census->holding_count++] =
            (struct holding){region_start(space, region), region->heap};
    }
    for (unsigned i = 0; i < collector->heap_count; i++)
        lock_release(&collector->heaps[i].lock);
}

static size_t resident_bytes_of(const struct arena *arena) {
    uintptr_t small_top = load_relaxed(&arena->small_top), large_bottom = load_relaxed(&arena->large_bottom);
    return pages_resident_bytes((void *)arena->start, small_top - arena->start) +
           pages_resident_bytes((void *)large_bottom, arena->end - large_bottom);
}

bool census_take(struct instance *instance, struct heap_census *rows) {
    struct collector *collector = &instance->collector;
    const struct space *space = &collector->space;
    struct census census = {collector, rows,
                            malloc(space->map.bytes / REGION_BYTES * sizeof *census.holdings), 0};
    if (!census.holdings)
        return false;
    memset(rows, 0, (collector->heap_count + 1) * sizeof *rows);
    instance_exclusively(instance, note_owners, &census);

    size_t *shared_bytes = &rows[collector->heap_count].resident_bytes;
    for (unsigned i = 0; i < space->arena_count; i++)
        *shared_bytes += resident_bytes_of(&space->arenas[i]);
    for (size_t i = 0; i < census.holding_count; i++) {
        size_t bytes = pages_resident_bytes((void *)census.holdings[i].start, REGION_BYTES);
        rows[census.holdings[i].heap].resident_bytes += bytes;
        *shared_bytes -= smaller(bytes, *shared_bytes);
    }
    free(census.holdings);
    return true;
}
