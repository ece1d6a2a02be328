/* See full.h. */
#include "core/collect/full.h"

#include "core/collect/copy_buffers.h"
#include "core/collect/mark.h"
#include "core/collect/pause.h"
#include "core/collect/slide.h"
#include "core/collect/weak.h"
#include "core/collect/young.h"
#include "core/heap/large.h"
#include "core/heap/pool.h"
#include "core/policy/compaction.h"

size_t old_bytes(const struct heap_sizes *sizes) {
    return sizes->object_bytes[AREA_GEN2] + sizes->object_bytes[AREA_LARGE] +
           sizes->object_bytes[AREA_PINNED];
}

size_t traceable_bytes(const struct collector *collector) {
    struct heap_sizes sizes = collector_sizes(collector);
    return (size_t)((double)sizes.object_bytes[AREA_GEN0] * collector->budgets.survival[GEN0]) +
           sizes.object_bytes[AREA_GEN1] + sizes.object_bytes[AREA_GEN2] + sizes.object_bytes[AREA_PINNED] +
           load_relaxed(&collector->space.large_reference_bytes);
}

/* ---- Sweeping ---- */

void old_close_regions(struct collector *collector) {
    copy_buffers_drop(collector, GEN2);
    pool_forget_gaps(&collector->space, AREA_GEN2);
    pool_forget_gaps(&collector->space, AREA_PINNED);
    for (unsigned i = 0; i < collector->heap_count; i++)
        collector->heaps[i].pinned = (struct gap){0};
}

bool old_sweep_region(struct space *space, struct region *region) {
    bitmap_clear_blocks(space->map.marks, region_start(space, region), REGION_BYTES);
    subtract_relaxed(&space->object_bytes[region_area(region)], region->live_bytes - region->traced_bytes);
    region->live_bytes = region->traced_bytes;
    region->traced_bytes = 0;
    if (region->live_bytes)
        return true;
    pool_give_back(space, region);
    return false;
}

void old_reopen_region(struct space *space, struct region *region) {
    gaps_reset(space, region);
    if (region_has_useful_gaps((double)region->live_bytes / REGION_BYTES))
        pool_offer_gaps(space, region);
}

static void sweep_small(struct worker *worker, struct region *region) {
    struct space *space = &worker->collector->space;
    enum area area = region_area(region);
    if (area >= AREA_GEN2) {
        old_sweep_region(space, region);
        return;
    }
    bitmap_clear_blocks(space->map.marks, region_start(space, region), REGION_BYTES);
    worker->survived_bytes[area] += region->traced_bytes;
}

static void sweep(struct worker *worker) {
    struct collector *collector = worker->collector;
    struct space *space = &collector->space;
    const struct region_list *regions = &collector->collection.condemned;
    for_each_claimed(task, collector, space->arena_count + regions->count) {
        if (task < space->arena_count)
            large_sweep(space, &space->arenas[task], &(struct large_block *){NULL}, SIZE_MAX);
        else if (region_area(regions->regions[task - space->arena_count]) != AREA_LARGE)
            sweep_small(worker, regions->regions[task - space->arena_count]);
    }
}

static bool holds_objects(const struct space *space, const struct region *region) {
    uintptr_t start = region_start(space, region), end = start + REGION_BYTES;
    if (region_area(region) != AREA_LARGE)
        return region_area(region) != AREA_FREE;
    return region->covering || bitmap_next(space->map.starts, start, end) < end;
}

/* Drops the regions that the sweep freed, and settles the young ones that are empty. */
static void keep_occupied_regions(struct collector *collector) {
    struct region_list *list = &collector->collection.condemned;
    size_t count = list->count;
    list->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct region *region = list->regions[i];
        enum area area = region_area(region);
        if (area < AREA_GEN2 && region->traced_bytes == 0)
            young_resettle(collector, region);
        else if (holds_objects(&collector->space, region))
            region_list_add(list, region);
    }
}

/* ---- Choosing what slides ---- */

static double fullness(const struct region *region) {
    return (double)(region_area(region) < AREA_GEN2 ? region->traced_bytes : region->live_bytes) /
           REGION_BYTES;
}

unsigned old_thrift(struct collector *collector) {
    return choose_thrift(collector->tuning.conserve_memory, collector_budget_context(collector).room_bytes,
                         load_relaxed(&collector->space.footprint_bytes[AREA_GEN2]));
}

static bool is_worth_emptying(const struct region *region, unsigned thrift) {
    return region_area(region) == AREA_GEN2 && !region->has_pins &&
           region_is_sparse(fullness(region), thrift);
}

static bool gen2_compaction_pays(const struct collector *collector, unsigned thrift) {
    const struct region_list *list = &collector->collection.condemned;
    size_t reclaimable_bytes = 0;
    for (size_t i = 0; i < list->count; i++)
        if (is_worth_emptying(list->regions[i], thrift))
            reclaimable_bytes += REGION_BYTES - list->regions[i]->live_bytes;
    return compaction_pays(reclaimable_bytes, collector->space.footprint_bytes[AREA_GEN2], thrift);
}

/* A young region with pins keeps its generation, so its other objects must leave. Returns whether any of gen2
 * slides. */
static bool set_fates(struct collector *collector) {
    const struct region_list *list = &collector->collection.condemned;
    bool is_forced = collector->collection.request.compaction != COMPACT_IF_IT_PAYS;
    unsigned thrift = old_thrift(collector);
    bool compacts_gen2 = is_forced || gen2_compaction_pays(collector, thrift), gen2_slides = false;
    for (size_t i = 0; i < list->count; i++) {
        struct region *region = list->regions[i];
        enum area area = region_area(region);
        bool slides = is_forced;
        if (area < AREA_GEN2)
            slides |= region->has_pins || !region_is_dense(fullness(region));
        else if (area == AREA_GEN2)
            slides |= compacts_gen2 && is_worth_emptying(region, thrift);
        else
            continue;
        gen2_slides |= slides && area == AREA_GEN2;
        if (slides || area < AREA_GEN2)
            *region_fate(&collector->space, region) = slides ? FATE_SLIDE : FATE_IN_PLACE;
        if (!slides && area < AREA_GEN2)
            region_set_area(&collector->space, region, area + 1);
    }
    return gen2_slides;
}

/* ---- Afterwards ---- */

/* A region with a fate has its new area, and its new contents in traced_bytes. */
static void settle(struct collector *collector, struct region *region) {
    struct space *space = &collector->space;
    uint8_t *fate = region_fate(space, region);
    if (region->has_pins)
        bitmap_clear_blocks(space->plan, region_start(space, region), REGION_BYTES);
    region->has_pins = false;
    if (region_area(region) == AREA_LARGE)
        return;
    if (*fate == FATE_NONE) {
        old_reopen_region(space, region);
        return;
    }
    *fate = FATE_NONE;
    young_resettle(collector, region);
}

static void settle_regions(struct worker *worker) {
    const struct region_list *list = &worker->collector->collection.condemned;
    for_each_claimed(task, worker->collector, list->count) settle(worker->collector, list->regions[task]);
}

static void conclude(struct collector *collector, uint64_t started_ns, size_t traced_bytes) {
    struct collection_record *record = collector->collection.record;
    struct heap_sizes sizes = collector_sizes(collector);
    uint64_t now = now_ns();
    struct old_outcome outcome = {.condemned_bytes = old_bytes(&record->before),
                                  .live_bytes = old_bytes(&sizes) + sizes.object_bytes[AREA_GEN1],
                                  .entered_bytes = load_relaxed(&collector->entered_bytes[GEN2]),
                                  .interval_ns = started_ns - collector->old_collected_ns,
                                  .collect_ns = now - started_ns,
                                  .traced_bytes = traced_bytes};
    record->condemned_bytes[GEN2] = outcome.condemned_bytes;
    collector->old_collected_ns = now;
    collector->old_duration_ns = outcome.collect_ns;
    store_relaxed(&collector->entered_bytes[GEN2], 0);
    store_relaxed(&collector->entered_bytes[GEN1], sizes.object_bytes[AREA_GEN1]);
    young_conclude(collector, GEN1, 0);
    struct budget_context context = collector_budget_context(collector);
    collector_set_budgets(collector, budgets_after_old(collector->budgets, &context, &outcome));
}

static void condemn_everything(struct collector *collector) {
    struct region_list *list = &collector->collection.condemned;
    young_condemn(collector, GEN1);
    old_close_regions(collector);
    for_each_region(region, &collector->space) {
        if (region_area(region) >= AREA_GEN2)
            region_list_add(list, region);
    }
}

void collect_full(struct collector *collector) {
    struct collection *collection = &collector->collection;
    const struct request *request = &collection->request;
    uint64_t started_ns = collection->phase_started_ns;
    size_t traced_bytes = traceable_bytes(collector);
    if (request->compaction == COMPACT_ALL)
        collector_release_free_memory(collector);
    condemn_everything(collector);
    team_form(collector, collector->verify
                             ? collector->heap_count
                             : choose_worker_count((double)traced_bytes, collector->heap_count));
    pause_trace_begins(collector, &marking_tracer, GEN2);

    team_trace(collector, mark_roots);
    pause_phase_done(collector, PHASE_MARK);
    weak_settle(collector);
    pause_phase_done(collector, PHASE_WEAK);

    space_adopt_marks(&collector->space);
    team_run(collector, sweep);
    struct heap_sizes swept = collector_sizes(collector);
    collection->record->survived_bytes[GEN2] = old_bytes(&swept);
    keep_occupied_regions(collector);
    bool gen2_slides = set_fates(collector);
    pause_phase_done(collector, PHASE_SWEEP);

    slide_regions(collector, gen2_slides, request->compact_large || request->compaction == COMPACT_ALL);
    pause_phase_done(collector, PHASE_COMPACT);

    team_run(collector, settle_regions);
    pause_trace_ends(collector);
    conclude(collector, started_ns, traced_bytes);
    team_dismiss(collector);
    if (request->compaction == COMPACT_ALL)
        collector_release_free_memory(collector);
}
