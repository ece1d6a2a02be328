/* See plan.h. */
#include "core/policy/plan.h"

#include "core/policy/pacer.h"

#include <math.h>

/* An optional collection is made once this much of the budget is used, as in .NET. */
static const double productive_share_of_budget = 0.7;

/* Promoting gen1 untraced is a bet that the program is still building something, which saves a trace if it is
 * won and leaves garbage in gen2 if it is lost. It is made only on high survival in both young generations,
 * of which gen0's is the fresher sign, and only for regions that are too full to be compacted anyway. The
 * loss is bounded by a share of gen2's budget, and by tracing gen1 again after a few bets in a row. */
static const double untraced_survival[GEN2] = {0.75, 0.85};
static const double untraced_fullness = 0.65, untraced_share_of_budget = 0.25;
enum { MAX_UNTRACED_IN_A_ROW = 7 };

/* Tracing this much takes about twice as long as waking a thread. */
static const double bytes_per_worker = 128 << 10;
/* Survival can jump, so a big gen0 gets some helpers even if nothing survived last time. */
static const double least_expected_survival = 0.01;

const char *reason_name(enum reason reason) {
#define NAME(name, text) [name] = (text),
    static const char *const names[] = {REASONS(NAME)};
    return names[reason];
}

/* Gen0's budget is spent: collect the oldest generation that is over its own. */
static void choose_generation(struct plan *plan, const struct situation *situation) {
    if (situation->entered_bytes[GEN2] >= situation->old_trigger_bytes)
        plan->generation = GEN2, plan->reason = REASON_GEN2_BUDGET;
    else if (situation->entered_bytes[GEN1] >= situation->budgets.bytes[GEN1])
        plan->generation = GEN1, plan->reason = REASON_GEN1_BUDGET;
    else
        plan->generation = GEN0;
}

static bool is_productive(const struct situation *situation, enum generation generation) {
    return (double)situation->entered_bytes[generation] >=
           productive_share_of_budget * (double)situation->budgets.bytes[generation];
}

/* To a cycle, such regions are all written pages. Once passes over those have begun, more of them could
 * lengthen a pause or keep the passes from ending. */
static bool cycle_allows_untraced(enum cycle_state state) {
    return state == CYCLE_IDLE || state == CYCLE_MARKING || state == CYCLE_SWEEPING;
}

static bool untraced_promotion_pays(const struct situation *situation) {
    const struct budgets *budgets = &situation->budgets;
    double bytes = (double)situation->young_bytes[GEN1];
    return cycle_allows_untraced(situation->cycle) && budgets->survival[GEN0] >= untraced_survival[GEN0] &&
           budgets->survival[GEN1] >= untraced_survival[GEN1] &&
           bytes >= untraced_fullness * (double)situation->gen1_footprint_bytes &&
           budgets->untraced_promotions < MAX_UNTRACED_IN_A_ROW &&
           bytes * (budgets->untraced_promotions + 1) <=
               untraced_share_of_budget * (double)budgets->bytes[GEN2];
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

static enum plan_kind choose_kind_for_gen2(const struct request *request, const struct situation *situation,
                                           bool compacts_large) {
    if (!request->may_be_background || !situation->has_markers || compacts_large)
        return PLAN_FULL;
    if (cycle_is_collecting(situation->cycle))
        return PLAN_NOTHING;
    return background_is_worthwhile(&situation->tuning, &situation->budgets, traceable_bytes(situation))
               ? PLAN_START_CYCLE
               : PLAN_FULL;
}

static void plan_cycle_pause(struct plan *plan, const struct situation *situation) {
    plan->generation = GEN1;
    if (situation->cycle == CYCLE_FINISHING) {
        plan->kind = PLAN_FINISH_MARKING;
    } else if (situation->cycle == CYCLE_COMPACTING) {
        plan->kind = PLAN_COMPACTION_STEP;
        plan->reason = REASON_COMPACTION_STEP;
        plan->step_bytes = pacer_step_bytes(&situation->tuning, &situation->budgets,
                                            (size_t)expected_survivor_bytes(situation, GEN1));
    }
}

/* As many as can share the work without mostly waiting for each other. */
static unsigned choose_worker_count(const struct plan *plan, const struct situation *situation) {
    double bytes = expected_survivor_bytes(situation, plan->promotes_untraced ? GEN0 : plan->generation) +
                   (double)(situation->dirty_cards * BYTES_PER_CARD + plan->step_bytes);
    if (plan->kind == PLAN_FULL || plan->kind == PLAN_FINISH_MARKING)
        bytes = (double)traceable_bytes(situation);
    return (unsigned)fmin(fmax(bytes / bytes_per_worker, situation->least_workers), situation->most_workers);
}

struct plan choose_plan(const struct request *request, const struct situation *situation) {
    struct plan plan = {.generation = request->generation,
                        .reason = request->reason,
                        .compaction = request->compaction,
                        .may_give_up = request->may_give_up,
                        .traceable_bytes = traceable_bytes(situation),
                        .wanted_bytes = request->wanted_bytes};
    if (request->only_if_productive && !is_productive(situation, request->generation))
        return plan;
    if (request->reason == REASON_GEN0_BUDGET)
        choose_generation(&plan, situation);

    if (request->continues_cycle) {
        plan_cycle_pause(&plan, situation);
    } else if (plan.generation == GEN2) {
        /* A collection that may be skipped must not use up the program's one request. */
        plan.compacts_large = situation->wants_large_compaction && !request->may_give_up;
        plan.kind = choose_kind_for_gen2(request, situation, plan.compacts_large);
    } else {
        plan.kind = PLAN_YOUNG;
        plan.promotes_untraced = plan.reason == REASON_GEN1_BUDGET && untraced_promotion_pays(situation);
    }
    plan.worker_count = choose_worker_count(&plan, situation);
    return plan;
}
