/* Runs the policy of young collections in a closed loop, against a program and a machine that are only
 * numbers. No clock is read, so a run always gives the same pauses. */
#ifndef TESTS_CORE_POLICY_SIMULATOR_H
#define TESTS_CORE_POLICY_SIMULATOR_H

#include "core/policy/plan.h"
#include "tests/support/random.h"
#include "tests/support/testing.h"

/* What the program does between two pauses. */
struct load {
    double survival;                         /* of gen0; half of gen1 survives */
    double cards_per_byte, handles_per_byte; /* allocated */
    double stack_ns;                         /* to stop its threads and walk their stacks */
};

struct simulation {
    struct situation situation;
    struct pause_costs machine; /* the true rates, which policy has to learn */
    struct random random;
};

struct simulated_pause {
    struct plan plan;
    double ns, interval_ns;
};

static const double program_ns_per_byte = 0.5;

static inline struct budget_context simulated_context(const struct simulation *simulation) {
    return (struct budget_context){.tuning = simulation->situation.tuning,
                                   .nursery_count = 1,
                                   .room_bytes = simulation->situation.room_bytes,
                                   .region_bytes = KILOBYTES(512)};
}

/* `slowness` is relative to the rates that policy starts from. */
static inline struct simulation simulation_start(uint64_t goal_ns, double slowness) {
    const struct budget_bounds young = {MEGABYTES(2), MEGABYTES(64), true};
    struct simulation simulation = {
        .situation = {.tuning = {.budgets = {young, young, {MEGABYTES(32), MEGABYTES(32), true}},
                                 .pause_goal_ns = goal_ns,
                                 .latency_mode = LATENCY_INTERACTIVE},
                      .old_trigger_bytes = SIZE_MAX,
                      .room_bytes = MEGABYTES(16384),
                      .least_workers = 1,
                      .most_workers = 1},
        .machine = {.ns_per_card = 60 * slowness, .ns_per_handle = 40 * slowness, .ns_per_byte = slowness}};
    struct budget_context context = simulated_context(&simulation);
    simulation.situation.budgets = budgets_initial(&context);
    return simulation;
}

/* Within a tenth. */
static inline uint64_t with_noise(struct simulation *simulation, double ns) {
    return (uint64_t)(ns * (double)random_between(&simulation->random, 900, 1100) / 1000);
}

static inline struct young_outcome simulate_trace(struct simulation *simulation, const struct load *load,
                                                  enum generation oldest) {
    const struct situation *situation = &simulation->situation;
    const struct pause_costs *machine = &simulation->machine;
    double bytes = (double)situation->young_bytes[GEN0];
    size_t gen1_bytes = oldest == GEN1 ? situation->young_bytes[GEN1] : 0;
    struct young_outcome outcome = {.generation = oldest,
                                    .condemned_bytes = {(size_t)bytes, gen1_bytes},
                                    .survived_bytes = {(size_t)(bytes * load->survival), gen1_bytes / 2},
                                    .cards = situation->dirty_cards,
                                    .handles = (size_t)(bytes * load->handles_per_byte),
                                    .is_timed = true,
                                    .interval_ns = (uint64_t)(bytes * program_ns_per_byte)};
    double survivor_bytes = (double)(outcome.survived_bytes[GEN0] + outcome.survived_bytes[GEN1]);
    outcome.timing = (struct pause_timing){
        .fixed_ns = with_noise(simulation, load->stack_ns),
        .handle_ns = with_noise(simulation, (double)outcome.handles * machine->ns_per_handle),
        .copy_ns = with_noise(simulation, (double)outcome.cards * machine->ns_per_card +
                                              survivor_bytes * machine->ns_per_byte)};
    return outcome;
}

/* The program spends gen0's budget, and the pause follows. */
static inline struct simulated_pause simulate_pause(struct simulation *simulation, const struct load *load) {
    struct situation *situation = &simulation->situation;
    situation->young_bytes[GEN0] = situation->entered_bytes[GEN0] = situation->budgets.bytes[GEN0];
    situation->dirty_cards = (size_t)((double)situation->young_bytes[GEN0] * load->cards_per_byte);
    struct plan plan = choose_plan(&(struct request){.reason = REASON_GEN0_BUDGET}, situation);
    assert_int_equal(plan.kind, PLAN_YOUNG);

    struct young_outcome outcome = simulate_trace(simulation, load, plan.generation);
    struct budget_context context = simulated_context(simulation);
    situation->budgets = budgets_after_young(situation->budgets, &context, &outcome);
    situation->young_bytes[GEN1] += outcome.survived_bytes[GEN0] - outcome.condemned_bytes[GEN1];
    situation->entered_bytes[GEN1] = situation->young_bytes[GEN1];

    return (struct simulated_pause){plan, (double)pause_timing_ns(&outcome.timing),
                                    (double)outcome.interval_ns};
}

#endif
