/* See plan.h. */
#include "core/policy/plan.h"

#include <math.h>

static const double productive_share = 0.7; /* of a budget, that an optional collection needs, as in .NET */
/* A full collection takes about so many times as long if it compacts gen2. */
static const double compacting_per_marking = 4;

/* A compaction gives way to the next cycle, but only once it has emptied something. */
size_t choose_old_trigger_bytes(const struct budgets *budgets, enum latency_mode mode, enum cycle_state cycle,
                                bool has_compacted) {
    if (mode == LATENCY_LOW || cycle_is_collecting(cycle) || (cycle_is_compacting(cycle) && !has_compacted))
        return SIZE_MAX;
    return budgets->bytes[GEN2] - (cycle == CYCLE_IDLE ? budgets->head_start_bytes : 0);
}

/* If the program stops building, the garbage is no more than this, or about what gen2 last freed. */
size_t choose_direct_limit_bytes(const struct budgets *budgets, enum latency_mode mode) {
    double bytes =
        fmax(usual_waste * (double)budgets->bytes[GEN2], least_room_bytes(budgets->old_live_bytes));
    size_t limit_bytes = budgets->is_growing ? budgets->direct_since_bytes + (size_t)bytes : SIZE_MAX;
    return mode == LATENCY_LOW ? 0 : limit_bytes;
}

static bool wants_direct(const struct situation *now, const struct request *request) {
    const struct heap_state *heap = &now->heap;
    const struct budgets *budgets = &now->budgets;
    size_t entered_bytes = heap->entered_bytes[GEN2];
    /* New objects' slots are not logged for a compaction, and a sweep may have prepared one. */
    bool may_begin = now->cycle < CYCLE_SWEEPING && now->cycle_takes_written_pages;
    if (!heap->is_direct && (!may_begin || request->continues_cycle))
        return false;
    if (heap->tuning.alternates_direct || budgets->must_fill_gaps) /* the first: every eight pauses */
        return budgets->must_fill_gaps || now->pause_number / 8 % 2;
    /* Gen2 is not compacted meanwhile. It needs that if its budget will leave too many gaps unfilled, or they
     * have mostly been too small for the program's objects. */
    size_t unfilled_bytes = excess(heap->old_gap_bytes, excess(budgets->bytes[GEN2], entered_bytes));
    bool needs_compaction =
        compaction_pays(unfilled_bytes, heap->old_footprint_bytes, usual_waste) ||
        (heap->is_direct && excess(heap->old_bytes, budgets->old_live_bytes) < entered_bytes / 2);
    if (heap->is_direct && budgets->may_promote_early)
        return now->cycle != CYCLE_IDLE || (request->generation == GEN2 && !needs_compaction);
    return budgets->favours_direct && budgets->is_survival_recent[GEN0] && !needs_compaction;
}

static struct effort young_work(const struct situation *now, enum generation oldest) {
    const struct effort *per_byte = now->budgets.per_byte;
    const size_t *bytes = now->heap.young_bytes;
    struct effort work = oldest == GEN0 ? (struct effort){{0}} : now->budgets.referrers[GEN1];
    work.of[COST_PAUSE] = 1;
    work.of[COST_CARD] += (double)now->dirty_cards[oldest != GEN0];
    work.of[COST_HANDLE] += per_byte[GEN0].of[COST_HANDLE] * (double)bytes[GEN0];
    for (enum generation young = GEN0; young <= oldest && young < GEN2; young++)
        work.of[COST_COPY] += per_byte[young].of[COST_COPY] * (double)bytes[young];
    return work;
}

/* The oldest generation that is over its budget; or gen1, if next time it would no longer fit the pause. */
static enum generation due_generation(const struct situation *now) {
    const struct heap_state *heap = &now->heap;
    struct budgets next = now->budgets;
    for (enum cost cost = COST_CARD; cost <= COST_COPY; cost++)
        next.referrers[GEN1].of[cost] += next.per_byte[GEN0].of[cost] * (double)heap->young_bytes[GEN0];
    if (heap->entered_bytes[GEN2] >= now->old_trigger_bytes)
        return GEN2;
    double bytes = pause_bytes(&next, &heap->tuning, GEN1, pairs_of(next.nurseries));
    return (double)heap->entered_bytes[GEN1] >= fmin(bytes, (double)next.bytes[GEN1]) ? GEN1 : GEN0;
}

/* A program can dirty any number of cards while it allocates almost nothing, and promotion needs no cards.
 * It leaves gen0's garbage to a cycle, so it yields to a limit, and to a size of gen0 that was asked for. */
static bool only_promotion_fits(const struct situation *now, enum generation oldest) {
    const struct heap_state *heap = &now->heap;
    double goal_ns = (double)pause_goal_in_force_ns(&heap->tuning);
    double card_ns = young_work(now, oldest).of[COST_CARD] * now->budgets.costs.of[COST_CARD];
    return goal_ns && card_ns > goal_ns && now->has_markers && !heap->tuning.budgets[GEN0].min_bytes &&
           (double)now->young_footprint_bytes <= least_room_share * (double)heap_room_bytes(heap);
}

/* It blocks if that fits the goal even with everything alive. Only the budgets are sure to call for another
 * collection, to which a compaction could be left. */
static enum plan_kind kind_for_gen2(struct plan *plan, const struct situation *now, bool is_for_budget) {
    const struct tuning *tuning = &now->heap.tuning;
    if (!plan->request.may_be_background || !now->has_markers || plan->compacts_large ||
        plan->is_forced_young)
        return PLAN_FULL;
    if (cycle_is_collecting(now->cycle))
        return PLAN_NOTHING;
    if (tuning->latency_mode != LATENCY_INTERACTIVE)
        return tuning->latency_mode == LATENCY_BATCH ? PLAN_FULL : PLAN_START_CYCLE;
    double goal_ns = spare_ns(tuning, 0) + reserve_ns(tuning), marking_ns = goal_ns / compacting_per_marking;
    plan->marking_ns = is_for_budget ? (uint64_t)marking_ns : 0;
    double most_ns = is_for_budget && !now->budgets.is_compaction_put_off ? goal_ns : marking_ns;
    struct effort work = {{0, 0, (double)now->new_weak_entries, [COST_MARK] = (double)plan->traceable_bytes}};
    return predict_ns(now->budgets.costs, work) <= most_ns ? PLAN_FULL : PLAN_START_CYCLE;
}

static void plan_work(struct plan *plan, const struct situation *now) {
    const struct heap_state *heap = &now->heap;
    const struct budgets *budgets = &now->budgets;
    struct effort work =
        plan->promotes_untraced ? (struct effort){{1}} : young_work(now, plan->request.generation);
    if (plan->kind == PLAN_FULL)
        work = (struct effort){{1, [COST_MARK] = (double)plan->traceable_bytes}};
    plan->predicted_ns = 1 + (uint64_t)predict_ns(budgets->costs, work);
    /* Filling gaps costs a copy, so they may come on top of gen2's least budget, as its waste. */
    double unfilled_bytes = pow(heap_waste(heap), 2) * (double)heap->old_footprint_bytes;
    plan->fills_gaps = (double)heap->old_gap_bytes > fmax(unfilled_bytes, least_work_bytes);
    if (plan->request.compaction == COMPACT_IF_IT_PAYS) {
        uint64_t goal_ns = pause_goal_in_force_ns(&heap->tuning);
        uint64_t ns = plan->kind == PLAN_COMPACTION_STEP ? goal_ns / 2 : plan->predicted_ns;
        plan->copying_ns = goal_ns ? ns + larger(ns, goal_ns) / 2 : 0;
        plan->staying_share[GEN0] = plan->fills_gaps && plan->skips_gen1 ? 0 : budgets->survival[GEN0];
        plan->staying_share[GEN1] = plan->fills_gaps ? 0 : budgets->survival[GEN1];
    }
    /* A worker needs enough work to be worth waking, and survival can jump. One that copies holds some partly
     * filled regions, which a small heap would notice. */
    work.of[COST_COPY] += LEAST_WASTE * (double)heap->young_bytes[GEN0];
    double ns = predict_ns(nominal_costs(), work) + budgets->root_work_ns;
    double count = (plan->kind > PLAN_START_CYCLE ? (double)plan->traceable_bytes : ns) / least_work_bytes;
    double heap_bytes = (double)(heap->old_footprint_bytes + now->young_footprint_bytes);
    if (plan->kind != PLAN_FULL && heap->tuning.adaptive_nursery_limit)
        count = fmin(count, 2 * fmax(budgets->nurseries, heap_bytes / program_bytes));
    plan->worker_count = (unsigned)fmin(fmax(ceil(count), now->least_workers), now->most_workers);
}

struct plan choose_plan(const struct request *asked, const struct situation *now) {
    const struct heap_state *heap = &now->heap;
    const struct budgets *budgets = &now->budgets;
    bool is_induced = asked->reason == REASON_INDUCED && !asked->continues_cycle;
    bool is_for_gen0 = asked->reason == REASON_GEN0_BUDGET;
    bool is_for_spending = is_for_gen0 || asked->reason == REASON_MEMORY_PRESSURE;
    struct plan plan = {*asked, .is_forced_young = is_induced && asked->generation < GEN2};
    struct request *request = &plan.request;
    double productive_bytes = productive_share * (double)budgets->bytes[asked->generation];
    if (asked->only_if_productive && (double)heap->entered_bytes[asked->generation] < productive_bytes)
        return plan;
    /* A cycle's pause clears the young generations too, so it takes the place of their collection. Otherwise
     * a program that is paused most of the time would leave it no turn. */
    bool is_step = now->cycle == CYCLE_COMPACTING, wants_pause = is_step || now->cycle == CYCLE_FINISHING;
    enum generation due = due_generation(now);
    bool is_cycles_turn = asked->continues_cycle || (is_for_spending && wants_pause);
    bool is_for_cycle = is_cycles_turn && !(is_step && due == GEN2 && !asked->may_give_up);
    if (is_cycles_turn || is_for_gen0 || asked->is_by_budgets)
        request->generation = is_for_cycle ? GEN1 : due;
    else if (plan.is_forced_young && heap->is_direct) /* what the program takes to be young is in gen2 */
        request->generation = GEN2;
    if (is_cycles_turn || is_for_gen0)
        request->reason =
            !is_for_cycle ? REASON_GEN0_BUDGET + due : (is_step ? REASON_COMPACTION_STEP : now->cycle_reason);
    request->may_be_background |= is_cycles_turn;

    /* Whoever asks for a collection wants the dead found, so one just before it must not make them old. */
    bool is_for_budget = !is_for_cycle && (is_for_spending || request->reason <= REASON_LARGE_ALLOCATION);
    bool may_promote = (is_for_budget || is_for_cycle) && !request->precedes_induced;
    bool is_early = may_promote && heap->tuning.latency_mode != LATENCY_LOW; /* which may be new */
    plan.is_direct = is_early && wants_direct(now, request);
    plan.promotes_untraced = plan.is_direct || (may_promote && only_promotion_fits(now, request->generation));
    plan.traceable_bytes = (size_t)young_work(now, GEN0).of[COST_COPY] + now->traceable_bytes;
    plan.refilled_bytes = is_for_budget ? budgets->bytes[GEN2] : 0;
    plan.compacts_large = request->generation == GEN2 && now->wants_large_compaction && !request->may_give_up;
    if (is_for_cycle)
        plan.kind = is_step ? PLAN_COMPACTION_STEP : (wants_pause ? PLAN_FINISH_MARKING : PLAN_NOTHING);
    else
        plan.kind = request->generation == GEN2 ? kind_for_gen2(&plan, now, is_for_budget) : PLAN_YOUNG;
    plan.is_direct &= plan.kind != PLAN_FULL || heap->is_direct; /* that leaves objects in gen1 */
    plan.skips_gen1 = plan.kind == PLAN_START_CYCLE || (is_early && budgets->skips_gen1);
    /* A program that collects gen0 in every frame never spends its budget, so the older budgets and a cycle
     * get their turn once such collections add up to it. */
    bool has_turn = plan.kind == PLAN_YOUNG && is_induced && now->induced_bytes >= budgets->bytes[GEN0];
    plan.finds_overdue = has_turn && (due > request->generation || wants_pause);
    if (plan.kind == PLAN_YOUNG && (plan.promotes_untraced || plan.skips_gen1))
        request->generation = GEN1;
    plan_work(&plan, now);
    return plan;
}
