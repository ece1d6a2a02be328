/* See full.h. collect_full, at the end, lists the phases. */
#include "core/collect/full.h"

#include "core/collect/generations.h"
#include "core/collect/pause.h"
#include "core/collect/slide.h"
#include "core/collect/steering.h"
#include "core/collect/trimming.h"
#include "core/heap/direct.h"
#include "core/heap/large.h"
#include "core/heap/lookup.h"
#include "core/heap/sweep.h"
#include "core/policy/fullness.h"
#include "core/trace/copy_buffers.h"
#include "core/trace/mark.h"
#include "core/trace/weak.h"

static bool is_young(const struct region *region) {
    return generation_of_area(region_area(region)) != GEN2;
}

static void clear_scratch(struct worker *worker, void *context) {
    struct collector *collector = context;
    const struct region_list *list = &collector->pause.condemned;
    for_each_claimed(task, worker, list->count) direct_clear_scratch(&collector->space, list->regions[task]);
}

static void condemn_everything(struct collector *collector) {
    bool has_scratch = false;
    generations_condemn(collector, GEN1, (struct young_fates){{FATE_NONE, FATE_NONE}});
    copy_buffers_drop(&collector->trace, AREA_GEN2);
    sweep_close_regions(&collector->space);
    for_each_region(region, &collector->space) {
        count_work(WORK_VISIT, 1);
        has_scratch |= region->has_starts_in_scratch || region->scratch_pause;
        if (!is_young(region) && region_area(region) != AREA_LARGE)
            region_list_add(&collector->pause.condemned, region);
    }
    if (has_scratch)
        team_run(&collector->team, clear_scratch, collector);
}

/* ---- Sweeping ---- */

static void sweep_small(struct space *space, struct region *region, struct young_outcome *part) {
    if (!is_young(region)) {
        sweep_region(space, region);
        return;
    }
    bitmap_clear_blocks(stale_starts_of(space), region_start(space, region), REGION_BYTES);
    part->survived_bytes[generation_of_area(region_area(region))] += region->traced_bytes;
}

static void sweep(struct worker *worker, void *context) {
    struct collector *collector = context;
    struct space *space = &collector->space;
    const struct region_list *regions = &collector->pause.condemned;
    struct young_outcome part = {0};
    for_each_claimed(task, worker, space->arena_count + regions->count) {
        if (task < space->arena_count)
            large_sweep(space, &space->arenas[task], &(struct large_block *){NULL}, SIZE_MAX);
        else
            sweep_small(space, regions->regions[task - space->arena_count], &part);
    }
    generations_add_part(collector, &part);
}

/* The blocks are in order of address, so only the last region can be met again. */
static void list_large_regions(const struct space *space, struct arena *arena, struct region_list *list) {
    uintptr_t at = arena->start;
    lock_acquire(&arena->lock);
    for (const struct large_block *block = arena->lowest_block; block; block = block->higher)
        for (at = larger(at, round_down(block->start, REGION_BYTES));
             block->state == LARGE_IN_USE && at < large_block_end(block); at += REGION_BYTES)
            region_list_add(list, region_at(space, at));
    lock_release(&arena->lock);
}

/* Drops the regions that the sweep freed, puts back the young ones that are empty, and adds those of the
 * large objects that are left. */
static void keep_occupied_regions(struct collector *collector) {
    struct region_list *list = &collector->pause.condemned;
    size_t count = list->count;
    list->count = 0;
    count_work(WORK_VISIT, count);
    for (size_t i = 0; i < count; i++) {
        struct region *region = list->regions[i];
        if (is_young(region) && region->traced_bytes == 0)
            generations_put_back(&collector->space, region);
        else if (region_area(region) != AREA_FREE)
            region_list_add(list, region);
    }
    for_each_arena(arena, &collector->space) list_large_regions(&collector->space, arena, list);
}

/* ---- Choosing what slides ---- */

/* Emptying a region with pins wins nothing unless it then becomes young. */
static bool is_worth_emptying(const struct region *region, double waste) {
    return region_area(region) == AREA_GEN2 && is_sparse(region_fullness(region), waste) &&
           (!region_has_pins(region) || pins_may_be_young(region->pins, REGION_BYTES, waste));
}

struct pinning {
    struct collector *collector;
    double waste;
    bool is_forced;
};

/* Only where something may slide, so that the marking need not look for them. */
static void pin_immovable_objects(struct worker *worker, void *context) {
    const struct pinning *pinning = context;
    const struct space *space = &pinning->collector->space;
    const struct region_list *list = &pinning->collector->pause.condemned;
    uint32_t flag = load_relaxed(&space->immovable_flag);
    for_each_claimed(task, worker, list->count) {
        struct region *region = list->regions[task];
        uintptr_t start = region_start(space, region);
        bool is_due = pinning->is_forced || is_sparse(region_fullness(region), pinning->waste);
        if (!is_young(region) && !(region_area(region) == AREA_GEN2 && is_due))
            continue;
        struct object_walk walk = {0};
        for (walk_range(&walk, space, space->map.starts, start, start + REGION_BYTES);
             walk_next_prefetching(&walk);)
            if ((walk.type->flags & flag) && bitmap_claim(pins_of(space), walk.object, false))
                region_add_pin(region, walk.object);
    }
}

/* Regions with pins are judged apart, so that the few which stacks hold keep their generation. */
static void judge_gen2(const struct collector *collector, double waste, bool *compacts, bool *demotes) {
    const struct region_list *list = &collector->pause.condemned;
    const struct space *space = &collector->space;
    size_t plain_bytes = 0, around_pins_bytes = 0,
           gen2_bytes = total_of(&space->totals, footprint_bytes[AREA_GEN2]);
    count_work(WORK_VISIT, list->count);
    for (size_t i = 0; i < list->count; i++) {
        const struct region *region = list->regions[i];
        if (is_worth_emptying(region, waste))
            *(region_has_pins(region) ? &around_pins_bytes : &plain_bytes) +=
                REGION_BYTES - region->live_bytes;
    }
    *compacts = !space->is_direct && compaction_pays(plain_bytes, gen2_bytes, waste);
    *demotes = !space->is_direct && compaction_pays(around_pins_bytes, gen2_bytes, waste);
}

/* A sparse young region with pins grows no older, so its other objects must leave. */
static void set_young_fate(struct space *space, struct region *region, bool is_forced) {
    bool slides = is_forced || is_sparse((double)region->traced_bytes / REGION_BYTES, usual_waste);
    *region_fate(space, region) = slides ? FATE_SLIDE : FATE_IN_PLACE;
    if (!slides)
        region_set_area(space, region, area_after(region_area(region)));
}

/* Just before out-of-memory, any room around pins is worth having. */
static struct slide_scope set_fates(struct collector *collector, uint64_t started_ns) {
    const struct plan *plan = collector->pause.plan;
    const struct region_list *list = &collector->pause.condemned;
    bool is_forced = plan->request.compaction != COMPACT_IF_IT_PAYS,
         is_last_resort = plan->request.compaction == COMPACT_ALL && plan->request.need.bytes;
    double waste = is_last_resort ? LEAST_WASTE : budgeting_waste(&collector->budgeting);
    struct budgets budgets = collector_budgets(collector);
    if (load_relaxed(&collector->space.immovable_flag))
        team_run(&collector->team, pin_immovable_objects, &(struct pinning){collector, waste, is_forced});
    bool compacts_gen2, demotes;
    judge_gen2(collector, waste, &compacts_gen2, &demotes);
    /* The next collection of gen2 learns what it would have cost, and is a cycle if that does not fit. */
    collector->pause.is_compaction_put_off = (compacts_gen2 || demotes) && plan->marking_ns &&
                                             team_clock_ns(&collector->team) - started_ns > plan->marking_ns;
    if (collector->pause.is_compaction_put_off)
        compacts_gen2 = demotes = false;
    struct pin_room wanted = demotes ? budgets.wanted_pin_room : (struct pin_room){0};
    struct slide_scope scope = {
        .large_slides = plan->compacts_large || plan->request.compaction == COMPACT_ALL, .waste = waste};
    collector->pause.sliding.count = 0;
    count_work(WORK_VISIT, list->count);
    for (size_t i = 0; i < list->count; i++) {
        struct region *region = list->regions[i];
        bool is_emptied = is_worth_emptying(region, waste);
        if (region_has_pins(region)) {
            region->pins_generation =
                is_last_resort
                    ? GEN0
                    : (is_emptied ? pin_room_give(&wanted, REGION_BYTES - region->pins.bytes) : GEN2);
            is_emptied = region->pins_generation != GEN2;
        } else {
            is_emptied &= compacts_gen2;
        }
        if (is_young(region)) {
            set_young_fate(&collector->space, region, is_forced);
        } else if (region_area(region) == AREA_GEN2 && (is_forced || is_emptied)) {
            *region_fate(&collector->space, region) = FATE_SLIDE;
            scope.gen2_slides = true;
        }
        if (*region_fate(&collector->space, region) == FATE_SLIDE)
            region_list_add(&collector->pause.sliding, region);
    }
    return scope;
}

/* ---- Afterwards ---- */

/* A region with a fate has its new area, and the size of its new contents. All that is in gen1 now counts as
 * having entered it, since gen1 was emptied. */
static void settle_region(struct space *space, struct region *region, struct young_outcome *part) {
    uint8_t *fate = region_fate(space, region);
    enum area area = region_area(region);
    if (region_has_pins(region))
        bitmap_clear_blocks(pins_of(space), region_start(space, region), REGION_BYTES);
    generations_settle_pins(part, region, area);
    if (area == AREA_LARGE)
        return;
    if (*fate == FATE_NONE) {
        sweep_reopen_region(space, region);
        return;
    }
    *fate = FATE_NONE;
    (area == AREA_GEN1 ? totals_enter : totals_put_back)(&space->totals, area, region->traced_bytes);
    generations_put_back(space, region);
}

static void settle_regions(struct worker *worker, void *context) {
    struct collector *collector = context;
    const struct region_list *list = &collector->pause.condemned;
    struct young_outcome part = {0};
    for_each_claimed(task, worker, list->count) settle_region(&collector->space, list->regions[task], &part);
    generations_add_part(collector, &part);
}

static void conclude(struct collector *collector, uint64_t started_ns, uint64_t tracing_ns) {
    struct collection_record *record = &collector->pause.record;
    struct area_sizes sizes = space_sizes(&collector->space);
    uint64_t now = now_ns(), work_ns = team_clock_ns(&collector->team) - started_ns;
    struct old_outcome outcome = {.condemned_bytes = old_bytes(&record->before),
                                  .traceable_bytes = collector->pause.plan->traceable_bytes,
                                  .live_bytes = old_bytes(&sizes) + sizes.object_bytes[AREA_GEN1],
                                  .revived_bytes = collector->trace.revived_bytes,
                                  .entered_bytes = totals_restart(&collector->space.totals, GEN2),
                                  .ended_ns = now,
                                  .held_ns = now - collector->pause.started_ns,
                                  .work_ns = work_ns,
                                  .tracing_ns = tracing_ns,
                                  .is_compaction_put_off = collector->pause.is_compaction_put_off};
    record->condemned_bytes[GEN2] = outcome.condemned_bytes;
    collector->old_timing = (struct old_timing){now, outcome.held_ns};
    collector->pause.young.revived_bytes = outcome.revived_bytes;
    generations_conclude(collector);
    generations_conclude_old(collector, &outcome);
}

/* ---- The phases ---- */

void collect_full(struct collector *collector) {
    const struct plan *plan = collector->pause.plan;
    struct trace *trace = &collector->trace;
    uint64_t started_ns = collector->pause.phase_clock_ns;
    CHECK(space_cycle_state(&collector->space) == CYCLE_IDLE);
    if (plan->compacts_large)
        collector_want_large_compaction(collector, false);
    if (plan->request.compaction == COMPACT_ALL)
        collector_release_free_memory(collector);
    condemn_everything(collector);
    trace_open(trace, &marking_method, GEN2, SETS_OF(SET_IN_USE));

    trace_run(trace, mark_roots, NULL);
    pause_end_phase(collector, PHASE_MARK);
    generations_judge_direct(collector);
    weak_settle(trace);
    pause_end_phase(collector, PHASE_WEAK);

    space_adopt_marks(&collector->space);
    team_run(&collector->team, sweep, collector);
    struct area_sizes swept = space_sizes(&collector->space);
    collector->pause.record.survived_bytes[GEN2] = old_bytes(&swept);
    keep_occupied_regions(collector);
    struct slide_scope scope = set_fates(collector, started_ns);
    pause_end_phase(collector, PHASE_SWEEP);

    uint64_t tracing_ns = collector->pause.phase_clock_ns - started_ns;

    bool has_demoted = slide_regions(collector, scope);
    pause_end_phase(collector, PHASE_COMPACT);

    team_run(&collector->team, settle_regions, collector);
    trace_close(trace, has_demoted);
    conclude(collector, started_ns, tracing_ns);
    if (plan->request.compaction == COMPACT_ALL)
        collector_release_free_memory(collector);
}
