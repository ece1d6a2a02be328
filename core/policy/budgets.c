/* See budgets.h. */
#include "core/policy/budgets.h"

#include "core/policy/compaction.h"
#include "core/policy/pacer.h"
#include "os/arithmetic.h"

#include <math.h>

/* A young budget doubles while more than this survives, and shrinks back toward the cache below that. */
static const double grow_above_survival[GEN2] = {0.02, 0.10};
static const double shrink_below_survival[GEN2] = {0.005, 0.02};
static const double shrink_factor = 0.75;
/* Past this size for each nursery, doubling gen0 takes so much memory that survival must be higher to justify
 * it. */
static const double cheap_gen0_bytes = 20 << 20, max_survival_for_growth = 0.2;

/* Gen0 also doubles while the part of a pause that does not depend on its size takes this much of the
 * program's time, and shrinks only below the second share. */
static const double grow_above_fixed_share = 0.1, shrink_below_fixed_share = 0.04;

/* A gen1 pause traces gen0, gen1's budget, and the one gen0's worth by which gen1 overshot it. The rest of
 * the goal is for roots and bad luck. */
static const double pause_shares[GEN2] = {0.27, 0.2};
/* Where the fixed part of a pause is itself near the goal or past it, a smaller gen0 would only add pauses.
 * The rest may then take this much beside it. */
static const double work_per_fixed_cost = 0.5;
/* Survival can jump from one collection to the next, so the pause goal plans for at least this much. */
static const double least_planned_survival = 0.125;

/* Until measured. */
static const double initial_ns_per_byte = 1.0;
/* Below this, a pause's fixed costs hide the cost per byte. */
enum { MIN_TIMED_BYTES = 256 << 10 };

/* The square-root rule: gen2's headroom is sqrt(this x the bytes that enter it during one of its
 * collections). That minimises time plus a price on memory, and this is the price. */
static const double memory_worth_bytes = 2e9;
/* On a huge heap that rule alone would let gen2 take most of the time; this keeps it to about a quarter. */
static const double headroom_per_collection_inflow = 3;
static const double max_headroom_per_live_byte = 2;

/* Under a limit, gen0 needs room for itself and for copies of its survivors. */
static const double room_shares[GENERATION_COUNT] = {0.3, 0.2, 0.6};
enum { MIN_SQUEEZED_BUDGET_BYTES = 256 << 10 };

struct pause_work budgets_gen0_work(const struct budgets *budgets, double bytes, double cards) {
    return (struct pause_work){cards, bytes * budgets->handles_per_byte, bytes * budgets->survival[GEN0]};
}

struct pause_work budgets_gen1_work(const struct budgets *budgets, double bytes) {
    return (struct pause_work){(double)budgets->gen1_referrers.cards, (double)budgets->gen1_referrers.handles,
                               bytes * budgets->survival[GEN1]};
}

/* The most that a young generation can hold and still be collected within the goal. Gen1's cards and handles
 * are counted as they come, so the plan deals with those. */
static double pause_goal_bytes(const struct budgets *budgets, const struct tuning *tuning,
                               enum generation generation) {
    if (generation == GEN2 || !pause_goal_in_force_ns(tuning))
        return INFINITY;
    double allowed_ns = fmax((double)tuning->pause_goal_ns * pause_shares[generation],
                             budgets->costs.fixed_ns * work_per_fixed_cost);
    struct pause_work of_one_byte = generation == GEN0
                                        ? budgets_gen0_work(budgets, 1, budgets->cards_per_byte)
                                        : (struct pause_work){.survivor_bytes = budgets->survival[GEN1]};
    double ns_per_byte = fmax(costs_of_work_ns(&budgets->costs, of_one_byte),
                              least_planned_survival * budgets->costs.ns_per_byte);
    return fmax(allowed_ns / ns_per_byte, MIN_SQUEEZED_BUDGET_BYTES);
}

/* Regions whose objects mostly survive are promoted as they are, so a half-filled one would stay half empty.
 * The budget stops just short of the last region's end, since the span that passes it is still handed out. */
static size_t in_whole_regions(size_t bytes, const struct budgets *budgets,
                               const struct budget_context *context) {
    size_t unit_bytes = context->nursery_count * context->region_bytes,
           count = (bytes + unit_bytes / 4) / (unit_bytes + 1);
    if (!count || !unit_bytes || !region_is_dense(budgets->survival[GEN0]))
        return bytes;
    return smaller(bytes, count * unit_bytes - count * unit_bytes / 128);
}

static size_t bounded(double bytes, const struct budgets *budgets, const struct budget_context *context,
                      enum generation generation) {
    struct budget_bounds bounds = context->tuning.budgets[generation];
    double goal_bytes = pause_goal_bytes(budgets, &context->tuning, generation);
    double min_bytes = (double)bounds.min_bytes * context->nursery_count;
    double max_bytes = fmin((double)bounds.max_bytes * context->nursery_count, (double)(SIZE_MAX / 4));
    if (bounds.min_yields_to_goal)
        min_bytes = fmin(min_bytes, goal_bytes);
    bytes = fmin(fmax(fmin(bytes, goal_bytes), min_bytes), max_bytes);
    if (bounds.min_bytes != bounds.max_bytes || bounds.min_yields_to_goal)
        bytes = fmin(bytes,
                     fmax((double)context->room_bytes * room_shares[generation], MIN_SQUEEZED_BUDGET_BYTES));
    if (generation != GEN0 || bytes <= min_bytes)
        return (size_t)bytes;
    return larger(in_whole_regions((size_t)bytes, budgets, context),
                  bounds.min_yields_to_goal ? 0 : (size_t)min_bytes);
}

struct budgets budgets_retuned(struct budgets budgets, const struct budget_context *context) {
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        budgets.bytes[generation] = bounded((double)budgets.bytes[generation], &budgets, context, generation);
    return budgets;
}

struct budgets budgets_initial(const struct budget_context *context) {
    struct budgets budgets = {.costs = costs_initial(),
                              .mark_ns_per_byte = initial_ns_per_byte,
                              .background_ns_per_byte = initial_ns_per_byte,
                              .step_ns_per_byte = 2 * initial_ns_per_byte};
    return budgets_retuned(budgets, context);
}

/* 1 while gen0 is small, and more as doubling it comes to cost much memory. */
static double reluctance_to_grow(double bytes_per_nursery, enum generation generation) {
    double excess = generation == GEN0 ? fmax(bytes_per_nursery / cheap_gen0_bytes, 1) : 1;
    return fmin(excess * excess, max_survival_for_growth / grow_above_survival[generation]);
}

static double adapted_bytes(const struct budgets *budgets, const struct budget_context *context,
                            const struct young_outcome *outcome, enum generation generation) {
    double bytes = (double)budgets->bytes[generation], survival = budgets->survival[generation];
    double reluctance = reluctance_to_grow(bytes / context->nursery_count, generation), fixed_share = 0;
    if (generation == GEN0 && outcome->is_timed)
        fixed_share =
            (budgets->costs.fixed_ns + (double)outcome->recurring_cards * budgets->costs.ns_per_card) /
            fmax((double)outcome->interval_ns, 1);
    if (survival > grow_above_survival[generation] * reluctance ||
        fixed_share > grow_above_fixed_share * reluctance)
        return 2 * bytes;
    return survival < shrink_below_survival[generation] && fixed_share < shrink_below_fixed_share * reluctance
               ? bytes * shrink_factor
               : bytes;
}

/* A collection that came early says little about the program. */
static bool is_telling(const struct budgets *budgets, const struct young_outcome *outcome,
                       enum generation generation) {
    size_t condemned_bytes = outcome->condemned_bytes[generation];
    return generation <= outcome->generation && condemned_bytes > 0 &&
           condemned_bytes >= budgets->bytes[generation] / 4;
}

static void count_referrers(struct budgets *budgets, const struct young_outcome *outcome) {
    struct gen1_referrers recalled = {0}, *referrers = &budgets->gen1_referrers;
    if (outcome->generation == GEN1)
        recalled = *referrers, *referrers = (struct gen1_referrers){0};
    referrers->cards += outcome->left.cards;
    referrers->handles += outcome->left.handles;
    if (!outcome->is_timed || !is_telling(budgets, outcome, GEN0))
        return;
    double bytes = (double)outcome->condemned_bytes[GEN0];
    budgets->handles_per_byte = (double)excess(outcome->handles, recalled.handles) / bytes;
    /* Among gen1's cards, those of gen0 cannot be told apart, so this is then only a lower bound. */
    double cards_per_byte =
        (double)excess(outcome->cards, larger(outcome->recurring_cards, recalled.cards)) / bytes;
    budgets->cards_per_byte =
        recalled.cards ? fmax(cards_per_byte, budgets->cards_per_byte * shrink_factor) : cards_per_byte;
}

struct budgets budgets_after_young(struct budgets budgets, const struct budget_context *context,
                                   const struct young_outcome *outcome) {
    size_t survived_bytes = outcome->survived_bytes[GEN0] + outcome->survived_bytes[GEN1];
    count_referrers(&budgets, outcome);
    if (outcome->is_untraced) {
        budgets.untraced_bytes += survived_bytes;
        budgets.untraced_promotions++;
        return budgets_retuned(budgets, context);
    }
    if (is_telling(&budgets, outcome, GEN1))
        budgets.untraced_bytes = budgets.untraced_promotions = 0;
    if (outcome->is_timed)
        budgets.costs = costs_after(
            budgets.costs,
            (struct pause_work){(double)outcome->cards, (double)outcome->handles, (double)survived_bytes},
            &outcome->timing);

    for (enum generation generation = GEN0; generation < GEN2; generation++) {
        double bytes = (double)budgets.bytes[generation];
        if (is_telling(&budgets, outcome, generation)) {
            budgets.survival[generation] = fmin((double)outcome->survived_bytes[generation] /
                                                    (double)outcome->condemned_bytes[generation],
                                                1);
            bytes = adapted_bytes(&budgets, context, outcome, generation);
        }
        budgets.bytes[generation] = bounded(bytes, &budgets, context, generation);
    }
    return budgets;
}

/* A young collection cannot time the two parts of a step apart, so the young part is taken at its usual cost.
 * If that leaves almost nothing, the usual cost was too high, and the step is still charged a quarter. */
struct budgets budgets_after_step(struct budgets budgets, size_t moved_bytes, size_t young_bytes,
                                  uint64_t copy_ns) {
    double step_ns =
        fmax((double)copy_ns - (double)young_bytes * budgets.costs.ns_per_byte, (double)copy_ns / 4);
    if (moved_bytes)
        budgets.step_ns_per_byte = smoothed_cost(budgets.step_ns_per_byte, step_ns / (double)moved_bytes);
    return budgets;
}

/* The square-root rule counts a collection's whole length as the program's loss. A cycle's is not, since the
 * program runs meanwhile, so the rule asks for too much. And a cycle counts as alive whatever entered while
 * it marked, which would feed each budget with the garbage of the last. So a cycle's headroom is held to what
 * it really traced. */
static double max_headroom_bytes(const struct old_outcome *outcome) {
    double live_bytes = (double)outcome->live_bytes;
    return outcome->background ? fmax(live_bytes - (double)outcome->born_marked_bytes, live_bytes / 2)
                               : max_headroom_per_live_byte * live_bytes;
}

struct budgets budgets_after_old(struct budgets budgets, const struct budget_context *context,
                                 const struct old_outcome *outcome) {
    double live_bytes = (double)outcome->live_bytes;
    if (outcome->traced_bytes >= MIN_TIMED_BYTES)
        budgets.mark_ns_per_byte = smoothed_cost(budgets.mark_ns_per_byte,
                                                 (double)outcome->collect_ns / (double)outcome->traced_bytes);
    if (outcome->background && outcome->condemned_bytes >= MIN_TIMED_BYTES)
        budgets.background_ns_per_byte = smoothed_cost(
            budgets.background_ns_per_byte, (double)outcome->work_ns / (double)outcome->condemned_bytes);
    if (outcome->background)
        budgets.head_start_bytes =
            pacer_head_start_bytes(budgets.head_start_bytes, outcome->born_marked_bytes);

    double inflow_bytes =
        (double)outcome->entered_bytes * (double)outcome->collect_ns / fmax((double)outcome->interval_ns, 1);
    double bytes = fmax(sqrt(memory_worth_bytes * inflow_bytes),
                        fmin(headroom_per_collection_inflow * inflow_bytes, live_bytes));
    bytes = fmin(bytes, max_headroom_bytes(outcome));
    bytes *= 1 - context->tuning.conserve_memory / 10.0;
    budgets.bytes[GEN2] = bounded(bytes, &budgets, context, GEN2);
    return budgets;
}
