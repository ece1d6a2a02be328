/* See tenure.h. */
#include "core/collect/tenure.h"

#include "core/collect/copy_buffers.h"
#include "core/collect/full.h"
#include "core/heap/cards.h"
#include "core/heap/pool.h"

static void tenure_region(struct collector *collector, struct region *region) {
    struct space *space = &collector->space;
    uintptr_t start = region_start(space, region);
    region_set_area(space, region, AREA_GEN2);
    old_reopen_region(space, region);
    if (!collector->marker)
        return;
    bitmap_copy_blocks(space->map.marks, space->map.starts, start, REGION_BYTES);
    region->traced_bytes = region->live_bytes;
    for (uintptr_t page = start; page < start + REGION_BYTES; page += WATCH_PAGE_BYTES)
        watch_set(space, (void *)page);
}

void tenure_gen1(struct collector *collector) {
    struct space *space = &collector->space;
    copy_buffers_drop(collector, GEN1);
    pool_forget_gaps(space, AREA_GEN1);
    for (struct arena *arena = space->arenas; arena < space->arenas + space->arena_count; arena++) {
        for (struct region *region = arena->gen1; region; region = region->next)
            tenure_region(collector, region);
        arena->gen1 = NULL;
    }
    size_t bytes = exchange_ordered(&space->object_bytes[AREA_GEN1], 0);
    add_relaxed(&space->object_bytes[AREA_GEN2], bytes);
    add_relaxed(&collector->entered_bytes[GEN2], bytes);
    store_relaxed(&collector->entered_bytes[GEN1], 0);

    struct collection_record *record = collector->collection.record;
    record->tenured = true;
    record->condemned_bytes[GEN1] = record->survived_bytes[GEN1] = bytes;
    struct budgets budgets = collector->budgets;
    budgets.tenurings++;
    collector_set_budgets(collector, budgets);
}
