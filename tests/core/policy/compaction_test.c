/* The rules for emptying regions, whatever their thresholds. */
#include "core/policy/compaction.h"
#include "tests/support/testing.h"

static void strictness_starts_at_the_setting_and_rises_as_room_runs_out(void **state) {
    (void)state;
    unsigned strictness = choose_strictness(3, SIZE_MAX, 1000);
    assert_int_equal(strictness, 3);
    for (size_t room_bytes = 2000; room_bytes-- > 0;) {
        assert_in_range(choose_strictness(3, room_bytes, 1000), strictness, 9);
        strictness = choose_strictness(3, room_bytes, 1000);
    }
    assert_int_equal(strictness, 9);
    assert_int_equal(choose_strictness(0, 0, 0), 0);
}

static void empty_and_full_regions_are_clear_cases(void **state) {
    (void)state;
    assert_true(region_is_dense(1) && !region_is_dense(0));
    assert_true(region_has_useful_gaps(0) && !region_has_useful_gaps(1));
    for (unsigned strictness = 0; strictness <= 9; strictness++)
        assert_true(region_is_sparse(0, strictness) && !region_is_sparse(1, strictness));
}

static void more_waste_or_strictness_never_means_less_compaction(void **state) {
    (void)state;
    for (unsigned strictness = 0; strictness < 9; strictness++) {
        for (unsigned waste = 0; waste < 100; waste++) {
            bool pays = compaction_pays(MEGABYTES(10 * waste), MEGABYTES(1000), strictness);
            assert_true(compaction_pays(MEGABYTES(10 * waste), MEGABYTES(1000), strictness + 1) >= pays);
            assert_true(compaction_pays(MEGABYTES(10 * waste + 10), MEGABYTES(1000), strictness) >= pays);
            double fullness = 1 - waste / 100.0;
            assert_true(region_is_sparse(fullness, strictness + 1) >= region_is_sparse(fullness, strictness));
            assert_false(region_is_dense(fullness) && region_is_sparse(fullness, 0));
        }
    }
}

static void compaction_must_win_enough_back(void **state) {
    (void)state;
    assert_true(compaction_pays(MEGABYTES(900), MEGABYTES(1000), 0));
    assert_false(compaction_pays(MEGABYTES(100), MEGABYTES(100000), 0));
    assert_false(compaction_pays(900, 1000, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strictness_starts_at_the_setting_and_rises_as_room_runs_out),
        cmocka_unit_test(empty_and_full_regions_are_clear_cases),
        cmocka_unit_test(more_waste_or_strictness_never_means_less_compaction),
        cmocka_unit_test(compaction_must_win_enough_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
