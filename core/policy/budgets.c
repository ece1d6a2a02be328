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

/* A gen1 pause traces gen0, gen1's budget, and the one gen0's worth by which gen1 overshot it. The rest of
 * the goal is for roots and bad luck. */
static const double pause_shares[GEN2] = {0.27, 0.2};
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

/* The most that a young generation can hold and still be collected within the goal. */
static double pause_goal_bytes(const struct budgets *budgets, const struct tuning *tuning,
                               enum generation generation) {
    if (generation == GEN2 || !pause_goal_in_force_ns(tuning))
        return INFINITY;
    double survivor_bytes =
        (double)tuning->pause_goal_ns * pause_shares[generation] / budgets->copy_ns_per_byte;
    return fmax(survivor_bytes / fmax(budgets->survival[generation], least_planned_survival),
                MIN_SQUEEZED_BUDGET_BYTES);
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
    struct budgets budgets = {.copy_ns_per_byte = initial_ns_per_byte,
                              .mark_ns_per_byte = initial_ns_per_byte,
                              .background_ns_per_byte = initial_ns_per_byte,
                              .step_ns_per_byte = 2 * initial_ns_per_byte};
    return budgets_retuned(budgets, context);
}

double smoothed_cost(double estimate, double sample) {
    const double rise_weight = 0.5, fall_weight = 0.2, max_sample = 3 * estimate;
    return estimate + (fmin(sample, max_sample) - estimate) * (sample > estimate ? rise_weight : fall_weight);
}

static double survival_for_growth(double bytes_per_nursery, enum generation generation) {
    double excess = generation == GEN0 ? fmax(bytes_per_nursery / cheap_gen0_bytes, 1) : 1;
    return fmin(grow_above_survival[generation] * excess * excess, max_survival_for_growth);
}

struct budgets budgets_after_young(struct budgets budgets, const struct budget_context *context,
                                   const struct young_outcome *outcome) {
    size_t survived_bytes = outcome->survived_bytes[GEN0] + outcome->survived_bytes[GEN1];
    if (outcome->is_untraced) {
        budgets.untraced_bytes += survived_bytes;
        budgets.untraced_promotions++;
        return budgets_retuned(budgets, context);
    }
    if (outcome->generation == GEN1 && outcome->condemned_bytes[GEN1] >= budgets.bytes[GEN1] / 4)
        budgets.untraced_bytes = budgets.untraced_promotions = 0;
    if (outcome->trace_ns && survived_bytes >= MIN_TIMED_BYTES)
        budgets.copy_ns_per_byte =
            smoothed_cost(budgets.copy_ns_per_byte, (double)outcome->trace_ns / (double)survived_bytes);

    for (enum generation generation = GEN0; generation < GEN2; generation++) {
        double bytes = (double)budgets.bytes[generation];
        double condemned_bytes = (double)outcome->condemned_bytes[generation];
        /* A collection that came early says little about the program. */
        if (generation <= outcome->generation && condemned_bytes > 0 && condemned_bytes >= bytes / 4) {
            double survival = fmin((double)outcome->survived_bytes[generation] / condemned_bytes, 1);
            budgets.survival[generation] = survival;

            if (survival > survival_for_growth(bytes / context->nursery_count, generation))
                bytes *= 2;
            else if (survival < shrink_below_survival[generation])
                bytes *= shrink_factor;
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
        fmax((double)copy_ns - (double)young_bytes * budgets.copy_ns_per_byte, (double)copy_ns / 4);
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
