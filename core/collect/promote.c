/* See promote.h. */
#include "core/collect/promote.h"

#include "core/heap/cards.h"

#include "core/collect/generations.h"
#include "core/collect/pause.h"
#include "core/heap/lookup.h"

/* The region is left as if a trace had reached all of its objects. */
static void take_all_for_alive(struct space *space, struct region *region) {
    uintptr_t start = region_start(space, region);
    bool is_born_marked = space_is_being_marked(space);
    if (region_area(region) == AREA_GEN1) {
        region->traced_bytes = region->live_bytes;
        if (is_born_marked)
            bitmap_copy_blocks(space->map.marks, space->map.starts, start, REGION_BYTES);
        return;
    }
    region->traced_bytes = (uint32_t)region_list_gen0(space, region, space->map.marks);
    bitmap_copy_blocks(space->map.starts, space->map.marks, start, REGION_BYTES);
    if (!is_born_marked)
        bitmap_clear_blocks(space->map.marks, start, REGION_BYTES);
}

static void promote_region(struct space *space, struct region *region, struct young_outcome *part) {
    enum cycle_state state = space_cycle_state(space);
    take_all_for_alive(space, region);
    bool has_objects = region->traced_bytes > 0;
    if (has_objects) {
        part->survived_bytes[generation_of_area(region_area(region))] += region->traced_bytes;
        region_set_area(space, region, AREA_GEN2);
    }
    generations_put_back(space, region);
    /* A cycle has yet to see these objects. It judges by the count of written pages whether the program
     * outruns it, so the empty ones at the end are left out. */
    uintptr_t start = region_start(space, region);
    if (has_objects && (cycle_is_marking(state) || cycle_is_compacting(state)))
        watch_set_range(space, start, start + REGION_BYTES - region->tail_bytes);
}

static void promote_regions_and_drop_cards(struct worker *worker, void *context) {
    struct collector *collector = context;
    const struct region_list *regions = &collector->pause.condemned,
                             *granules = &collector->pause.card_granules;
    struct young_outcome part = {0};
    for_each_claimed(task, worker, regions->count + granules->count) {
        if (task < regions->count)
            promote_region(&collector->space, regions->regions[task], &part);
        else
            cards_drop_granule(&collector->space, granules->regions[task - regions->count]);
    }
    generations_add_part(collector, &part);
    totals_enter(&collector->space.totals, AREA_GEN2, part.survived_bytes[GEN0] + part.survived_bytes[GEN1]);
}

bool promote_if_planned(struct collector *collector) {
    struct pause *pause = &collector->pause;
    if (!pause->plan->promotes_untraced)
        return false;
    generations_condemn(collector, GEN1, (struct young_fates){{FATE_NONE, FATE_NONE}});
    pause->card_granules.count = cards_take_bundles(&collector->space, pause->card_granules.regions);
    team_run(&collector->team, promote_regions_and_drop_cards, collector);
    pause_show_survivors(collector, (struct survivors){.are_in_starts = true});
    cycle_note_written_regions(&collector->cycle, pause->condemned.count);
    handles_forget_young(&collector->handles);
    pause->record.promoted_untraced = pause->condemned.count > 0;
    pause->young.is_untraced = true;
    generations_conclude(collector);
    pause_end_phase(collector, PHASE_SWEEP);
    return true;
}
