/* The cost model and the young budgets together, under steady, stepped, bursty and recorded loads. */
#include "tests/core/policy/simulator.h"

#include "tests/support/logged.h"

#include <math.h>

enum { GOAL_NS = 10 * NS_PER_MS, LEARNING_PAUSES = 20, WATCHED_PAUSES = 100 };

static const struct load light = {.survival = 0.001, .stack_ns = 2e4};
static const struct load heavy_loads[] = {
    {.survival = 0.4, .stack_ns = 2e4},
    {.survival = 0.03, .cards_per_byte = 0.01, .stack_ns = 2e4},
    {.survival = 0.03, .handles_per_byte = 0.02, .stack_ns = 2e4},
    {.survival = 0.2, .cards_per_byte = 0.002, .handles_per_byte = 0.004, .stack_ns = 1e6},
};

struct summary {
    double longest_ns, paused_share, mean_error; /* of the predictions, relative to the pauses */
    unsigned overruns;                           /* of the goal */
};

static struct summary run(struct simulation *simulation, const struct load *load, unsigned pause_count) {
    struct summary summary = {0};
    double paused_ns = 0, running_ns = 0;
    for (unsigned i = 0; i < pause_count; i++) {
        struct simulated_pause pause = simulate_pause(simulation, load);
        summary.longest_ns = fmax(summary.longest_ns, pause.ns);
        summary.overruns += pause.ns > GOAL_NS;
        summary.mean_error += fabs((double)pause.plan.predicted_ns / pause.ns - 1) / pause_count;
        paused_ns += pause.ns, running_ns += pause.interval_ns;
    }
    summary.paused_share = paused_ns / (paused_ns + running_ns);
    return summary;
}

/* The goal is also used: pauses far under it would be more frequent than they need be. */
static void steady_loads_are_predicted_and_meet_the_goal_on_any_machine(void **state) {
    (void)state;
    static const double slownesses[] = {0.5, 1, 4};
    for (size_t machine = 0; machine < COUNT_OF(slownesses); machine++) {
        for (size_t i = 0; i < COUNT_OF(heavy_loads); i++) {
            struct simulation simulation = simulation_start(GOAL_NS, slownesses[machine]);
            run(&simulation, &heavy_loads[i], LEARNING_PAUSES);
            struct summary summary = run(&simulation, &heavy_loads[i], WATCHED_PAUSES);
            assert_in_range((uint64_t)summary.longest_ns, GOAL_NS / 5, GOAL_NS);
            assert_in_range((uint64_t)(100 * summary.mean_error), 0, 20);
        }
    }
}

static void a_step_from_one_load_to_another_overruns_only_briefly(void **state) {
    (void)state;
    for (size_t from = 0; from < COUNT_OF(heavy_loads); from++) {
        for (size_t to = 0; to < COUNT_OF(heavy_loads); to++) {
            struct simulation simulation = simulation_start(GOAL_NS, 2);
            run(&simulation, &heavy_loads[from], LEARNING_PAUSES);
            assert_in_range(run(&simulation, &heavy_loads[to], LEARNING_PAUSES).overruns, 0, 2);
            assert_int_equal(run(&simulation, &heavy_loads[to], WATCHED_PAUSES).overruns, 0);
        }
    }
}

static void bursts_meet_the_goal_and_gen0_shrinks_between_them(void **state) {
    (void)state;
    struct simulation simulation = simulation_start(GOAL_NS, 1);
    for (size_t burst = 0; burst < 5 * COUNT_OF(heavy_loads); burst++) {
        assert_int_equal(run(&simulation, &heavy_loads[burst % COUNT_OF(heavy_loads)], 5).overruns, 0);
        assert_int_equal(run(&simulation, &light, LEARNING_PAUSES).overruns, 0);
        assert_int_equal(simulation.situation.budgets.bytes[GEN0], MEGABYTES(2));
    }
}

/* Even where they alone pass the goal, since a smaller gen0 would not shorten them. */
static void costly_stacks_make_pauses_fewer(void **state) {
    (void)state;
    for (unsigned stack_ms = 1; stack_ms <= 16; stack_ms *= 4) {
        struct load load = {.survival = 0.001, .stack_ns = (double)stack_ms * NS_PER_MS};
        struct simulation simulation = simulation_start(GOAL_NS, 1);
        double share_at_first = run(&simulation, &load, 1).paused_share;
        run(&simulation, &load, LEARNING_PAUSES);
        assert_true(run(&simulation, &load, WATCHED_PAUSES).paused_share < share_at_first / 2);
    }
}

static void one_descheduled_pause_does_not_upset_the_budget(void **state) {
    (void)state;
    struct simulation simulation = simulation_start(GOAL_NS, 1);
    run(&simulation, &heavy_loads[0], LEARNING_PAUSES);
    size_t usual_bytes = simulation.situation.budgets.bytes[GEN0];
    simulation.machine.ns_per_byte *= 100;
    run(&simulation, &(struct load){heavy_loads[0].survival, .stack_ns = 1e9}, 1);
    assert_in_range(simulation.situation.budgets.bytes[GEN0], usual_bytes / 3, usual_bytes);
}

static double gen0_figure(const json_object *event, const char *key) {
    return json_object_get_double(json_object_array_get_idx(event_field(event, key), GEN0));
}

/* The survival and the cards come from a real heap's log. Its times would differ from run to run. */
static void a_recorded_load_meets_the_goal(void **state) {
    FILE *log;
    struct fixture *f = fixture_start_logged(state, "Gen0Size=64MB Concurrent=false", &log);
    enum { ROUNDS = 60, SLOTS = 20000 };
    struct random random = {1};
    void **table = harrow_elements(f->roots[0] = new_references(f, SLOTS));
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < round % 20 * 200; i++)
            harrow_store(f->thread, &table[random_below(&random, SLOTS)], new_node(f, i));
        make_garbage(f, KILOBYTES(300));
        collect(f, 0, HARROW_COLLECT_FORCED);
    }

    struct simulation simulation = simulation_start(GOAL_NS, 2);
    struct summary worst = {0};
    for (json_object *event; (event = log_next_event(log)); json_object_put(event)) {
        double bytes = gen0_figure(event, "condemned_bytes");
        struct load load = {gen0_figure(event, "survived_bytes") / bytes,
                            .cards_per_byte = (double)event_number(event, "dirty_cards") / bytes};
        worst.longest_ns = fmax(worst.longest_ns, run(&simulation, &load, 1).longest_ns);
    }
    assert_in_range((uint64_t)worst.longest_ns, GOAL_NS / 5, GOAL_NS);
    fclose(log);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_loads_are_predicted_and_meet_the_goal_on_any_machine),
        cmocka_unit_test(a_step_from_one_load_to_another_overruns_only_briefly),
        cmocka_unit_test(bursts_meet_the_goal_and_gen0_shrinks_between_them),
        cmocka_unit_test(costly_stacks_make_pauses_fewer),
        cmocka_unit_test(one_descheduled_pause_does_not_upset_the_budget),
        ON_WORKSTATION(a_recorded_load_meets_the_goal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
