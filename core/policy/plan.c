/* See plan.h. */
#include "core/policy/plan.h"

#include "core/policy/direct.h"
#include "core/policy/memory_goal.h"
#include "core/policy/pacer.h"

#include <math.h>

/* An optional collection is made once this much of the budget is used, as in .NET. */
static const double productive_share_of_budget = 0.7;

/* Gen1 is collected early when its cards and handles would take this much of the pause goal. */
static const double referrers_share_of_goal = 0.2;

/* Garbage that is promoted to meet the pause goal may take this much of the room that is left. */
static const double untraced_share_of_room = 0.125;

/* Tracing this much takes about twice as long as waking a thread. */
static const double bytes_per_worker = 128 << 10;
/* Each worker that copies holds some partly filled regions, which a small heap would notice. */
static const double workers_per_nursery = 2, heap_bytes_per_worker = 16 << 20;

/* Survival can jump, so a big gen0 gets some helpers even if nothing survived last time. */
static const double least_expected_survival = 0.01;

const char *reason_name(enum reason reason) {
#define NAME(name, text) [name] = (text),
    static const char *const names[] = {REASONS(NAME)};
    return names[reason];
}

static bool gen1_is_due(const struct situation *situation) {
    const struct budgets *budgets = &situation->budgets;
    double goal_ns = (double)pause_goal_in_force_ns(&situation->tuning);
    return situation->entered_bytes[GEN1] >= budgets->bytes[GEN1] ||
           (goal_ns && situation->tuning.budgets[GEN1].min_yields_to_goal &&
            costs_of_work_ns(&budgets->costs, budgets_gen1_work(budgets, 0)) >=
                goal_ns * referrers_share_of_goal);
}

/* Gen0's budget is spent: collect the oldest generation that is over its own. */
static void choose_generation(struct plan *plan, const struct situation *situation) {
    if (situation->entered_bytes[GEN2] >= situation->old_trigger_bytes)
        plan->generation = GEN2, plan->reason = REASON_GEN2_BUDGET;
    else if (gen1_is_due(situation))
        plan->generation = GEN1, plan->reason = REASON_GEN1_BUDGET;
    else
        plan->generation = GEN0;
}

static bool is_productive(const struct situation *situation, enum generation generation) {
    return (double)situation->entered_bytes[generation] >=
           productive_share_of_budget * (double)situation->budgets.bytes[generation];
}

static struct pause_work expected_work(const struct situation *situation, enum generation oldest) {
    const struct budgets *budgets = &situation->budgets;
    struct pause_work work =
        budgets_gen0_work(budgets, (double)situation->young_bytes[GEN0], (double)situation->dirty_cards);
    if (oldest == GEN0)
        return work;
    struct pause_work more = budgets_gen1_work(budgets, (double)situation->young_bytes[GEN1]);
    return (struct pause_work){work.cards - (double)situation->dirty_cards_in_gen1 + more.cards,
                               work.handles + more.handles,
                               .survivor_bytes = work.survivor_bytes + more.survivor_bytes};
}

/* The budgets keep survivors within the goal, but a program can dirty any number of cards while it allocates
 * almost nothing. Promotion needs no cards. It leaves gen0's garbage to a cycle, so it yields to a limit, and
 * to a size of gen0 that somebody asked for. */
static bool only_promotion_fits_goal(const struct situation *situation, enum generation oldest) {
    double goal_ns = (double)pause_goal_in_force_ns(&situation->tuning);
    double young_bytes = (double)situation->young_footprint_bytes;
    return goal_ns &&
           expected_work(situation, oldest).cards * situation->budgets.costs.ns_per_card > goal_ns &&
           situation->has_markers && situation->tuning.budgets[GEN0].min_yields_to_goal &&
           young_bytes <= untraced_share_of_room * (double)situation->room_bytes;
}

static double expected_survivor_bytes(const struct situation *situation, enum generation oldest) {
    double bytes = 0;
    for (enum generation generation = GEN0; generation <= oldest && generation < GEN2; generation++)
        bytes += (double)situation->young_bytes[generation] *
                 fmax(situation->budgets.survival[generation], least_expected_survival);
    return bytes;
}

static size_t traceable_bytes(const struct situation *situation) {
    return (size_t)expected_survivor_bytes(situation, GEN0) + situation->young_bytes[GEN1] +
           situation->old_traceable_bytes;
}

static bool is_for_budget(const struct request *request) {
    return request->reason == REASON_GEN0_BUDGET || request->reason == REASON_GEN2_BUDGET ||
           request->reason == REASON_LARGE_ALLOCATION;
}

static enum plan_kind choose_kind_for_gen2(const struct request *request, const struct situation *situation,
                                           const struct plan *plan) {
    if (!request->may_be_background || !situation->has_markers || plan->compacts_large ||
        plan->is_forced_young)
        return PLAN_FULL;
    if (cycle_is_collecting(situation->cycle))
        return PLAN_NOTHING;
    /* Only the budgets are sure to call for another collection, to which a compaction could be left. */
    size_t bytes = traceable_bytes(situation) * (is_for_budget(request) ? 1 : COMPACTING_PER_MARKING);
    return background_is_worthwhile(&situation->tuning, &situation->budgets, bytes) ? PLAN_START_CYCLE
                                                                                    : PLAN_FULL;
}

static bool cycle_wants_pause(const struct situation *situation) {
    return situation->cycle == CYCLE_FINISHING || situation->cycle == CYCLE_COMPACTING;
}

/* A cycle's pause clears the young generations too, so it takes the place of a collection that their budget
 * calls for. Otherwise a program that is paused most of the time would leave it no turn. */
static bool gives_way_to_cycle(const struct request *request, const struct situation *situation) {
    return request->reason == REASON_GEN0_BUDGET && cycle_wants_pause(situation);
}

/* The older budgets and a cycle's pauses get their turn when gen0's budget is spent. That never happens to a
 * program that collects gen0 in every frame, say, so its survivors would pile up for ever. They also get one
 * once such collections have cleared as much as gen0's budget, which is when the collector's own would have
 * come. */
static bool finds_overdue(const struct request *request, const struct situation *situation) {
    struct plan plan;
    choose_generation(&plan, situation);
    return request->reason == REASON_INDUCED && situation->induced_bytes >= situation->budgets.bytes[GEN0] &&
           (plan.generation > request->generation || cycle_wants_pause(situation));
}

static void plan_cycle_pause(struct plan *plan, const struct situation *situation) {
    plan->generation = GEN1;
    if (situation->cycle == CYCLE_FINISHING) {
        plan->kind = PLAN_FINISH_MARKING;
        plan->reason = situation->cycle_reason;
    } else if (situation->cycle == CYCLE_COMPACTING) {
        plan->kind = PLAN_COMPACTION_STEP;
        plan->reason = REASON_COMPACTION_STEP;
        plan->step_bytes =
            pacer_step_bytes(&situation->tuning, &situation->budgets,
                             plan->promotes_untraced ? 0 : (size_t)expected_survivor_bytes(situation, GEN1));
    }
}

/* As many as can share the work without mostly waiting for each other. */
static unsigned choose_worker_count(const struct plan *plan, const struct situation *situation) {
    struct pause_work work = expected_work(situation, plan->generation);
    /* A byte takes about a nanosecond. */
    double bytes = expected_survivor_bytes(situation, plan->generation) + work.cards * BYTES_PER_CARD +
                   work.handles * BYTES_PER_HANDLE + situation->budgets.costs.root_work_ns +
                   (double)plan->step_bytes;
    if (plan->kind == PLAN_FULL || plan->kind == PLAN_FINISH_MARKING)
        bytes = (double)traceable_bytes(situation);
    double count = bytes / bytes_per_worker;
    if (plan->kind != PLAN_FULL && situation->tuning.adaptive_nursery_limit)
        count = fmin(count, fmax(workers_per_nursery * situation->budgets.nurseries.in_use,
                                 (double)(situation->old_footprint_bytes + situation->young_footprint_bytes) /
                                     heap_bytes_per_worker));
    return (unsigned)fmin(fmax(count, situation->least_workers), situation->most_workers);
}

struct plan choose_plan(const struct request *request, const struct situation *situation) {
    /* Steps clear the young generations too, so nothing else would notice that gen2's budget is spent. */
    static const struct request next_cycle = {GEN2, REASON_GEN2_BUDGET, .may_be_background = true};
    bool is_forced_young = request->reason == REASON_INDUCED && request->generation < GEN2;
    if (situation->cycle == CYCLE_COMPACTING &&
        (request->continues_cycle || gives_way_to_cycle(request, situation)) &&
        situation->entered_bytes[GEN2] >= situation->old_trigger_bytes && !request->may_give_up)
        request = &next_cycle;
    struct plan plan = {.generation = request->generation,
                        .reason = request->reason,
                        .compaction = request->compaction,
                        .may_give_up = request->may_give_up,
                        .is_forced_young = is_forced_young,
                        .fills_gaps = goal_wants_gaps_filled(
                            situation->old_gap_bytes, situation->old_footprint_bytes, situation->room_bytes),
                        .traceable_bytes = traceable_bytes(situation),
                        .need = request->need};
    if (request->only_if_productive && !is_productive(situation, request->generation))
        return plan;
    if (request->reason == REASON_GEN0_BUDGET || request->is_by_budgets)
        choose_generation(&plan, situation);
    if (request->is_by_budgets)
        plan.reason = request->reason;

    /* The objects that the program takes to be young are among gen2's. */
    if (is_forced_young && situation->is_direct)
        plan.generation = GEN2;

    /* Whoever asks for a collection by name wants the dead found, so one that comes just before must not make
     * them old. */
    bool is_for_cycle = request->continues_cycle || gives_way_to_cycle(request, situation);
    bool may_promote_early = (is_for_budget(request) || is_for_cycle) && !request->precedes_induced;
    bool may_be_direct = may_promote_early && (situation->is_direct || !request->continues_cycle);
    plan.is_direct = may_be_direct && direct_is_wanted(situation);
    plan.promotes_untraced =
        plan.is_direct ||
        (may_promote_early && only_promotion_fits_goal(situation, is_for_cycle ? GEN1 : plan.generation));
    if (is_for_cycle) {
        plan_cycle_pause(&plan, situation);
    } else if (plan.generation == GEN2) {
        /* A collection that may be skipped must not use up the program's one request. */
        plan.compacts_large = situation->wants_large_compaction && !request->may_give_up;
        plan.kind = choose_kind_for_gen2(request, situation, &plan);
        if (plan.kind == PLAN_FULL && is_for_budget(request) && situation->has_markers &&
            situation->tuning.latency_mode == LATENCY_INTERACTIVE)
            plan.goal_ns = pacer_pause_goal_ns(&situation->tuning);
        plan.is_direct &= plan.kind != PLAN_FULL || situation->is_direct; /* that leaves objects in gen1 */
    } else {
        plan.kind = PLAN_YOUNG;
        plan.finds_overdue = finds_overdue(request, situation);
        plan.generation = plan.promotes_untraced ? GEN1 : plan.generation;
    }
    plan.worker_count = choose_worker_count(&plan, situation);
    if (plan.kind == PLAN_YOUNG && !plan.promotes_untraced)
        plan.predicted_ns = 1 + (uint64_t)(situation->budgets.costs.fixed_ns +
                                           costs_of_work_ns(&situation->budgets.costs,
                                                            expected_work(situation, plan.generation)));
    return plan;
}
