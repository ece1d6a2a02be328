/* See tenure.h. */
#include "core/collect/tenure.h"

#include "core/collect/copy_buffers.h"
#include "core/collect/cycle.h"
#include "core/collect/full.h"
#include "core/heap/cards.h"
#include "core/heap/pool.h"

struct pin_search {
    const struct geometry *map;
    bool is_found;
};

static void look_for_pin(struct handle *handle, enum handle_kind kind, void *context) {
    (void)kind;
    struct pin_search *search = context;
    const struct object *object = load_relaxed(&handle->object);
    search->is_found |= is_reference(search->map, object) && age_at(search->map, object) == AGE_GEN1;
}

bool tenure_is_possible(struct collector *collector) {
    if (collector->cycle && !cycle_allows_tenuring(collector->cycle))
        return false;
    struct pin_search search = {&collector->space.map, false};
    for (unsigned i = 0; i < collector->handles.shard_count; i++)
        handles_visit(&collector->handles.shards[i], HANDLES_OF(HANDLE_PINNED), GEN1, look_for_pin, &search);
    return !search.is_found;
}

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
