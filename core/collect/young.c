/* See young.h. */
#include "core/collect/young.h"

#include "core/collect/copy_buffers.h"
#include "core/collect/evacuate.h"
#include "core/collect/pause.h"
#include "core/collect/roots.h"
#include "core/collect/weak.h"
#include "core/heap/cards.h"
#include "core/heap/pool.h"
#include "core/policy/compaction.h"

#include <math.h>
#include <string.h>

/* When choosing workers: survival can jump, and a card costs about as much as copying this many bytes. */
static const double least_expected_survival = 0.01;
enum { BYTES_PER_CARD = 64, MIN_VERIFIED_WORKERS = 4 };

/* ---- Choosing what happens to each region ---- */

static void condemn_list(struct collector *collector, struct region *first) {
    for (struct region *region = first; region; region = region->next)
        region_list_add(&collector->collection.condemned, region);
}

void young_condemn(struct collector *collector, enum generation generation) {
    struct space *space = &collector->space;
    struct collection *collection = &collector->collection;
    struct heap_sizes sizes = collector_sizes(collector);
    collection->condemned.count = 0;
    collection->young = (struct young_outcome){.generation = generation};
    collection->young.condemned_bytes[GEN0] = sizes.object_bytes[AREA_GEN0];
    add_relaxed(&collector->allocated_bytes, collector_inflow(collector).bytes[GEN0]);
    store_relaxed(&space->object_bytes[AREA_GEN0], 0);
    for (unsigned i = 0; i < collector->heap_count; i++)
        condemn_list(collector, heap_surrender_gen0(&collector->heaps[i]));
    if (generation == GEN0)
        return;
    collection->young.condemned_bytes[GEN1] = sizes.object_bytes[AREA_GEN1];
    store_relaxed(&space->object_bytes[AREA_GEN1], 0);
    store_relaxed(&collector->entered_bytes[GEN1], 0);
    copy_buffers_drop(collector, GEN1);
    pool_forget_gaps(space, AREA_GEN1);
    for (unsigned i = 0; i < space->arena_count; i++) {
        condemn_list(collector, space->arenas[i].gen1);
        space->arenas[i].gen1 = NULL;
    }
}

static size_t condemn_repairs(struct collector *collector, struct region *const *repairs, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        region_list_add(&collector->collection.condemned, repairs[i]);
        bytes += repairs[i]->live_bytes;
    }
    subtract_relaxed(&collector->space.object_bytes[AREA_GEN2], bytes);
    return bytes;
}

size_t young_expected_survivor_bytes(const struct collector *collector) {
    struct heap_sizes sizes = collector_sizes(collector);
    return (size_t)((double)sizes.object_bytes[AREA_GEN0] * collector->budgets.survival[GEN0] +
                    (double)sizes.object_bytes[AREA_GEN1] * collector->budgets.survival[GEN1]);
}

static unsigned choose_team_size(struct collector *collector) {
    const struct collection *collection = &collector->collection;
    double expected_bytes = (double)collector->counters.latest[RECORD_YOUNG].dirty_cards * BYTES_PER_CARD;
    for (enum generation generation = GEN0; generation < GEN2; generation++)
        expected_bytes += (double)collection->young.condemned_bytes[generation] *
                          fmax(collector->budgets.survival[generation], least_expected_survival);
    size_t size = choose_worker_count(expected_bytes, collector->heap_count);
    /* Verify is for finding faults, and small heaps would otherwise never meet the parallel code. */
    if (collector->verify)
        size = larger(size, smaller(collector->heap_count, MIN_VERIFIED_WORKERS));
    return (unsigned)size;
}

/* Enough for the roots to know which objects concern them. */
static void set_provisional_fates(struct collector *collector) {
    const struct region_list *condemned = &collector->collection.condemned;
    for (size_t i = 0; i < condemned->count; i++) {
        struct region *region = condemned->regions[i];
        *region_fate(&collector->space, region) =
            region_area(region) == AREA_GEN0 ? FATE_COPY_TO_GEN1 : FATE_COPY_TO_GEN2;
    }
}

static bool should_stay_in_place(const struct collector *collector, const struct region *region) {
    enum area area = region_area(region);
    return area != AREA_GEN2 && !region->has_pins &&
           collector->collection.request.compaction == COMPACT_IF_IT_PAYS &&
           region_is_dense(collector->budgets.survival[area] * region->live_bytes / REGION_BYTES);
}

/* Idle granules of the large space count against the limit, but are no use for copying. */
static size_t regions_for_copies(struct collector *collector) {
    struct space *space = &collector->space;
    const struct collection *collection = &collector->collection;
    size_t wanted = copy_buffers_worst_regions(collector, collection->condemned.count * REGION_BYTES,
                                               collection->team_size);
    size_t available = pool_available_regions(space, FOR_COLLECTOR);
    if (available >= wanted || pool_idle_bytes(space) <= available * REGION_BYTES)
        return available;
    pool_trim(space, (wanted - available) * REGION_BYTES);
    return pool_available_regions(space, FOR_COLLECTOR);
}

/* A region that stays in place gets its new age now, since the trace sets cards by it. */
static void set_final_fates(struct collector *collector) {
    struct space *space = &collector->space;
    const struct region_list *condemned = &collector->collection.condemned;
    size_t available_regions = regions_for_copies(collector), copied_bytes = 0;
    for (size_t i = 0; i < condemned->count; i++) {
        struct region *region = condemned->regions[i];
        uint8_t *fate = region_fate(space, region);
        size_t needed_regions = copy_buffers_worst_regions(collector, copied_bytes + region->live_bytes,
                                                           collector->collection.team_size);
        if (needed_regions <= available_regions && !should_stay_in_place(collector, region)) {
            copied_bytes += region->live_bytes;
            *fate += region->has_pins ? FATE_AROUND_PINS : 0;
            collector->collection.record->compacted = true;
            continue;
        }
        if (!region->has_pins)
            *table_entry(space->map.ages, region_start(space, region), REGION_SHIFT) = *fate * AGE_STEP;
        *fate = FATE_IN_PLACE;
    }
}

/* ---- The phases ---- */

static void gather_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    const struct space *space = &visitor->worker->collector->space;
    if (!in_heap(&space->map, *slot) || !*fate_at(&space->map, *slot))
        return;
    struct object *object = root_object(space, *slot, flags);
    if (object)
        (flags & ROOT_PINNED ? evacuate_pin : evacuate_later)(visitor->worker, object);
}

static void take_cards(struct collector *collector, struct region *granule) {
    for (struct region *region = granule; region < granule + REGIONS_PER_GRANULE; region++) {
        size_t count = cards_take(&collector->space, region);
        enum area area = region_area(region);
        if (count && area != AREA_FREE && area != AREA_GEN0 && !*region_fate(&collector->space, region)) {
            region_list_add_shared(&collector->collection.card_regions, region);
            add_relaxed(&collector->collection.record->dirty_cards, count);
        }
    }
}

static void gather(struct worker *worker) {
    struct collector *collector = worker->collector;
    const struct region_list *granules = &collector->collection.card_granules;
    struct root_visitor visitor = {ROOTS_GATHER, collector->collection.handle_generation, gather_root,
                                   worker};
    size_t root_tasks = collector->collection.root_task_count;
    for_each_claimed(task, collector, root_tasks + granules->count) {
        if (task < root_tasks)
            roots_gather(&visitor, task);
        else
            take_cards(collector, granules->regions[task - root_tasks]);
    }
}

static void trace_from_cards(struct worker *worker) {
    const struct region_list *regions = &worker->collector->collection.card_regions;
    for_each_claimed(task, worker->collector, regions->count) evacuate_cards(worker, regions->regions[task]);
}

static void update_roots(struct worker *worker) {
    for_each_claimed(share, worker->collector, worker->collector->collection.team_size)
        roots_update(worker, ROOTS_FORWARD, 0, evacuating_tracer.survivor, share);
}

void young_resettle(struct collector *collector, struct region *region) {
    struct space *space = &collector->space;
    enum area area = region_area(region);
    add_relaxed(&space->object_bytes[area], region->traced_bytes);
    if (area == AREA_GEN0) {
        heap_keep_gen0(space, &collector->heaps[region->heap], region);
        return;
    }
    if (region->traced_bytes == 0) {
        pool_give_back(space, region);
        return;
    }
    region->live_bytes = region->traced_bytes;
    if (area != AREA_GEN2 || !collector->marker)
        region->traced_bytes = 0;
    gaps_reset(space, region);
    if (area == AREA_GEN1)
        pool_list_gen1(space, region);
    if (region_has_useful_gaps((double)region->live_bytes / REGION_BYTES))
        pool_offer_gaps(space, region);
}

static void settle(struct worker *worker, struct region *region) {
    struct collector *collector = worker->collector;
    struct space *space = &collector->space;
    uintptr_t start = region_start(space, region);
    enum area area = region_area(region), new_area = (enum area)generation_at(&space->map, (void *)start);
    worker->survived_bytes[area] += region->traced_bytes;
    if (region->traced_bytes == 0) {
        bitmap_clear_blocks(space->map.starts, start, REGION_BYTES);
        new_area = area;
    } else {
        bitmap_copy_blocks(space->map.starts, space->map.marks, start, REGION_BYTES);
        if (new_area != AREA_GEN2 || !collector->marker)
            bitmap_clear_blocks(space->map.marks, start, REGION_BYTES);
        if (new_area != area)
            add_relaxed(&collector->entered_bytes[new_area], region->traced_bytes);
    }
    region_set_area(space, region, new_area);
    *region_fate(space, region) = FATE_NONE;
    region->has_pins = false;
    young_resettle(collector, region);
}

static void settle_regions(struct worker *worker) {
    const struct region_list *condemned = &worker->collector->collection.condemned;
    for_each_claimed(task, worker->collector, condemned->count) settle(worker, condemned->regions[task]);
}

/* ---- The outcome ---- */

/* Copies of repaired objects are not told apart from gen1's survivors; they are taken to be all alive. */
static void count_copies(struct worker *worker, size_t *uncounted_repair_bytes) {
    struct collector *collector = worker->collector;
    copy_buffers_count(worker);
    for (enum generation into = GEN1; into <= GEN2; into++) {
        size_t bytes = worker->copied_bytes[into];
        size_t repaired_bytes = into == GEN2 ? smaller(bytes, *uncounted_repair_bytes) : 0;
        *uncounted_repair_bytes -= repaired_bytes;
        add_relaxed(&collector->space.object_bytes[into], bytes);
        add_relaxed(&collector->entered_bytes[into], bytes - repaired_bytes);
        worker->survived_bytes[into - 1] += bytes - repaired_bytes;
        worker->copied_bytes[into] = 0;
    }
}

void young_conclude(struct collector *collector, enum generation generation, uint64_t trace_ns) {
    struct collection *collection = &collector->collection;
    struct young_outcome *outcome = &collection->young;
    outcome->generation = generation;
    outcome->trace_ns = trace_ns;
    for_each_teammate(worker, collector) {
        outcome->survived_bytes[GEN0] += worker->survived_bytes[GEN0];
        outcome->survived_bytes[GEN1] += worker->survived_bytes[GEN1];
        memset(worker->survived_bytes, 0, sizeof worker->survived_bytes);
    }
    for (enum generation young = GEN0; young < GEN2; young++) {
        collection->record->condemned_bytes[young] += outcome->condemned_bytes[young];
        collection->record->survived_bytes[young] += outcome->survived_bytes[young];
    }
    struct budget_context context = collector_budget_context(collector);
    collector_set_budgets(collector, budgets_after_young(collector->budgets, &context, outcome));
}

void collect_young(struct collector *collector, enum generation generation, struct region *const *repairs,
                   size_t repair_count) {
    struct collection *collection = &collector->collection;
    young_condemn(collector, generation);
    size_t repair_bytes = condemn_repairs(collector, repairs, repair_count);
    team_form(collector, choose_team_size(collector));
    pause_trace_begins(collector, &evacuating_tracer, repair_count ? GEN2 : generation);

    set_provisional_fates(collector);
    collection->card_granules.count =
        cards_take_bundles(&collector->space, collection->card_granules.regions);
    collection->card_regions.count = 0;
    team_run(collector, gather);
    set_final_fates(collector);
    pause_phase_done(collector, PHASE_ROOTS);

    uint64_t trace_started_ns = collection->phase_started_ns;
    team_trace(collector, trace_from_cards);
    pause_phase_done(collector, PHASE_COPY);
    uint64_t trace_ns = collection->phase_started_ns - trace_started_ns;

    weak_settle(collector);
    pause_phase_done(collector, PHASE_WEAK);
    team_run(collector, update_roots);
    pause_phase_done(collector, PHASE_ROOTS);

    for_each_teammate(worker, collector) count_copies(worker, &repair_bytes);
    team_run(collector, settle_regions);
    pause_trace_ends(collector);
    young_conclude(collector, generation, repair_count ? 0 : trace_ns);
    team_dismiss(collector);
    pause_phase_done(collector, PHASE_SWEEP);
}
