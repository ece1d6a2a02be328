/* The directions in which budgets adapt, and the bounds that they keep to, whatever the tuning constants. */
#include "core/policy/budgets.h"
#include "tests/support/random.h"
#include "tests/support/testing.h"

enum { REGION_BYTES = 512 << 10 };

static const struct tuning wide = {.budgets = {{KILOBYTES(4), MEGABYTES(65536), false},
                                               {KILOBYTES(4), MEGABYTES(65536), false},
                                               {KILOBYTES(4), MEGABYTES(65536), false}},
                                   .latency_mode = LATENCY_INTERACTIVE};

static struct budgets of_16_megabytes(const struct budget_context *context) {
    struct budgets budgets = budgets_initial(context);
    budgets.bytes[GEN0] = budgets.bytes[GEN1] = budgets.bytes[GEN2] = MEGABYTES(16);
    return budgets;
}

static struct budgets after_gen0(const struct tuning *tuning, size_t room_bytes, size_t survived_bytes) {
    struct budget_context context = {*tuning, 1, room_bytes, .region_bytes = REGION_BYTES};
    struct young_outcome outcome = {.condemned_bytes = {MEGABYTES(16)}, .survived_bytes = {survived_bytes}};
    return budgets_after_young(of_16_megabytes(&context), &context, &outcome);
}

static size_t gen2_budget(const struct tuning *tuning, size_t entered_bytes, uint64_t collect_ns) {
    struct budget_context context = {*tuning, 1, SIZE_MAX, .region_bytes = REGION_BYTES};
    struct old_outcome outcome = {.condemned_bytes = MEGABYTES(1024) + entered_bytes,
                                  .live_bytes = MEGABYTES(1024),
                                  .entered_bytes = entered_bytes,
                                  .interval_ns = 10000000000,
                                  .collect_ns = collect_ns};
    return budgets_after_old(of_16_megabytes(&context), &context, &outcome).bytes[GEN2];
}

static void gen0_follows_survival_and_leaves_the_others_alone(void **state) {
    (void)state;
    struct budgets grown = after_gen0(&wide, SIZE_MAX, MEGABYTES(8));
    assert_true(grown.bytes[GEN0] > MEGABYTES(16));
    assert_int_equal(grown.bytes[GEN1], MEGABYTES(16));
    assert_int_equal(grown.bytes[GEN2], MEGABYTES(16));
    assert_true(after_gen0(&wide, SIZE_MAX, 0).bytes[GEN0] < MEGABYTES(16));
}

static void a_very_early_collection_teaches_nothing(void **state) {
    (void)state;
    struct budget_context context = {wide, 1, SIZE_MAX, .region_bytes = REGION_BYTES};
    struct young_outcome outcome = {.condemned_bytes = {100}, .survived_bytes = {100}};
    assert_int_equal(budgets_after_young(of_16_megabytes(&context), &context, &outcome).bytes[GEN0],
                     MEGABYTES(16));
}

static void a_pause_goal_holds_gen0_down_and_batch_drops_only_the_default(void **state) {
    (void)state;
    struct tuning tuning = wide;
    tuning.pause_goal_ns = 100000;
    assert_true(after_gen0(&tuning, SIZE_MAX, MEGABYTES(8)).bytes[GEN0] < MEGABYTES(16));
    tuning.latency_mode = LATENCY_BATCH;
    assert_true(after_gen0(&tuning, SIZE_MAX, MEGABYTES(8)).bytes[GEN0] > MEGABYTES(16));
    tuning.is_goal_asked_for = true;
    assert_true(after_gen0(&tuning, SIZE_MAX, MEGABYTES(8)).bytes[GEN0] < MEGABYTES(16));
}

static void little_room_squeezes_only_budgets_that_adapt(void **state) {
    (void)state;
    assert_in_range(after_gen0(&wide, MEGABYTES(8), MEGABYTES(8)).bytes[GEN0], 1, MEGABYTES(8));
    assert_true(after_gen0(&wide, 0, MEGABYTES(8)).bytes[GEN0] > 0);
    struct tuning tuning = wide;
    tuning.budgets[GEN0] = (struct budget_bounds){MEGABYTES(16), MEGABYTES(16), false};
    assert_int_equal(after_gen0(&tuning, MEGABYTES(8), MEGABYTES(8)).bytes[GEN0], MEGABYTES(16));
}

static void gen2_gets_headroom_for_inflow_and_cost_but_less_to_conserve_memory(void **state) {
    (void)state;
    struct tuning strictnessy = wide;
    strictnessy.conserve_memory = 5;
    size_t usual_bytes = gen2_budget(&wide, MEGABYTES(100), 100000000);
    assert_true(gen2_budget(&wide, MEGABYTES(400), 100000000) > usual_bytes);
    assert_true(gen2_budget(&wide, MEGABYTES(100), 400000000) > usual_bytes);
    assert_true(gen2_budget(&strictnessy, MEGABYTES(100), 100000000) < usual_bytes);
}

/* Of any magnitude, and sometimes 0. */
static size_t any_amount(struct random *random) {
    return random_below(random, (size_t)1 << random_below(random, 40));
}

static struct budgets after_anything(struct budgets budgets, const struct budget_context *context,
                                     struct random *random) {
    size_t amounts[6];
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        amounts[i] = any_amount(random);
    struct young_outcome young = {.generation = (enum generation)random_below(random, 2),
                                  .condemned_bytes = {amounts[0], amounts[1]},
                                  .survived_bytes = {amounts[2], amounts[3]},
                                  .is_timed = true,
                                  .timing.copy_ns = amounts[4]};
    struct old_outcome old = {.condemned_bytes = amounts[0],
                              .live_bytes = amounts[1],
                              .entered_bytes = amounts[2],
                              .interval_ns = amounts[3],
                              .collect_ns = amounts[4],
                              .traced_bytes = amounts[5]};
    return random_one_in(random, 4) ? budgets_after_old(budgets, context, &old)
                                    : budgets_after_young(budgets, context, &young);
}

static void no_history_takes_a_budget_out_of_its_bounds(void **state) {
    (void)state;
    struct random random = {1};
    for (int history = 0; history < 300; history++) {
        struct tuning tuning = {.pause_goal_ns = any_amount(&random), .latency_mode = LATENCY_INTERACTIVE};
        for (struct budget_bounds *bounds = tuning.budgets; bounds <= &tuning.budgets[GEN2]; bounds++) {
            bounds->min_bytes = KILOBYTES(4) + any_amount(&random);
            bounds->max_bytes = bounds->min_bytes + any_amount(&random);
        }
        struct budget_context context = {tuning, (unsigned)random_between(&random, 1, 64), SIZE_MAX,
                                         .region_bytes = REGION_BYTES};
        struct budgets budgets = budgets_initial(&context);
        for (int step = 0; step < 50; step++, budgets = after_anything(budgets, &context, &random)) {
            for (enum generation generation = GEN0; generation <= GEN2; generation++) {
                assert_in_range(budgets.bytes[generation],
                                tuning.budgets[generation].min_bytes * context.nursery_count,
                                tuning.budgets[generation].max_bytes * context.nursery_count);
                assert_true(generation == GEN2 ||
                            (budgets.survival[generation] >= 0 && budgets.survival[generation] <= 1));
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gen0_follows_survival_and_leaves_the_others_alone),
        cmocka_unit_test(a_very_early_collection_teaches_nothing),
        cmocka_unit_test(a_pause_goal_holds_gen0_down_and_batch_drops_only_the_default),
        cmocka_unit_test(little_room_squeezes_only_budgets_that_adapt),
        cmocka_unit_test(gen2_gets_headroom_for_inflow_and_cost_but_less_to_conserve_memory),
        cmocka_unit_test(no_history_takes_a_budget_out_of_its_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
