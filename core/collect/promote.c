/* See promote.h. */
#include "core/collect/promote.h"

#include "core/heap/cards.h"
#include "core/heap/sweep.h"
#include "core/trace/copy_buffers.h"

struct pin_search {
    const struct address_map *map;
    bool is_found;
};

static void look_for_pin(struct handle *handle, enum handle_kind kind, void *context) {
    (void)kind;
    struct pin_search *search = context;
    const struct object *object = load_relaxed(&handle->object);
    search->is_found |= is_reference(search->map, object) && age_at(search->map, object) == AGE_GEN1;
}

static bool has_pin_in_gen1(struct collector *collector) {
    struct pin_search search = {&collector->space.map, false};
    for (unsigned i = 0; i < collector->handles.shard_count; i++)
        handles_visit(&collector->handles.shards[i], HANDLES_OF(HANDLE_PINNED), GEN1, look_for_pin, &search);
    return search.is_found;
}

static void promote_region(struct space *space, struct region *region) {
    uintptr_t start = region_start(space, region);
    region_set_area(space, region, AREA_GEN2);
    sweep_reopen_region(space, region);
    if (space_is_being_marked(space)) {
        bitmap_copy_blocks(space->map.marks, space->map.starts, start, REGION_BYTES);
        region->traced_bytes = region->live_bytes;
    }
    if (space_is_being_marked(space) || cycle_is_compacting(space_cycle_state(space)))
        watch_set_range(space, start, start + REGION_BYTES);
}

bool promote_gen1(struct collector *collector) {
    struct space *space = &collector->space;
    require_leader(&collector->team);
    if (has_pin_in_gen1(collector))
        return false;
    copy_buffers_drop(&collector->trace, AREA_GEN1);
    arena_forget_gaps(space, AREA_GEN1);
    for_each_arena(arena, space) {
        for (struct region *region = arena->gen1; region; region = region->next)
            promote_region(space, region);
        arena->gen1 = NULL;
    }
    size_t bytes = load_relaxed(&space->totals.object_bytes[AREA_GEN1]);
    totals_remove(&space->totals, AREA_GEN1, bytes);
    totals_restart(&space->totals, GEN1);
    totals_enter(&space->totals, AREA_GEN2, bytes);

    struct collection_record *record = &collector->pause.record;
    record->promoted_untraced = true;
    record->condemned_bytes[GEN1] = record->survived_bytes[GEN1] = bytes;
    struct budgets budgets = collector_budgets(collector);
    budgets.untraced_promotions++;
    budgeting_set(&collector->budgeting, budgets);
    return true;
}
