/* The pacer's rules, one at a time. pacing_sim_test.c has them at work. */
#include "core/policy/pacer.h"
#include "tests/support/testing.h"

enum { MARK_MS = 200 };
static const size_t budget_bytes = MEGABYTES(400);

/* Half of the work is done. */
static struct race race_at(double used_share) {
    return (struct race){budget_bytes, (size_t)(used_share * (double)budget_bytes), MARK_MS * 1e6, 0.5};
}

static void an_assist_grows_with_the_bytes_and_with_the_lead(void **state) {
    (void)state;
    struct race level = race_at(0.5), ahead = race_at(0.75), overrun = race_at(1.5);
    assert_int_equal(pacer_assist_ns(&level, MEGABYTES(1)), 0);
    uint64_t price_ns = pacer_assist_ns(&ahead, MEGABYTES(1));
    assert_true(price_ns > 0);
    assert_in_range(pacer_assist_ns(&ahead, MEGABYTES(8)), 8 * price_ns, 8 * (price_ns + 1));
    assert_true(pacer_assist_ns(&overrun, MEGABYTES(1)) > price_ns);
    assert_false(pacer_assist_must_wait(&level) || pacer_assist_must_wait(&ahead));
    assert_true(pacer_assist_must_wait(&overrun));
}

static void only_the_default_goal_yields_to_a_huge_allocation(void **state) {
    (void)state;
    struct tuning tuning = {.pause_goal_ns = 5000000};
    struct race race = {.headroom_bytes = MEGABYTES(100)};
    assert_in_range(pacer_assist_slice_ns(&tuning, &race, KILOBYTES(128)), 1, tuning.pause_goal_ns / 2);
    assert_true(pacer_assist_slice_ns(&tuning, &race, MEGABYTES(1024)) > tuning.pause_goal_ns);
    tuning.is_goal_asked_for = true;
    assert_in_range(pacer_assist_slice_ns(&tuning, &race, MEGABYTES(1024)), 1, tuning.pause_goal_ns / 2);
}

static void a_compaction_step_shrinks_with_the_goal_but_always_gets_on(void **state) {
    (void)state;
    struct budgets budgets = {.costs.ns_per_byte = 1, .step_ns_per_byte = 1};
    struct tuning tight = {.pause_goal_ns = 1000000}, loose = {.pause_goal_ns = 10000000};
    assert_true(pacer_step_bytes(&tight, &budgets, 0) < pacer_step_bytes(&loose, &budgets, 0));
    assert_true(pacer_step_bytes(&loose, &budgets, 0) < loose.pause_goal_ns);
    assert_true(pacer_step_bytes(&tight, &budgets, MEGABYTES(100)) > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_assist_grows_with_the_bytes_and_with_the_lead),
        cmocka_unit_test(only_the_default_goal_yields_to_a_huge_allocation),
        cmocka_unit_test(a_compaction_step_shrinks_with_the_goal_but_always_gets_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
