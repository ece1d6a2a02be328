/* See budgets.h. */
#include "core/policy/budgets.h"

#include "core/policy/direct.h"
#include "core/policy/memory_goal.h"
#include "core/policy/pacer.h"
#include "os/arithmetic.h"

#include <math.h>

/* A young budget doubles while more than this survives, and shrinks back toward the cache below that. */
static const double grow_above_survival[GEN2] = {0.02, 0.10};
static const double shrink_below_survival[GEN2] = {0.005, 0.02};
static const double shrink_factor = 0.75;

/* The share of the time that pauses take is judged over about eight of them. */
static const double fading_factor = 0.875;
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
/* Survival can jump from one collection to the next, so the pause goal plans for at least this much; and for
 * small objects, although buffers may have been cheaper to copy so far. */
static const double least_planned_survival = 0.125, least_planned_ns_per_byte = 0.5;

static const double blocking_margin = 1.25;

/* Until measured. */
static const double initial_ns_per_byte = 1.0;
/* Below this, a pause's fixed costs hide the cost per byte. */
enum { MIN_TIMED_BYTES = 256 << 10 };

struct pause_work budgets_gen0_work(const struct budgets *budgets, double bytes, double cards) {
    return (struct pause_work){cards, bytes * budgets->handles_per_byte,
                               .survivor_bytes = bytes * budgets->survival[GEN0]};
}

struct pause_work budgets_gen1_work(const struct budgets *budgets, double bytes) {
    return (struct pause_work){(double)budgets->gen1_referrers.cards, (double)budgets->gen1_referrers.handles,
                               .survivor_bytes = bytes * budgets->survival[GEN1]};
}

/* The most that a young generation can hold and still be collected within the goal. Gen1's cards and handles
 * are counted as they come, so the plan deals with those. */
static double pause_goal_bytes(const struct budgets *budgets, const struct budget_context *context,
                               enum generation generation) {
    const struct tuning *tuning = &context->tuning;
    if (generation == GEN2 || !pause_goal_in_force_ns(tuning))
        return INFINITY;
    double allowed_ns = fmax((double)tuning->pause_goal_ns * pause_shares[generation],
                             budgets->costs.fixed_ns * work_per_fixed_cost);
    struct pause_work of_one_byte = generation == GEN0
                                        ? budgets_gen0_work(budgets, 1, budgets->cards_per_byte)
                                        : (struct pause_work){.survivor_bytes = budgets->survival[GEN1]};
    double ns_per_byte =
        fmax(costs_of_work_ns(&budgets->costs, of_one_byte),
             least_planned_survival * fmax(budgets->costs.ns_per_byte, least_planned_ns_per_byte));
    return fmax(allowed_ns / ns_per_byte, MIN_SQUEEZED_BUDGET_BYTES);
}

/* Regions whose objects mostly survive are promoted as they are, so a half-filled one would stay half empty.
 * The budget stops just short of the last region's end, since the span that passes it is still handed out. */
static size_t in_whole_regions(size_t bytes, const struct budgets *budgets,
                               const struct budget_context *context) {
    size_t unit_bytes = budgets->nurseries.in_use * context->region_bytes,
           count = (bytes + unit_bytes / 4) / (unit_bytes + 1);
    if (!count || !unit_bytes || !region_is_dense(budgets->survival[GEN0]))
        return bytes;
    return smaller(bytes, count * unit_bytes - count * unit_bytes / 128);
}

static size_t bounded(double bytes, const struct budgets *budgets, const struct budget_context *context,
                      enum generation generation) {
    struct budget_bounds bounds = context->tuning.budgets[generation];
    double goal_bytes = pause_goal_bytes(budgets, context, generation);
    /* A size that somebody asked for counts for every nursery, whether it is in use or not. */
    unsigned count =
        generation != GEN2 && bounds.min_yields_to_goal ? budgets->nurseries.in_use : context->nursery_count;
    double min_bytes = (double)bounds.min_bytes * count;
    double max_bytes = fmin((double)bounds.max_bytes * count, (double)(SIZE_MAX / 4));
    if (bounds.min_yields_to_goal)
        min_bytes = fmin(min_bytes, goal_bytes);
    bytes = fmin(fmax(fmin(bytes, goal_bytes), min_bytes), max_bytes);
    if (bounds.min_bytes != bounds.max_bytes || bounds.min_yields_to_goal)
        bytes = fmin(bytes, (double)goal_share_bytes(context, generation));
    if (generation != GEN0 || bytes <= min_bytes)
        return (size_t)bytes;
    return larger(in_whole_regions((size_t)bytes, budgets, context),
                  bounds.min_yields_to_goal ? 0 : (size_t)min_bytes);
}

static unsigned most_nurseries(const struct budget_context *context) {
    unsigned most = context->tuning.adaptive_nursery_limit;
    return most && most < context->nursery_count ? most : context->nursery_count;
}

struct budgets budgets_retuned(struct budgets budgets, const struct budget_context *context) {
    if (!context->tuning.adaptive_nursery_limit || budgets.nurseries.in_use > most_nurseries(context))
        budgets.nurseries.in_use = most_nurseries(context);
    budgets.bytes[GEN2] = larger(budgets.bytes[GEN2], budgets.old_headroom_bytes);
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        budgets.bytes[generation] = bounded((double)budgets.bytes[generation], &budgets, context, generation);
    return budgets;
}

struct budgets budgets_initial(const struct budget_context *context) {
    struct budgets budgets = {.nurseries.in_use = 1,
                              .costs = costs_initial(),
                              .mark_ns_per_byte = initial_ns_per_byte,
                              .background_ns_per_byte = initial_ns_per_byte,
                              .step_ns_per_byte = 2 * initial_ns_per_byte};
    return budgets_retuned(budgets, context);
}

struct budgets budgets_after_idling(struct budgets budgets, const struct budget_context *context) {
    budgets.bytes[GEN0] = budgets.bytes[GEN1] = 0;
    budgets.nurseries = (struct nursery_count){.in_use = 1};
    return budgets_retuned(budgets, context);
}

/* A generation fills its own budget, and by promoting regions in place the two may lose as much as gen2's
 * before that is collected and gives some back. Room beyond that would lie unused, and is better left to
 * gen2. */
struct pin_room budgets_wanted_pin_room(const struct budgets *budgets) {
    struct pin_room wanted;
    for (enum generation generation = GEN0; generation < GEN2; generation++)
        wanted.bytes[generation] = excess(budgets->bytes[generation] + budgets->bytes[GEN2] / 2,
                                          budgets->pin_room.bytes[generation]);
    return wanted;
}

/* 1 while gen0 is small, and more as doubling it comes to cost much memory. */
static double reluctance_to_grow(double bytes_per_nursery, enum generation generation) {
    double excess = generation == GEN0 ? fmax(bytes_per_nursery / cheap_gen0_bytes, 1) : 1;
    return fmin(excess * excess, max_survival_for_growth / grow_above_survival[generation]);
}

/* What survives only for its finalizer would do so in any size of gen0. */
static double adapted_bytes(const struct budgets *budgets, const struct budget_context *context,
                            const struct young_outcome *outcome, enum generation generation) {
    double bytes = (double)budgets->bytes[generation];
    double survival = budgets->survival[generation] -
                      (double)outcome->revived_bytes / (double)outcome->condemned_bytes[generation];
    double reluctance = reluctance_to_grow(bytes / budgets->nurseries.in_use, generation), fixed_share = 0;
    if (generation == GEN0 && outcome->is_timed)
        fixed_share =
            (budgets->costs.fixed_ns + (double)outcome->recurring_cards * budgets->costs.ns_per_card) /
            fmax((double)outcome->interval_ns, 1);
    double recent_ns = budgets->recent_pause_ns + budgets->recent_interval_ns;
    enum young_worth worth = recent_ns ? goal_young_worth(bytes, context->old_footprint_bytes,
                                                          budgets->recent_pause_ns / recent_ns)
                                       : WORTH_MORE_MEMORY;
    /* Larger budgets would only make it later and dearer to find out whether direct allocation is right. */
    if (direct_is_allowed(&context->tuning, budgets) &&
        direct_is_justified(survival * budgets->survival[GEN1 - generation], false))
        return bytes;
    if (worth == WORTH_LESS_MEMORY)
        return bytes * shrink_factor;
    if (survival > grow_above_survival[generation] * reluctance ||
        fixed_share > grow_above_fixed_share * reluctance)
        return worth == WORTH_MORE_MEMORY ? 2 * bytes : bytes;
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
    budgets->handles_per_byte =
        (double)excess(outcome->handles, recalled.handles + outcome->lingering_pins) / bytes;
    /* Among gen1's cards, those of gen0 cannot be told apart, so this is then only a lower bound. */
    double cards_per_byte =
        (double)excess(outcome->cards, larger(outcome->recurring_cards, recalled.cards)) / bytes;
    budgets->cards_per_byte =
        recalled.cards ? fmax(cards_per_byte, budgets->cards_per_byte * shrink_factor) : cards_per_byte;
}

/* Each nursery brings or takes its part of the young budgets. */
static void adapt_nursery_count(struct budgets *budgets, const struct budget_context *context,
                                const struct young_outcome *outcome) {
    struct nursery_demand demand = {outcome->busy_threads, outcome->interval_ns,
                                    pause_timing_ns(&outcome->timing)};
    unsigned before = budgets->nurseries.in_use;
    budgets->nurseries = nursery_count_after(budgets->nurseries, demand, most_nurseries(context));
    for (enum generation generation = GEN0; generation < GEN2; generation++)
        budgets->bytes[generation] = budgets->bytes[generation] * budgets->nurseries.in_use / before;
}

static struct budgets with_outcome_learnt(struct budgets budgets, const struct budget_context *context,
                                          const struct young_outcome *outcome) {
    size_t survived_bytes = outcome->survived_bytes[GEN0] + outcome->survived_bytes[GEN1];
    count_referrers(&budgets, outcome);
    budgets.was_young_forced |= outcome->is_forced;
    for (enum generation generation = GEN0; generation <= outcome->generation; generation++)
        budgets.pin_room.bytes[generation] = outcome->pin_room.bytes[generation];
    if (context->is_direct && survived_bytes) /* it begins */
        budgets.direct_limit_bytes =
            context->old_entered_bytes + direct_allowance_bytes(&budgets, context->old_gap_bytes);
    /* What survives only for its finalizer is better found dead while it is young. */
    if (context->is_direct || is_telling(&budgets, outcome, GEN0))
        budgets.is_survival_recent = !context->is_direct && outcome->revived_bytes < survived_bytes / 4;
    if (outcome->is_untraced)
        return budgets;
    if (outcome->is_timed) {
        budgets.costs = costs_after(
            budgets.costs,
            (struct pause_work){(double)outcome->cards, (double)outcome->handles, (double)survived_bytes},
            &outcome->timing);
        budgets.recent_pause_ns =
            budgets.recent_pause_ns * fading_factor + (double)pause_timing_ns(&outcome->timing);
        budgets.recent_interval_ns =
            budgets.recent_interval_ns * fading_factor + (double)outcome->interval_ns;
    }

    for (enum generation generation = GEN0; generation < GEN2; generation++) {
        if (is_telling(&budgets, outcome, generation)) {
            /* Pins are met again however small gen0 is, so they must not steer its size. */
            size_t new_bytes = excess(outcome->survived_bytes[generation],
                                      generation == GEN0 ? outcome->lingering_bytes : 0);
            budgets.survival[generation] =
                fmin((double)new_bytes / (double)outcome->condemned_bytes[generation], 1);
            budgets.bytes[generation] = (size_t)adapted_bytes(&budgets, context, outcome, generation);
        }
    }
    return budgets;
}

struct budgets budgets_after_young(struct budgets budgets, const struct budget_context *context,
                                   const struct young_outcome *outcome) {
    budgets = with_outcome_learnt(budgets, context, outcome);
    if (context->tuning.adaptive_nursery_limit)
        adapt_nursery_count(&budgets, context, outcome);
    return budgets_retuned(budgets, context);
}

/* Young generations that are larger see more die, so the mistake is not repeated for ever. */
struct budgets budgets_after_misjudgement(struct budgets budgets, double survival) {
    budgets.survival[GEN1] = survival;
    budgets.bytes[GEN0] *= 2, budgets.bytes[GEN1] *= 2;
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

struct budgets budgets_after_old(struct budgets budgets, const struct budget_context *context,
                                 const struct old_outcome *outcome) {
    if (outcome->background && outcome->condemned_bytes >= MIN_TIMED_BYTES)
        budgets.background_ns_per_byte = smoothed_cost(
            budgets.background_ns_per_byte, (double)outcome->work_ns / (double)outcome->condemned_bytes);
    /* A cycle tells what blocking would have cost, or a heap that once outgrew that would never block again.
     * That can be too little, since a team cannot share a list; so for a goal that the user has set, all of
     * the cycle's work counts. Each figure is believed at once: too high a one only brings a cycle. */
    double traced_bytes = (double)outcome->traced_bytes *
                          fmin((double)excess(outcome->live_bytes, outcome->born_marked_bytes) /
                                   (double)(outcome->condemned_bytes - outcome->born_marked_bytes + 1),
                               1);
    if (traced_bytes >= MIN_TIMED_BYTES) {
        bool is_cautious = outcome->background && context->tuning.is_goal_asked_for;
        double ns_per_byte = (double)(is_cautious ? outcome->work_ns : outcome->blocking_ns) / traced_bytes;
        budgets.mark_ns_per_byte =
            fmin(fmax(budgets.mark_ns_per_byte, ns_per_byte), ns_per_byte * blocking_margin);
    }
    budgets.old_headroom_bytes = (size_t)goal_headroom_bytes(outcome, context->tuning.conserve_memory);
    budgets.bytes[GEN2] = bounded((double)budgets.old_headroom_bytes, &budgets, context, GEN2);
    if (outcome->background)
        budgets.head_start_bytes =
            pacer_head_start_bytes(budgets.head_start_bytes, outcome->born_marked_bytes);
    else if (!background_is_worthwhile(&context->tuning, &budgets,
                                       (size_t)traced_bytes + budgets.bytes[GEN2]))
        budgets.head_start_bytes = 0;
    budgets.old_live_bytes = outcome->live_bytes;
    budgets.old_dead_bytes = excess(outcome->condemned_bytes, outcome->live_bytes);
    budgets.direct_limit_bytes = direct_allowance_bytes(&budgets, context->old_gap_bytes);
    return budgets;
}
