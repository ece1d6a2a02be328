/* The directions in which budgets adapt, and the bounds that they keep to. */
#include "core/policy/budgets.h"
#include "tests/support/random.h"
#include "tests/support/testing.h"

#include <math.h>

static struct heap_state roomy(void) {
    return (struct heap_state){
        .tuning = {.budgets = {{0, MEGABYTES(65536)}, {0, MEGABYTES(65536)}, {0, MEGABYTES(65536)}},
                   .latency_mode = LATENCY_INTERACTIVE,
                   .nursery_count = 1},
        .old_bytes = MEGABYTES(100),
        .hard_room_bytes = 1e15,
        .soft_room_bytes = 1e15};
}

static struct budgets initial(const struct heap_state *heap) {
    struct budgets budgets = {UNLEARNT};
    budgets.per_byte[GEN1].of[COST_COPY] = 0; /* as if all had been seen to die in gen1 */
    budgets_settle(&budgets, heap);
    return budgets;
}

struct load {
    double bytes_per_ns, slowdown; /* the second is how much longer everything takes on a busy machine */
    size_t survivor_bytes;
    unsigned threads;
};

static const struct load usual = {1, 1, MEGABYTES(4), 1};

static struct budgets after_gen0s(struct budgets budgets, const struct heap_state *heap, struct load load,
                                  unsigned count) {
    while (count--) {
        size_t bytes = budgets.bytes[GEN0], survived_bytes = smaller(load.survivor_bytes, bytes);
        double pause_ns = (double)(survived_bytes + 1000) * load.slowdown;
        struct young_outcome outcome = {
            .condemned_bytes = {bytes},
            .survived_bytes = {survived_bytes},
            .copy_ns = survived_bytes,
            .fixed_ns = 1000,
            .pause_ns = (uint64_t)pause_ns,
            .busy_threads = load.threads,
            .ended_ns = budgets.collected_ns[GEN0] +
                        (uint64_t)((double)bytes / load.bytes_per_ns * load.slowdown + pause_ns)};
        budgets_learn_young(&budgets, heap, &outcome);
        budgets_settle(&budgets, heap);
    }
    return budgets;
}

static size_t gen0_bytes(struct heap_state heap, struct load load) {
    return after_gen0s(initial(&heap), &heap, load, 50).bytes[GEN0];
}

#define assert_near(value, expected) assert_in_range(value, (expected) / 10 * 9, (expected) / 10 * 11)

static void gen0_goes_by_the_square_root_of_inflow_and_of_cost(void **state) {
    (void)state;
    size_t bytes = gen0_bytes(roomy(), usual);
    assert_near(gen0_bytes(roomy(), (struct load){0.25, 1, MEGABYTES(4), 1}), bytes / 2);
    assert_near(gen0_bytes(roomy(), (struct load){1, 1, MEGABYTES(16), 1}), bytes * 2);
    assert_int_equal(gen0_bytes(roomy(), (struct load){100, 1, 0, 1}), MEGABYTES(1));
}

static void only_a_server_with_live_data_has_a_gen0_larger_than_its_heap(void **state) {
    (void)state;
    struct load heavy = {100, 8, MEGABYTES(4), 1};
    struct heap_state heap = roomy();
    assert_near(gen0_bytes(heap, heavy), MEGABYTES(132));
    heap.tuning.is_server = true;
    assert_near(gen0_bytes(heap, heavy), MEGABYTES(264));
    heap.old_bytes = 0;
    assert_near(gen0_bytes(heap, heavy), MEGABYTES(32));
}

static void a_busy_machine_does_not_shrink_it(void **state) {
    (void)state;
    struct heap_state heap = roomy();
    for (; heap.tuning.pause_goal_ns <= DEFAULT_PAUSE_GOAL_NS;
         heap.tuning.pause_goal_ns += DEFAULT_PAUSE_GOAL_NS)
        assert_near(gen0_bytes(heap, (struct load){1, 8, MEGABYTES(4), 1}), gen0_bytes(heap, usual));
}

static void a_very_early_collection_teaches_nothing(void **state) {
    (void)state;
    struct heap_state heap = roomy();
    struct budgets budgets = after_gen0s(initial(&heap), &heap, usual, 50), before = budgets;
    budgets_learn_young(&budgets, &heap,
                        &(struct young_outcome){.condemned_bytes = {100}, .survived_bytes = {100}});
    budgets_settle(&budgets, &heap);
    assert_int_equal(budgets.bytes[GEN0], before.bytes[GEN0]);
    assert_true(budgets.survival[GEN0] == before.survival[GEN0]);
}

static void the_pause_goal_yields_only_to_a_minimum(void **state) {
    (void)state;
    struct heap_state heap = roomy();
    heap.tuning.pause_goal_ns = NS_PER_MS;
    assert_in_range(gen0_bytes(heap, usual), 1, KILOBYTES(1000));
    heap.tuning.budgets[GEN0].min_bytes = MEGABYTES(8);
    assert_int_equal(gen0_bytes(heap, usual), MEGABYTES(8));
}

static void a_limit_shrinks_by_one_factor_all_budgets_that_are_not_fixed(void **state) {
    (void)state;
    struct heap_state heap = roomy();
    struct budgets budgets = {.costs = nominal_costs(), .priced_bytes = {50e6, 50e6, 200e6}};
    heap.old_footprint_bytes = MEGABYTES(600);
    heap.hard_room_bytes = 200e6 / (1 - LEAST_WASTE);
    budgets_settle(&budgets, &heap);
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        assert_float_equal(budgets.bytes[generation] / budgets.priced_bytes[generation], 0.5, 1e-3);
    heap.hard_room_bytes = 0;
    heap.tuning.budgets[GEN0] = (struct budget_bounds){MEGABYTES(16), MEGABYTES(16)};
    budgets_settle(&budgets, &heap);
    assert_int_equal(budgets.bytes[GEN0], MEGABYTES(16));
    assert_in_range(budgets.bytes[GEN2], 1, MEGABYTES(1));
}

static void a_huge_fixed_budget_leaves_the_others_alone(void **state) {
    (void)state;
    struct heap_state heap = roomy();
    heap.hard_room_bytes = 16e9;
    size_t gen0_bytes = initial(&heap).bytes[GEN0];
    heap.tuning.budgets[GEN2] = (struct budget_bounds){MEGABYTES(1 << 20), MEGABYTES(1 << 20)};
    assert_near(initial(&heap).bytes[GEN0], gen0_bytes);
    assert_int_equal(initial(&heap).bytes[GEN2], MEGABYTES(1 << 20));
}

static void a_soft_limit_leaves_room_even_when_it_is_passed(void **state) {
    (void)state;
    struct heap_state heap = roomy();
    struct budgets budgets = {
        .costs = nominal_costs(), .priced_bytes[GEN2] = 600e6, .old_live_bytes = MEGABYTES(600)};
    heap.soft_room_bytes = -300e6;
    budgets_settle(&budgets, &heap);
    assert_in_range(budgets.bytes[GEN2], MEGABYTES(60), MEGABYTES(150));
}

static size_t gen2_bytes(struct heap_state heap, size_t entered_bytes, uint64_t work_ns) {
    struct budgets budgets = initial(&heap);
    struct old_outcome outcome = {.condemned_bytes = MEGABYTES(1024) + entered_bytes,
                                  .live_bytes = MEGABYTES(1024),
                                  .entered_bytes = entered_bytes,
                                  .ended_ns = NS_PER_S,
                                  .work_ns = work_ns};
    budgets_learn_old(&budgets, &heap.tuning, &outcome);
    budgets_settle(&budgets, &heap);
    return budgets.bytes[GEN2];
}

static void gen2_grows_with_inflow_and_cost_up_to_the_price(void **state) {
    (void)state;
    struct heap_state conserving = roomy(), server = roomy();
    conserving.tuning.conserve_memory = 5;
    server.tuning.is_server = true;
    size_t bytes = gen2_bytes(roomy(), MEGABYTES(1000), 100000000);
    assert_true(gen2_bytes(roomy(), MEGABYTES(4000), 100000000) > bytes);
    assert_true(gen2_bytes(roomy(), MEGABYTES(1000), 400000000) > bytes);
    assert_true(gen2_bytes(server, MEGABYTES(1000), 100000000) > bytes);
    assert_near(gen2_bytes(conserving, MEGABYTES(1000), 100000000), bytes / 2);
    assert_in_range(gen2_bytes(roomy(), 0, 0), MEGABYTES(100), bytes);
    assert_in_range(gen2_bytes(roomy(), MEGABYTES(1000000), NS_PER_S), bytes, MEGABYTES(3000));
}

static void nurseries_follow_the_busy_threads_of_a_heavy_load(void **state) {
    (void)state;
    struct heap_state heap = roomy();
    heap.tuning.nursery_count = heap.tuning.adaptive_nursery_limit = 64;
    struct budgets budgets = after_gen0s(initial(&heap), &heap, (struct load){100, 1, MEGABYTES(4), 1000}, 5);
    assert_int_equal(budgets.nurseries, 64);
    struct load two = {2, 1, MEGABYTES(4), 2};
    assert_true(after_gen0s(budgets, &heap, two, 2).nurseries > 16);
    assert_int_equal(after_gen0s(budgets, &heap, two, 40).nurseries, 2);
    assert_int_equal(after_gen0s(budgets, &heap, (struct load){0.001, 1, MEGABYTES(1), 64}, 40).nurseries, 1);
}

static void gen1_is_skipped_only_if_the_goal_leaves_it_useless(void **state) {
    (void)state;
    struct heap_state heap = roomy();
    struct budgets budgets = after_gen0s(initial(&heap), &heap, usual, 50);
    budgets.per_byte[GEN0].of[COST_COPY] = budgets.per_byte[GEN1].of[COST_COPY] = 1;
    budgets.survival[GEN1] = 1, budgets.is_survival_recent[GEN1] = true;
    budgets_settle(&budgets, &heap);
    assert_false(budgets.skips_gen1);
    heap.tuning.pause_goal_ns = NS_PER_MS;
    budgets_settle(&budgets, &heap);
    assert_true(budgets.skips_gen1);
    size_t both_halves_bytes = budgets.bytes[GEN0];
    heap.tuning.latency_mode = LATENCY_LOW;
    budgets_settle(&budgets, &heap);
    assert_near(budgets.bytes[GEN0], both_halves_bytes / 2);
    heap.tuning.latency_mode = LATENCY_INTERACTIVE;
    heap.tuning.budgets[GEN1].min_bytes = MEGABYTES(1);
    budgets_settle(&budgets, &heap);
    assert_false(budgets.skips_gen1);
    assert_near(budgets.bytes[GEN0], both_halves_bytes / 2);
}

static void gen0_has_the_part_of_a_pause_that_gen1_leaves(void **state) {
    (void)state;
    struct heap_state heap = roomy();
    heap.tuning.pause_goal_ns = NS_PER_MS;
    struct budgets budgets = after_gen0s(initial(&heap), &heap, usual, 50);
    size_t bytes[3];
    for (size_t i = 0; i < 3; i++) {
        budgets.per_byte[GEN1].of[COST_COPY] = (double)i / 2;
        budgets_settle(&budgets, &heap);
        bytes[i] = budgets.bytes[GEN0];
    }
    assert_near(bytes[1], bytes[2] * 4 / 3);
    assert_near(bytes[0], bytes[2] * 3 / 2); /* not twice, since gen1's survival can jump too */
}

static void direct_allocation_needs_a_trend_to_begin_but_not_to_end(void **state) {
    (void)state;
    struct heap_state heap = roomy();
    heap.tuning.budgets[GEN0].max_bytes = MEGABYTES(2);
    struct budgets budgets = initial(&heap);
    budgets.survival[GEN1] = 1;
    assert_false((budgets = after_gen0s(budgets, &heap, usual, 4)).favours_direct);
    assert_true((budgets = after_gen0s(budgets, &heap, usual, 20)).favours_direct);
    assert_false(after_gen0s(budgets, &heap, (struct load){1, 1, 0, 1}, 1).favours_direct);
    budgets.tenuring = 0.6; /* enough, unless the heap only grows */
    budgets_settle(&budgets, &heap);
    assert_false(budgets.favours_direct);
    budgets.old_dead_bytes = budgets.bytes[GEN2];
    budgets_settle(&budgets, &heap);
    assert_true(budgets.favours_direct);
    heap.tuning.latency_mode = LATENCY_LOW;
    assert_false(after_gen0s(budgets, &heap, usual, 1).favours_direct);
}

/* Of any magnitude, and sometimes 0. */
static size_t any_amount(struct random *random) {
    return random_below(random, (size_t)1 << random_below(random, 40));
}

static void learn_anything(struct budgets *budgets, const struct heap_state *heap, struct random *random) {
    size_t any[8];
    for (size_t i = 0; i < COUNT_OF(any); i++)
        any[i] = any_amount(random);
    struct young_outcome young = {.generation = (enum generation)random_below(random, 2),
                                  .condemned_bytes = {any[0], any[1]},
                                  .survived_bytes = {any[2], any[3]},
                                  .copy_ns = any[4],
                                  .fixed_ns = any[5],
                                  .cards = any[6],
                                  .ended_ns = any[7],
                                  .busy_threads = any[0] % 100};
    struct old_outcome old = {.condemned_bytes = any[0],
                              .live_bytes = any[1],
                              .entered_bytes = any[2],
                              .ended_ns = any[3],
                              .work_ns = any[4],
                              .traceable_bytes = any[5],
                              .tracing_ns = any[6],
                              .held_ns = any[7],
                              .born_marked_bytes = any[2] / 2,
                              .cycle_workers = any[0] % 3};
    if (random_one_in(random, 4))
        budgets_learn_old(budgets, &heap->tuning, &old);
    else
        budgets_learn_young(budgets, heap, &young);
    budgets_settle(budgets, heap);
}

static void no_history_takes_a_budget_out_of_its_bounds(void **state) {
    (void)state;
    struct random random = {1};
    for (int history = 0; history < 300; history++) {
        struct heap_state heap = roomy();
        heap.tuning.pause_goal_ns = any_amount(&random);
        unsigned count = heap.tuning.nursery_count = (unsigned)random_between(&random, 1, 64);
        heap.tuning.adaptive_nursery_limit = history % 2 ? count : 0;
        struct budget_bounds *bounds = heap.tuning.budgets;
        for (enum generation generation = GEN0; generation <= GEN2; generation++) {
            bounds[generation].min_bytes = KILOBYTES(4) + any_amount(&random);
            bounds[generation].max_bytes = bounds[generation].min_bytes + any_amount(&random);
        }
        struct budgets budgets = initial(&heap);
        for (int step = 0; step < 50; step++, learn_anything(&budgets, &heap, &random)) {
            for (enum generation generation = GEN0; generation <= GEN2; generation++)
                assert_in_range(budgets.bytes[generation], bounds[generation].min_bytes * count,
                                bounds[generation].max_bytes * count);
            assert_true(budgets.head_start_bytes < budgets.bytes[GEN2]);
            for (enum cost cost = 0; cost < COST_COUNT; cost++)
                assert_true(isfinite(budgets.costs.of[cost]));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gen0_goes_by_the_square_root_of_inflow_and_of_cost),
        cmocka_unit_test(only_a_server_with_live_data_has_a_gen0_larger_than_its_heap),
        cmocka_unit_test(a_busy_machine_does_not_shrink_it),
        cmocka_unit_test(a_very_early_collection_teaches_nothing),
        cmocka_unit_test(the_pause_goal_yields_only_to_a_minimum),
        cmocka_unit_test(a_limit_shrinks_by_one_factor_all_budgets_that_are_not_fixed),
        cmocka_unit_test(a_huge_fixed_budget_leaves_the_others_alone),
        cmocka_unit_test(a_soft_limit_leaves_room_even_when_it_is_passed),
        cmocka_unit_test(gen2_grows_with_inflow_and_cost_up_to_the_price),
        cmocka_unit_test(nurseries_follow_the_busy_threads_of_a_heavy_load),
        cmocka_unit_test(gen1_is_skipped_only_if_the_goal_leaves_it_useless),
        cmocka_unit_test(gen0_has_the_part_of_a_pause_that_gen1_leaves),
        cmocka_unit_test(direct_allocation_needs_a_trend_to_begin_but_not_to_end),
        cmocka_unit_test(no_history_takes_a_budget_out_of_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
