/* The price of allocating during a cycle, and when one starts. */
#include "core/policy/pacer.h"
#include "tests/support/testing.h"

static double price(double entered_share, double done_share) {
    return pacer_ns_per_byte(&(struct race){1e8, 1e8 * entered_share, 1e8, 1e8 * done_share});
}

static void the_price_is_the_work_left_over_the_headroom_left(void **state) {
    (void)state;
    assert_true(price(0, 0) == 0 && price(0.5, 0.5) == 0 && price(0.1, 0) == 0);
    assert_float_equal(price(0.8, 0.4), 3, 1e-6);
    assert_true(price(2, 0.4) > price(0.8, 0.4));
}

/* The program pays as it goes, and no marker helps. */
static void a_cycle_ends_near_its_headroom_however_wrong_its_prediction(void **state) {
    (void)state;
    for (unsigned error = 1; error <= 1024; error *= 4) {
        double entered = 0, done = 0;
        while (done < error) {
            entered += 0.001;
            done += 0.001 * price(entered, done);
        }
        assert_true(entered > 0.8 && entered < (error == 1 ? 1.1 : 3));
    }
}

static void only_the_default_goal_yields_to_a_huge_allocation(void **state) {
    (void)state;
    struct tuning tuning = {.pause_goal_ns = 5000000};
    uint64_t small_ns = pacer_slice_ns(&tuning, KILOBYTES(128), 1);
    assert_in_range(small_ns + (uint64_t)planned_ns(tuning.pause_goal_ns), 1, tuning.pause_goal_ns);
    assert_true(pacer_slice_ns(&tuning, MEGABYTES(1024), 1) > tuning.pause_goal_ns);
    tuning.asked_pause_goal_ns = tuning.pause_goal_ns;
    assert_int_equal(pacer_slice_ns(&tuning, MEGABYTES(1024), 9), small_ns);
}

static size_t head_start_bytes(size_t entered_bytes, uint64_t held_ns) {
    struct old_outcome outcome = {.born_marked_bytes = entered_bytes, .held_ns = held_ns, .work_ns = 1000000};
    return pacer_head_start_bytes(
        &(struct budgets){.bytes[GEN2] = MEGABYTES(100), .marker_bytes = pacer_marker_bytes(0, &outcome)});
}

static void a_cycle_starts_early_only_if_idle_processors_can_do_it(void **state) {
    (void)state;
    assert_in_range(head_start_bytes(MEGABYTES(10), 0), MEGABYTES(11), MEGABYTES(20));
    assert_in_range(head_start_bytes(MEGABYTES(25), 500000), MEGABYTES(50), MEGABYTES(80));
    assert_in_range(head_start_bytes(MEGABYTES(50), 900000), 1, MEGABYTES(30));
}

static void only_long_passes_are_repeated_and_not_for_ever(void **state) {
    (void)state;
    struct tuning tuning = {.pause_goal_ns = DEFAULT_PAUSE_GOAL_NS};
    assert_int_equal(pacer_toll_ns(&tuning, NS_PER_MS, MEGABYTES(1), 1), 0);
    assert_true(pacer_toll_ns(&tuning, DEFAULT_PAUSE_GOAL_NS, MEGABYTES(1), 1) * 1024 >
                DEFAULT_PAUSE_GOAL_NS);
    assert_int_equal(pacer_toll_ns(&tuning, DEFAULT_PAUSE_GOAL_NS, MEGABYTES(1), 20), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_price_is_the_work_left_over_the_headroom_left),
        cmocka_unit_test(a_cycle_ends_near_its_headroom_however_wrong_its_prediction),
        cmocka_unit_test(only_the_default_goal_yields_to_a_huge_allocation),
        cmocka_unit_test(a_cycle_starts_early_only_if_idle_processors_can_do_it),
        cmocka_unit_test(only_long_passes_are_repeated_and_not_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
