/* See generations.h. */
#include "core/collect/generations.h"

#include "core/collect/steering.h"
#include "core/heap/cards.h"
#include "core/heap/direct.h"
#include "core/heap/pool.h"
#include "core/heap/sweep.h"
#include "core/trace/copy_buffers.h"

static void condemn(struct collector *collector, struct region *region, uint8_t fate) {
    count_work(WORK_VISIT, 1);
    *region_fate(&collector->space, region) = fate;
    region_list_add(&collector->pause.condemned, region);
}

static void condemn_list(struct collector *collector, struct region *first, uint8_t fate) {
    for (struct region *region = first; region; region = region->next)
        condemn(collector, region, fate);
}

void generations_condemn(struct collector *collector, enum generation oldest, struct young_fates fates) {
    struct space *space = &collector->space;
    struct pause *pause = &collector->pause;
    struct area_sizes sizes = space_sizes(space);
    require_paused(space);
    require_leader(&collector->team);
    CHECK(oldest < GEN2);
    pause->condemned.count = 0;
    pause->young =
        (struct young_outcome){.generation = oldest, .condemned_bytes[GEN0] = sizes.object_bytes[AREA_GEN0]};
    totals_add(&space->totals, allocated_bytes, space_entered_bytes(space, GEN0));
    totals_remove(&space->totals, AREA_GEN0, total_of(&space->totals, object_bytes[AREA_GEN0]));
    store_relaxed(&space->gen0.allocated_bytes, 0);
    pause->charged_bytes = exchange_ordered(&space->gen0.charged_bytes, 0);
    for_each_nursery(nursery, space)
        condemn_list(collector, nursery_surrender_gen0(space, nursery), fates.of[GEN0]);
    for (unsigned i = 0; i < space->arena_count; i++)
        for (struct region *region; (region = arena_take_with_gaps(space, i, AREA_GEN0, false));)
            condemn(collector, region, fates.of[GEN0]);
    if (oldest == GEN0)
        return;
    pause->young.condemned_bytes[GEN1] = sizes.object_bytes[AREA_GEN1];
    totals_remove(&space->totals, AREA_GEN1, sizes.object_bytes[AREA_GEN1]);
    totals_restart(&space->totals, GEN1);
    copy_buffers_drop(&collector->trace, AREA_GEN1);
    arena_forget_gaps(space, AREA_GEN1);
    cards_recall_gen1(space);
    for_each_arena(arena, space) {
        condemn_list(collector, arena->gen1, fates.of[GEN1]);
        arena->gen1 = NULL;
    }
}

void generations_put_back(struct space *space, struct region *region) {
    enum area area = region_area(region);
    require_paused(space);
    CHECK(*region_fate(space, region) == FATE_NONE && !region_has_pins(region));
    if (area == AREA_GEN0) {
        gen0_keep_region(space, region);
        return;
    }
    if (region->traced_bytes == 0) {
        pool_give_back(space, region);
        return;
    }
    region->live_bytes = region->traced_bytes;
    /* What is born marked stays counted, for the cycle's sweep. */
    if (area != AREA_GEN2 || !space_is_being_marked(space))
        region->traced_bytes = 0;
    if (area == AREA_GEN1)
        arena_list_gen1(space, region);
    sweep_reopen_region(space, region);
}

static void add_unless_zero(size_t *sum, size_t part) {
    if (part)
        add_relaxed(sum, part);
}

void generations_add_part(struct collector *collector, const struct young_outcome *part) {
    struct young_outcome *young = &collector->pause.young;
    for (enum generation generation = GEN0; generation < GEN2; generation++) {
        add_unless_zero(&young->survived_bytes[generation], part->survived_bytes[generation]);
        add_unless_zero(&young->pin_room.bytes[generation], part->pin_room.bytes[generation]);
    }
    add_unless_zero(&young->lingering_pins, part->lingering_pins);
    add_unless_zero(&young->lingering_bytes, part->lingering_bytes);
    add_unless_zero(&young->cards, part->cards);
    add_unless_zero(&young->recurring_cards, part->recurring_cards);
}

void generations_settle_pins(struct young_outcome *part, struct region *region, enum area old_area) {
    if (!region_has_pins(region))
        return;
    enum generation generation = generation_of_area(region_area(region));
    if (generation != GEN2)
        part->pin_room.bytes[generation] += REGION_BYTES - region->traced_bytes;
    if (generation == GEN0 && old_area == AREA_GEN0) {
        part->lingering_pins += region->pins.count;
        part->lingering_bytes += region->pins.bytes;
    }
    region->last_pin_count = region->pins.count, region->last_pinned_bytes = region->pins.bytes;
    region->pins.count = region->pins.bytes = 0;
}

void generations_conclude(struct collector *collector) {
    struct pause *pause = &collector->pause;
    require_leader(&collector->team);
    pause->young.is_forced = pause->plan->is_forced_young;
    pause->young.busy_threads = pause->busy_threads;
    pause->young.fault_ns = collector->team.fault_ns;
    pause->young.ended_ns = now_ns();
    pause->young.pause_ns = pause->young.ended_ns - pause->started_ns;
    for (enum generation young = GEN0; young < GEN2; young++) {
        pause->record.condemned_bytes[young] += pause->young.condemned_bytes[young];
        pause->record.survived_bytes[young] += pause->young.survived_bytes[young];
    }
    pause->record.dirty_cards += pause->young.cards;
    pause->record.pinned_objects += pause->young.is_untraced ? 0 : collector->trace.pinned_objects;
    /* The budget is priced by all that spends it. */
    pause->young.condemned_bytes[GEN0] += pause->charged_bytes;
    struct heap_state heap = budgeting_measure(&collector->budgeting);
    struct budgets budgets = collector_budgets(collector);
    budgets_learn_young(&budgets, &heap, &pause->young);
    budgeting_settle(&collector->budgeting, budgets);
    /* A gen0 of garbage should stay in the cache, which an owner's handle and its block of malloc's also
     * fill. But if objects survive, the charge would pass for garbage among them. */
    enum { ASSUMED_OWNED_BYTES = 256 };
    store_relaxed(&collector->handles.releases.charge_bytes,
                  budgets.survival[GEN0] < 0.01 ? ASSUMED_OWNED_BYTES : 0);
}

/* Other pins end, or are few enough for their regions to become young. */
static size_t bytes_around_immovable_objects(const struct space *space) {
    size_t bytes = 0;
    if (!load_relaxed(&space->immovable_flag))
        return 0;
    for_each_region(region, space) {
        if (region_area(region) == AREA_GEN2 && region->last_pinned_bytes)
            bytes += REGION_BYTES;
    }
    return bytes;
}

void generations_conclude_old(struct collector *collector, const struct old_outcome *outcome) {
    struct budgets budgets = collector_budgets(collector);
    budgets.stuck_gap_bytes = excess(bytes_around_immovable_objects(&collector->space),
                                     outcome->live_bytes + collector->unneeded_gap_bytes);
    collector->unneeded_gap_bytes -= collector->unneeded_gap_bytes / 4; /* the sample may have misled */
    struct tuning tuning = collector_tuning(collector);
    collector->new_weak_entries = 0;
    budgets_learn_old(&budgets, &tuning, outcome);
    budgeting_settle(&collector->budgeting, budgets);
}

void generations_judge_direct(struct collector *collector) {
    struct space *space = &collector->space;
    enum { BARREN_ENOUGH = 4 }; /* one sample can miss a few percent */
    double survival = direct_take_survival(space);
    if (!space->is_direct || collector_tuning(collector).alternates_direct || direct_goes_on(survival))
        return;
    struct budgets budgets = collector_budgets(collector);
    collector->barren_count = survival > 0 ? 0 : collector->barren_count + 1;
    if (budgets.must_fill_gaps && collector->barren_count < BARREN_ENOUGH)
        return;
    if (budgets.must_fill_gaps) { /* garbage will never fill them */
        collector->unneeded_gap_bytes += budgets.stuck_gap_bytes;
        budgets.stuck_gap_bytes = 0;
    }
    space->is_direct = false;
    budgets.survival[GEN1] = budgets.tenuring = survival;
    budgeting_settle(&collector->budgeting, budgets);
}
