/* The one threshold of fullness, and when compaction pays. */
#include "core/policy/fullness.h"
#include "tests/support/testing.h"

static void waste_starts_at_the_setting_and_falls_as_room_runs_out(void **state) {
    (void)state;
    assert_true(tolerated_waste(0, SIZE_MAX, 1000) == usual_waste);
    double waste = tolerated_waste(3, SIZE_MAX, 1000);
    assert_true(waste < usual_waste);
    for (size_t room_bytes = 2000; room_bytes-- > 0;) {
        assert_true(tolerated_waste(3, room_bytes, 1000) <= waste);
        waste = tolerated_waste(3, room_bytes, 1000);
        assert_true(is_sparse(0, waste) && !is_sparse(1, waste));
    }
    assert_true(waste == LEAST_WASTE);
}

static void compaction_must_win_enough_back(void **state) {
    (void)state;
    assert_true(compaction_pays(MEGABYTES(900), MEGABYTES(1000), usual_waste));
    assert_false(compaction_pays(MEGABYTES(100), MEGABYTES(1000), usual_waste));
    assert_true(compaction_pays(MEGABYTES(100), MEGABYTES(1000), LEAST_WASTE));
    assert_false(compaction_pays(900, 1000, LEAST_WASTE));
}

static void whole_regions_are_won_back_only_when_few_are_left(void **state) {
    (void)state;
    assert_int_equal(compaction_needed_bytes(MEGABYTES(50), MEGABYTES(50)), 0);
    size_t bytes = compaction_needed_bytes(MEGABYTES(1), MEGABYTES(99));
    assert_in_range(bytes, MEGABYTES(10), MEGABYTES(50));
    assert_int_equal(compaction_needed_bytes(MEGABYTES(1) + bytes / 2, MEGABYTES(99) - bytes / 2), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waste_starts_at_the_setting_and_falls_as_room_runs_out),
        cmocka_unit_test(compaction_must_win_enough_back),
        cmocka_unit_test(whole_regions_are_won_back_only_when_few_are_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
