/* See plan.h. */
#include "core/policy/plan.h"

#include <math.h>

/* An optional collection is made once this much of the budget is used, as in .NET. */
static const double productive_share = 0.7;
/* A full collection takes about so many times as long if it compacts gen2. */
static const double compacting_per_marking = 4;
/* Direct allocation saves copying each survivor twice. But each object that dies must be collected in gen2,
 * and spoils the cache for its neighbours, which costs about this much for it. So half must survive. */
static const double dead_per_survivor_cost = 1;

const char *reason_name(enum reason reason) {
#define NAME(name, text) [name] = (text),
    static const char *const names[] = {REASONS(NAME)};
    return names[reason];
}

/* A compaction gives way to the next cycle, but only once it has emptied something. */
size_t choose_old_trigger_bytes(const struct budgets *budgets, enum latency_mode mode, enum cycle_state cycle,
                                bool has_compacted) {
    if (mode == LATENCY_LOW || cycle_is_collecting(cycle) || (cycle_is_compacting(cycle) && !has_compacted))
        return SIZE_MAX;
    return budgets->bytes[GEN2] - (cycle == CYCLE_IDLE ? budgets->head_start_bytes : 0);
}

/* If the program stops building, the garbage is no more than the waste, or twice what gen2 last freed. */
size_t choose_direct_limit_bytes(const struct budgets *budgets) {
    size_t waste_bytes = (size_t)(usual_waste * (double)budgets->bytes[GEN2]);
    return budgets->direct_since_bytes + larger(waste_bytes, 2 * budgets->old_dead_bytes);
}

/* It gets twice the odds, since this is judged from a sample, and later. */
bool direct_still_pays(double survival) {
    return 2 * survival >= (1 - survival) * dead_per_survivor_cost;
}

static bool wants_direct(const struct situation *situation) {
    const struct heap_state *heap = &situation->heap;
    const struct budgets *budgets = &situation->budgets;
    size_t entered_bytes = heap->entered_bytes[GEN2];
    /* New objects' slots are not logged for a compaction, and a sweep may have prepared one. */
    if (!heap->is_direct && (situation->cycle >= CYCLE_SWEEPING || !situation->cycle_takes_written_pages))
        return false;
    if (heap->tuning.alternates_direct) /* every eight pauses */
        return situation->pause_number / 8 % 2 && heap->tuning.latency_mode != LATENCY_LOW;
    /* Gen2 is not compacted meanwhile. It needs that if its budget will leave too many gaps unfilled, or they
     * have mostly been too small for the program's objects. */
    size_t unfilled_bytes = excess(heap->old_gap_bytes, excess(budgets->bytes[GEN2], entered_bytes));
    bool needs_compaction =
        compaction_pays(unfilled_bytes, heap->old_footprint_bytes, usual_waste) ||
        (heap->is_direct && excess(heap->old_bytes, budgets->old_live_bytes) < entered_bytes / 2);
    if (heap->is_direct)
        return budgets->may_promote_early &&
               (situation->cycle != CYCLE_IDLE ||
                (entered_bytes >= situation->old_trigger_bytes && !needs_compaction));
    /* In a heap that only grows, the dead would lie between the survivors for good, so they count for more.
     */
    bool is_growing = (double)budgets->old_dead_bytes < usual_waste * (double)budgets->bytes[GEN2];
    double survival = budgets->survival[GEN0] * budgets->survival[GEN1];
    return budgets->may_promote_early && budgets->is_survival_recent[GEN0] && !needs_compaction &&
           survival * (is_growing ? least_room_share : 1) >= (1 - survival) * dead_per_survivor_cost;
}

static struct effort young_work(const struct situation *situation, enum generation oldest) {
    const struct effort *per_byte = situation->budgets.per_byte;
    const size_t *bytes = situation->heap.young_bytes;
    struct effort work = oldest == GEN0 ? (struct effort){{0}} : situation->budgets.referrers[GEN1];
    work.of[COST_PAUSE] = 1;
    work.of[COST_CARD] += (double)situation->dirty_cards[oldest != GEN0];
    work.of[COST_HANDLE] += per_byte[GEN0].of[COST_HANDLE] * (double)bytes[GEN0];
    for (enum generation young = GEN0; young <= oldest && young < GEN2; young++)
        work.of[COST_COPY] += per_byte[young].of[COST_COPY] * (double)bytes[young];
    return work;
}

/* The oldest generation that is over its budget; or gen1, if next time it would no longer fit the pause. */
static enum generation due_generation(const struct situation *situation) {
    const struct heap_state *heap = &situation->heap;
    struct budgets next = situation->budgets;
    for (enum cost cost = COST_CARD; cost <= COST_COPY; cost++)
        next.referrers[GEN1].of[cost] += next.per_byte[GEN0].of[cost] * (double)heap->young_bytes[GEN0];
    if (heap->entered_bytes[GEN2] >= situation->old_trigger_bytes)
        return GEN2;
    bool is_too_long = (double)heap->young_bytes[GEN1] > half_pause_bytes(&next, &heap->tuning, GEN1);
    bool is_spent = heap->entered_bytes[GEN1] >= situation->budgets.bytes[GEN1];
    return is_spent || (is_too_long && !heap->tuning.budgets[GEN1].min_bytes) ? GEN1 : GEN0;
}

/* A program can dirty any number of cards while it allocates almost nothing, and promotion needs no cards.
 * It leaves gen0's garbage to a cycle, so it yields to a limit, and to a size of gen0 that was asked for. */
static bool only_promotion_fits(const struct situation *situation, enum generation oldest) {
    const struct heap_state *heap = &situation->heap;
    double goal_ns = (double)pause_goal_in_force_ns(&heap->tuning);
    double card_ns = young_work(situation, oldest).of[COST_CARD] * situation->budgets.costs.of[COST_CARD];
    return goal_ns && card_ns > goal_ns && situation->has_markers && !heap->tuning.budgets[GEN0].min_bytes &&
           (double)situation->young_footprint_bytes <= least_room_share * (double)heap_room_bytes(heap);
}

/* It blocks if that fits the goal even with everything alive. Only the budgets are sure to call for another
 * collection, to which a compaction could be left. */
static enum plan_kind kind_for_gen2(struct plan *plan, const struct situation *situation,
                                    bool is_for_budget) {
    const struct tuning *tuning = &situation->heap.tuning;
    if (!plan->request.may_be_background || !situation->has_markers || plan->compacts_large ||
        plan->is_forced_young)
        return PLAN_FULL;
    if (cycle_is_collecting(situation->cycle))
        return PLAN_NOTHING;
    if (tuning->latency_mode != LATENCY_INTERACTIVE)
        return tuning->latency_mode == LATENCY_BATCH ? PLAN_FULL : PLAN_START_CYCLE;
    double goal_ns = spare_ns(tuning, 0) + reserve_ns(tuning), marking_ns = goal_ns / compacting_per_marking;
    plan->marking_ns = is_for_budget ? (uint64_t)marking_ns : 0;
    double ns = (double)plan->traceable_bytes * situation->budgets.costs.of[COST_MARK];
    return ns > (is_for_budget && !situation->budgets.is_compaction_put_off ? goal_ns : marking_ns)
               ? PLAN_START_CYCLE
               : PLAN_FULL;
}

static void plan_work(struct plan *plan, const struct situation *situation) {
    const struct heap_state *heap = &situation->heap;
    const struct budgets *budgets = &situation->budgets;
    struct effort work =
        plan->promotes_untraced ? (struct effort){{1}} : young_work(situation, plan->request.generation);
    if (plan->kind == PLAN_FULL)
        work = (struct effort){{1, [COST_MARK] = (double)plan->traceable_bytes}};
    plan->predicted_ns = 1 + (uint64_t)predict_ns(budgets->costs, work);
    /* Filling gaps costs a copy, so they may come on top of gen2's least budget, as its waste. */
    double waste =
        tolerated_waste(heap->tuning.conserve_memory, heap_room_bytes(heap), heap->old_footprint_bytes);
    plan->fills_gaps = (double)heap->old_gap_bytes >
                       fmax(waste * waste * (double)heap->old_footprint_bytes, least_work_bytes);
    if (plan->request.compaction == COMPACT_IF_IT_PAYS) {
        uint64_t goal_ns = pause_goal_in_force_ns(&heap->tuning);
        uint64_t ns = plan->kind == PLAN_COMPACTION_STEP ? goal_ns / 2 : plan->predicted_ns;
        plan->copying_ns = goal_ns ? ns + larger(ns, goal_ns) / 2 : 0;
        plan->staying_share[GEN0] = plan->fills_gaps && plan->skips_gen1 ? 0 : budgets->survival[GEN0];
        plan->staying_share[GEN1] = plan->fills_gaps ? 0 : budgets->survival[GEN1];
    }
    /* A worker needs enough work to be worth waking, and survival can jump. One that copies holds some partly
     * filled regions, which a small heap would notice. */
    double ns = predict_ns(nominal_costs(), work) + budgets->root_work_ns +
                least_waste() * (double)heap->young_bytes[GEN0];
    double count = (plan->kind > PLAN_START_CYCLE ? (double)plan->traceable_bytes : ns) / least_work_bytes;
    double heap_share =
        (double)(heap->old_footprint_bytes + situation->young_footprint_bytes) / program_bytes;
    if (plan->kind != PLAN_FULL && heap->tuning.adaptive_nursery_limit)
        count = fmin(count, 2 * fmax(budgets->nurseries, heap_share));
    plan->worker_count = (unsigned)fmin(fmax(ceil(count), situation->least_workers), situation->most_workers);
}

struct plan choose_plan(const struct request *asked, const struct situation *situation) {
    static const enum reason reasons[] = {REASON_GEN0_BUDGET, REASON_GEN1_BUDGET, REASON_GEN2_BUDGET};
    const struct heap_state *heap = &situation->heap;
    const struct budgets *budgets = &situation->budgets;
    struct plan plan = {*asked,
                        .is_forced_young = asked->reason == REASON_INDUCED && asked->generation < GEN2};
    struct request *request = &plan.request;
    double spent_share =
        (double)heap->entered_bytes[asked->generation] / (double)budgets->bytes[asked->generation];
    if (asked->only_if_productive && spent_share < productive_share)
        return plan;
    /* A cycle's pause clears the young generations too, so it takes the place of their collection. Otherwise
     * a program that is paused most of the time would leave it no turn. */
    bool is_step = situation->cycle == CYCLE_COMPACTING,
         wants_pause = is_step || situation->cycle == CYCLE_FINISHING;
    bool is_for_cycle = asked->continues_cycle || (asked->reason == REASON_GEN0_BUDGET && wants_pause);
    enum generation due = due_generation(situation);
    if (is_for_cycle && is_step && due == GEN2 && !asked->may_give_up)
        *request = (struct request){GEN2, REASON_GEN2_BUDGET, .may_be_background = true},
        is_for_cycle = false;
    else if (is_for_cycle)
        request->generation = GEN1,
        request->reason = is_step ? REASON_COMPACTION_STEP : situation->cycle_reason;
    else if (asked->reason == REASON_GEN0_BUDGET || asked->is_by_budgets)
        request->generation = due, request->reason = asked->is_by_budgets ? asked->reason : reasons[due];
    else if (plan.is_forced_young && heap->is_direct) /* what the program takes to be young is in gen2 */
        request->generation = GEN2;

    /* Whoever asks for a collection wants the dead found, so one just before it must not make them old. */
    bool is_for_budget = !is_for_cycle && request->reason <= REASON_LARGE_ALLOCATION;
    bool may_promote = (is_for_budget || is_for_cycle) && !request->precedes_induced;
    plan.is_direct = may_promote && (heap->is_direct || !request->continues_cycle) && wants_direct(situation);
    plan.promotes_untraced =
        plan.is_direct || (may_promote && only_promotion_fits(situation, request->generation));
    plan.traceable_bytes = (size_t)young_work(situation, GEN0).of[COST_COPY] + heap->young_bytes[GEN1] +
                           situation->old_traceable_bytes;
    plan.refilled_bytes = is_for_budget ? budgets->bytes[GEN2] : 0;
    plan.compacts_large =
        request->generation == GEN2 && situation->wants_large_compaction && !request->may_give_up;
    if (is_for_cycle)
        plan.kind = is_step ? PLAN_COMPACTION_STEP : (wants_pause ? PLAN_FINISH_MARKING : PLAN_NOTHING);
    else
        plan.kind = request->generation == GEN2 ? kind_for_gen2(&plan, situation, is_for_budget) : PLAN_YOUNG;
    plan.is_direct &= plan.kind != PLAN_FULL || heap->is_direct; /* that leaves objects in gen1 */
    plan.skips_gen1 = plan.kind == PLAN_START_CYCLE || (may_promote && budgets->skips_gen1);
    /* A program that collects gen0 in every frame never spends its budget, so the older budgets and a cycle
     * get their turn once such collections add up to it. */
    plan.finds_overdue = plan.kind == PLAN_YOUNG && plan.is_forced_young &&
                         situation->induced_bytes >= budgets->bytes[GEN0] &&
                         (due > request->generation || wants_pause);
    if (plan.kind == PLAN_YOUNG && (plan.promotes_untraced || plan.skips_gen1))
        request->generation = GEN1;
    plan_work(&plan, situation);
    return plan;
}
