/* Medians, spreads and percentiles. */
#include "tools/run/statistics.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void summary_ignores_order_and_outliers(void **state) {
    (void)state;
    struct summary odd = summarize((double[]){900, 1, 3}, 3);
    assert_true(odd.min == 1 && odd.median == 3 && odd.max == 900);
    assert_true(summarize((double[]){4, 900, 1, 2}, 4).median == 3);
    assert_true(summarize((double[]){7}, 1).median == 7);
}

static void spread_is_half_the_range(void **state) {
    (void)state;
    assert_true(spread_percent((struct summary){9, 10, 13}) == 20);
    assert_true(spread_percent((struct summary){0, 0, 0}) == 0);
}

static void percentile_index_rounds_down(void **state) {
    (void)state;
    const double sorted[] = {10, 20, 30, 40};
    assert_true(sorted_percentile(sorted, 4, 499) == 20);
    assert_true(sorted_percentile(sorted, 4, 500) == 30);
    assert_true(sorted_percentile(sorted, 4, 1000) == 40);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(summary_ignores_order_and_outliers),
        cmocka_unit_test(spread_is_half_the_range),
        cmocka_unit_test(percentile_index_rounds_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
