/* See young.h. collect_young, at the end, lists the phases. */
#include "core/collect/young.h"

#include "core/collect/generations.h"
#include "core/collect/pause.h"

#include "core/collect/steering.h"
#include "core/heap/cards.h"
#include "core/policy/fullness.h"
#include "core/trace/copy_buffers.h"
#include "core/trace/evacuate.h"
#include "core/trace/roots.h"
#include "core/trace/weak.h"

/* ---- Choosing what happens to each region ---- */

/* These fates are enough for the roots to know which objects concern them. Returns how many routes are in
 * use. */
static unsigned condemn(struct collector *collector, enum generation oldest,
                        const struct sparse_batch *batch) {
    struct space *space = &collector->space;
    struct pause *pause = &collector->pause;
    require_paused(space);
    enum copy_route from_gen0 = pause->plan->skips_gen1 ? GEN0_TO_GEN2 : GEN0_TO_GEN1;
    bool has_gen1 = false;
    for_each_arena(arena, space) has_gen1 |= oldest == GEN1 && arena->gen1;
    generations_condemn(collector, oldest,
                        (struct young_fates){{fate_of_route(from_gen0), fate_of_route(GEN1_TO_GEN2)}});
    bool has_gen0 = pause->condemned.count && region_area(pause->condemned.regions[0]) == AREA_GEN0;
    for (size_t i = 0; batch && i < batch->count; i++) {
        *region_fate(space, batch->regions[i]) = fate_of_route(WITHIN_GEN2);
        region_list_add(&pause->condemned, batch->regions[i]);
        totals_remove(&space->totals, AREA_GEN2, batch->regions[i]->live_bytes);
    }
    return (unsigned)has_gen0 + has_gen1 + (batch && batch->count);
}

static bool should_stay_in_place(const struct plan *plan, const struct region *region) {
    enum generation generation = generation_of_area(region_area(region));
    return generation != GEN2 &&
           !is_sparse(plan->staying_share[generation] * region_fullness(region), usual_waste);
}

/* Where the objects that stay in the region will be. It can become younger only if those are just its pins.
 * Immovable objects are not known until they are reached, so a region of gen0 goes by those that it last had.
 */
static enum area area_of_stayers(const struct space *space, const struct region *region, enum area next_area,
                                 bool is_copied, struct pin_room *wanted, double waste) {
    struct pins pins = region->pins;
    bool expects_pins = is_copied && region_area(region) == AREA_GEN0 && load_relaxed(&space->immovable_flag);
    if (expects_pins) {
        pins.count = (uint32_t)larger(pins.count, region->last_pin_count);
        pins.bytes = (uint32_t)larger(pins.bytes, region->last_pinned_bytes);
    }
    if (!(expects_pins || pins.count) || !pins_may_be_young(pins, REGION_BYTES, waste))
        return next_area;
    if (region_area(region) == AREA_GEN0)
        return AREA_GEN0;
    return is_copied ? area_of_generation(pin_room_give(wanted, REGION_BYTES - pins.bytes)) : next_area;
}

/* A region in which objects stay gets its new age now, since the trace sets cards by it. Returns whether one
 * of gen2 became younger. */
static bool set_final_fates(struct collector *collector, unsigned route_count) {
    struct space *space = &collector->space;
    const struct trace *trace = &collector->trace;
    const struct region_list *condemned = &collector->pause.condemned;
    struct budgets budgets = collector_budgets(collector);
    double waste = budgeting_waste(&collector->budgeting);
    struct pin_room wanted = budgets.wanted_pin_room;
    wanted.bytes[GEN1] += budgets.pin_room.bytes[GEN1]; /* if it matters, all of gen1 is condemned */
    size_t available_regions = room_for_copies(
        space, copy_buffers_worst_regions(trace, condemned->count * REGION_BYTES, route_count));
    size_t copied_bytes = 0;
    bool has_demoted = false;
    count_work(WORK_VISIT, condemned->count);
    for (size_t i = 0; i < condemned->count; i++) {
        struct region *region = condemned->regions[i];
        uint8_t *fate = region_fate(space, region);
        bool is_dense = should_stay_in_place(collector->pause.plan, region);
        bool is_copied = !is_dense && copy_buffers_worst_regions(trace, copied_bytes + region->live_bytes,
                                                                 route_count) <= available_regions;
        bool may_have_pins = region_has_pins(region) || load_relaxed(&space->immovable_flag);
        if (may_have_pins || !is_copied) {
            enum area area = route_target(route_of_fate(*fate));
            area = is_dense ? area : area_of_stayers(space, region, area, is_copied, &wanted, waste);
            has_demoted |= region_area(region) == AREA_GEN2 && area != AREA_GEN2;
            region_set_age(space, region, area);
        }
        region->pins.cards = 0;
        if (is_copied) {
            copied_bytes += region->live_bytes;
            *fate += may_have_pins ? FATE_AROUND_PINS : 0;
            collector->pause.record.compacted = true;
        } else {
            *fate = FATE_IN_PLACE;
        }
    }
    return has_demoted;
}

/* ---- Roots and cards ---- */

static void gather_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    struct tracer *tracer = visitor->context;
    const struct space *space = tracer->trace->scope.space;
    if (!in_space(&space->map, *slot) || !*fate_at(&space->map, *slot))
        return;
    struct object *object = root_object(space, *slot, flags);
    if (object)
        (flags & ROOT_PINNED ? evacuate_pin : evacuate_later)(tracer, object);
}

/* If no root of the host's can move, its stacks need no second walk. */
static void gather_host_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    struct trace *trace = ((struct tracer *)visitor->context)->trace;
    const struct address_map *map = &trace->scope.space->map;
    if (!(flags & ROOT_PINNED) && in_space(map, *slot) && *fate_at(map, *slot) &&
        !load_relaxed(&trace->host_roots_may_move))
        store_relaxed(&trace->host_roots_may_move, true);
    gather_root(visitor, slot, flags);
}

static void gather_roots(struct collector *collector, struct worker *worker, size_t task) {
    struct young_outcome *young = &collector->pause.young;
    bool is_of_host = task < collector->team.size;
    uint64_t started_ns = now_ns();
    roots_gather(tracer_of(&collector->trace, worker), is_of_host ? gather_host_root : gather_root, task);
    uint64_t elapsed_ns = now_ns() - started_ns;
    if (is_of_host)
        add_relaxed(&young->root_work_ns, elapsed_ns);
    else
        raise_to(&young->handle_ns, elapsed_ns);
}

static void take_cards(struct collector *collector, struct region *granule, struct young_outcome *part) {
    for (struct region *region = granule; region < granule + REGIONS_PER_GRANULE; region++) {
        struct card_counts counts = cards_take(&collector->space, region);
        enum area area = region_area(region);
        if (counts.taken && area != AREA_FREE && area != AREA_GEN0 &&
            !*region_fate(&collector->space, region)) {
            region->has_taken_cards = true;
            region_list_add_shared(&collector->pause.card_regions, region);
            part->cards += counts.taken, part->recurring_cards += counts.recurring;
        }
    }
}

static void gather_roots_and_cards(struct worker *worker, void *context) {
    struct collector *collector = context;
    const struct region_list *granules = &collector->pause.card_granules;
    size_t root_tasks = collector->trace.root_task_count;
    struct young_outcome part = {0};
    for_each_claimed(task, worker, root_tasks + granules->count) {
        if (task < root_tasks)
            gather_roots(collector, worker, task);
        else
            take_cards(collector, granules->regions[task - root_tasks], &part);
    }
    generations_add_part(collector, &part);
}

/* They may take several phases. */
struct card_tasks {
    const struct region_list *list;
    size_t parts, count; /* of each region, and in all */
    size_t next;         /* atomic */
};

/* A region's cards can take milliseconds, so where there are few regions for each worker, they are cut up. A
 * trace callback needs one worker to meet all of a region's objects: see core/heap/custom.c. */
static struct card_tasks list_card_tasks(const struct collector *collector) {
    enum { MOST_PARTS = 16, TASKS_PER_WORKER = 4, LEAST_CARDS_PER_TASK = 16 };
    const struct region_list *list = &collector->pause.card_regions;
    size_t parts = 1, card_count = collector->pause.young.cards;
    while (team_is_parallel(&collector->team) && !load_relaxed(&collector->space.has_custom_types) &&
           parts < MOST_PARTS &&
           parts * list->count <
               smaller(card_count / LEAST_CARDS_PER_TASK, TASKS_PER_WORKER * (size_t)collector->team.size))
        parts *= 2;
    return (struct card_tasks){list, parts, .count = parts * list->count};
}

static void trace_from_cards(struct tracer *tracer, void *context) {
    struct card_tasks *tasks = context;
    size_t bytes = REGION_BYTES / tasks->parts;
    for (size_t task; load_relaxed(&tasks->next) < tasks->count && !trace_is_out_of_time(tracer->trace) &&
                      (task = add_relaxed(&tasks->next, 1)) < tasks->count;) {
        uintptr_t start = region_start(tracer->trace->scope.space, tasks->list->regions[task / tasks->parts]);
        evacuate_cards(tracer, start + task % tasks->parts * bytes, bytes);
    }
}

static void update_roots(struct worker *worker, void *trace) {
    for_each_claimed(share, worker, worker->team->size)
        roots_update(trace, ROOTS_FORWARD, 0, evacuating_method.survivor, share);
}

/* ---- Settling ---- */

/* What one worker has counted. */
struct survivor_sums {
    struct young_outcome part;
    size_t entered_bytes[GENERATION_COUNT], put_back_bytes[GENERATION_COUNT];
};

static void count_survivors(struct survivor_sums *sums, enum area from, enum area to, size_t bytes) {
    (to <= from ? sums->put_back_bytes : sums->entered_bytes)[generation_of_area(to)] += bytes;
    if (from != AREA_GEN2)
        sums->part.survived_bytes[generation_of_area(from)] += bytes;
}

static void add_sums(struct collector *collector, const struct survivor_sums *sums) {
    for (enum generation to = GEN0; to <= GEN2; to++) {
        if (sums->entered_bytes[to])
            totals_enter(&collector->space.totals, area_of_generation(to), sums->entered_bytes[to]);
        if (sums->put_back_bytes[to])
            totals_put_back(&collector->space.totals, area_of_generation(to), sums->put_back_bytes[to]);
    }
    generations_add_part(collector, &sums->part);
}

static void count_copies(struct collector *collector) {
    struct survivor_sums sums = {0};
    for (unsigned i = 0; i < collector->team.size; i++) {
        struct tracer *tracer = tracer_of(&collector->trace, collector->team.members[i]);
        copy_buffers_count(tracer);
        collector->pause.young.left_cards += tracer->gen1_cards;
        tracer->gen1_cards = 0;
        for (enum copy_route route = 0; route < ROUTE_COUNT; route++) {
            count_survivors(&sums, route_source(route), route_target(route), tracer->copied_bytes[route]);
            tracer->copied_bytes[route] = 0;
        }
    }
    add_sums(collector, &sums);
}

/* Their time is taken with the handles'. Uncounted, it would pass for a fixed part of the pause, and that
 * lets the budgets grow. */
static void count_weak_entries(struct collector *collector) {
    for (unsigned i = 0; i < collector->team.size; i++) {
        struct handle_counts *counts =
            &tracer_of(&collector->trace, collector->team.members[i])->weak_entries;
        collector->pause.young.handles += counts->visited;
        collector->pause.young.left_handles += counts->left_in_gen1;
        collector->new_weak_entries += counts->visited - counts->left_in_gen1;
        *counts = (struct handle_counts){0};
    }
}

/* They count as cards that are dirty every time, and the weak ones as handles that stay young. */
static void count_rescanned_slots(struct collector *collector) {
    struct young_outcome *young = &collector->pause.young;
    const size_t *counts = collector->space.rescanned_slots;
    size_t cards = (counts[0] + counts[1]) * WORD_BYTES / CARD_BYTES;
    young->cards += cards, young->recurring_cards += cards;
    young->lingering_pins += smaller(counts[1], young->handles);
}

/* What stayed in the region is all that is left of it. In gen2 during a cycle's marking, those bits are also
 * the objects' birth marks. */
static void settle_region(struct collector *collector, struct region *region, struct survivor_sums *sums) {
    struct space *space = &collector->space;
    uintptr_t start = region_start(space, region);
    enum area area = region_area(region), new_area = area;
    if (region->traced_bytes == 0) {
        bitmap_clear_blocks(space->map.starts, start, REGION_BYTES);
    } else {
        new_area = area_of_generation(generation_at(&space->map, (void *)start));
        bitmap_copy_blocks(space->map.starts, stayers_of(&space->map), start, REGION_BYTES);
        if (new_area != AREA_GEN2 || !space_is_being_marked(space))
            bitmap_clear_blocks(stayers_of(&space->map), start, REGION_BYTES);
    }
    /* The trace has just shown the cycle every reference of every survivor. */
    if (space_cycle_state(space) != CYCLE_IDLE)
        watch_clear_region(space, region);
    count_survivors(sums, area, new_area, region->traced_bytes);
    /* Otherwise pins could hold any number of old regions, and no budget would notice. */
    if (new_area > area && *region_fate(space, region) != FATE_IN_PLACE)
        totals_charge(&space->totals, generation_of_area(new_area), REGION_BYTES - region->traced_bytes);
    region_set_area(space, region, new_area);
    *region_fate(space, region) = FATE_NONE;
    generations_settle_pins(&sums->part, region, area);
    generations_put_back(space, region);
}

static void settle_regions(struct worker *worker, void *context) {
    struct collector *collector = context;
    const struct region_list *condemned = &collector->pause.condemned;
    struct survivor_sums sums = {0};
    for_each_claimed(task, worker, condemned->count)
        settle_region(collector, condemned->regions[task], &sums);
    add_sums(collector, &sums);
}

/* ---- The phases ---- */

/* Between phases. No slot has been left referring to such a region yet, so no card depends on its age. One
 * with pins is different, and is still copied; so is one of gen2, since a compaction must get on. */
static void leave_the_rest_in_place(struct collector *collector) {
    const struct region_list *condemned = &collector->pause.condemned;
    collector->trace.has_stopped_copying = true;
    for (size_t i = 0; i < condemned->count; i++) {
        uint8_t *fate = region_fate(&collector->space, condemned->regions[i]);
        if (*fate < FATE_AROUND_PINS && route_of_fate(*fate) != WITHIN_GEN2) {
            region_set_age(&collector->space, condemned->regions[i], route_target(route_of_fate(*fate)));
            *fate += FATE_IN_PLACE;
        }
    }
}

/* Copying follows one reference at a time, and marking in place many, so that is faster on scattered objects.
 * But it leaves gaps, so it takes over only once the copying has far outlasted the prediction, or the goal if
 * there is none. With hardly any survivors so far, the time went elsewhere, and copying goes on. */
static void trace_survivors(struct collector *collector) {
    struct pause *pause = &collector->pause;
    struct trace *trace = &collector->trace;
    uint64_t allowed_ns = pause->plan->copying_ns;
    struct card_tasks tasks = list_card_tasks(collector);
    trace->has_stopped_copying = false;
    for (unsigned round = 0;; round++) {
        trace->deadline_ns = allowed_ns && !trace->has_stopped_copying ? now_ns() + (allowed_ns << round) : 0;
        if (trace_run(trace, trace_from_cards, &tasks) && tasks.next >= tasks.count)
            break;
        count_copies(collector);
        if (pause->young.survived_bytes[GEN0] + pause->young.survived_bytes[GEN1] >= (size_t)least_work_bytes)
            leave_the_rest_in_place(collector);
    }
    trace->deadline_ns = 0;
}

void collect_young(struct collector *collector, enum generation oldest, const struct sparse_batch *batch) {
    struct pause *pause = &collector->pause;
    struct trace *trace = &collector->trace;
    struct young_outcome *young = &pause->young;
    bool moves_gen2 = batch && batch->count;
    CHECK(!batch || oldest == GEN1);
    unsigned route_count = condemn(collector, oldest, batch);
    trace_open(trace, &evacuating_method, moves_gen2 ? GEN2 : oldest,
               oldest == GEN0 ? SETS_OF(SET_TO_GEN0) : YOUNG_SETS);
    trace->host_roots_may_move = false;
    collector->space.rescanned_slots[0] = collector->space.rescanned_slots[1] = 0;
    trace->fills_small_gaps = pause->plan->fills_gaps;
    cycle_listen_to(&collector->cycle, trace);

    if (moves_gen2)
        sparse_pin_popular(batch, trace);
    pause->card_granules.count = cards_take_bundles(&collector->space, pause->card_granules.regions);
    pause->card_regions.count = 0;
    team_run(&collector->team, gather_roots_and_cards, collector);
    bool has_demoted = set_final_fates(collector, route_count);
    uint64_t roots_ns = pause_end_phase(collector, PHASE_ROOTS);
    young->handle_ns = smaller(young->handle_ns, roots_ns);
    young->fixed_ns = pause->stop_ns + roots_ns - young->handle_ns + 1;

    trace_survivors(collector);
    for (size_t i = 0; i < pause->card_regions.count; i++)
        pause->card_regions.regions[i]->has_taken_cards = false;
    young->copy_ns = pause_end_phase(collector, PHASE_COPY);

    weak_settle(trace);
    pause->young.revived_bytes = trace->revived_bytes;
    uint64_t weak_ns = pause_end_phase(collector, PHASE_WEAK);
    young->copy_ns += smaller(trace->run_ns, weak_ns); /* what ephemerons and finalizers keep */
    young->fixed_ns += smaller(trace->weak_root_ns, weak_ns);
    young->handle_ns += excess(weak_ns, trace->run_ns + trace->weak_root_ns);
    pause_show_survivors(collector, (struct survivors){.place_of = evacuating_method.survivor});
    if (trace->host_roots_may_move)
        team_run(&collector->team, update_roots, trace);
    young->fixed_ns += pause_end_phase(collector, PHASE_ROOTS);

    count_copies(collector);
    team_run(&collector->team, settle_regions, collector);
    young->copy_ns += pause_end_phase(collector, PHASE_SWEEP);
    struct handle_counts handles = trace_close(trace, has_demoted);
    young->handle_ns += pause_end_phase(collector, PHASE_WEAK);

    count_weak_entries(collector);
    pause->record.young_handles += handles.visited;
    young->handles += handles.visited;
    young->left_handles += handles.left_in_gen1;
    count_rescanned_slots(collector);
    young->moved_bytes = batch ? batch->live_bytes : 0;
    generations_conclude(collector);
}
