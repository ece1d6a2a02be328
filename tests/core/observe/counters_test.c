/* Counting collections, and percentiles of pauses. */
#include "core/observe/counters.h"
#include "tests/support/random.h"
#include "tests/support/testing.h"

static void a_collection_counts_for_the_younger_generations_too(void **state) {
    (void)state;
    struct counters counters = {0};
    struct collection_record records[] = {{.generation = GEN2, .reason = REASON_INDUCED},
                                          {.generation = GEN2, .background = true},
                                          {.generation = GEN1},
                                          {.generation = GEN0}};
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        records[i].index = i + 1;
        counters_add_collection(&counters, &records[i]);
        assert_int_equal(counters.latest[RECORD_ANY].index, i + 1);
    }
    assert_memory_equal(counters.collections, ((uint64_t[]){4, 3, 2}), sizeof counters.collections);
    assert_int_equal(counters.by_reason[GEN2][REASON_INDUCED], 1);
    assert_int_equal(counters.background_collections, 1);
    assert_int_equal(counters.latest[RECORD_BLOCKING].index, 1);
    assert_int_equal(counters.latest[RECORD_BACKGROUND].index, 2);
    assert_int_equal(counters.latest[RECORD_YOUNG].index, 4);
}

static void a_percentile_is_at_most_a_sixteenth_too_high(void **state) {
    (void)state;
    enum { COUNT = 512 };
    struct counters counters = {0};
    struct random random = {1};
    assert_int_equal(counters_pause_percentile_ns(&counters, 0.5), 0);
    uint64_t ascending_ns[COUNT], pause_ns = 0, total_ns = 0;
    for (size_t i = 0; i < COUNT; i++) {
        total_ns += ascending_ns[i] = pause_ns += random_below(&random, pause_ns / 8 + 2);
        counters_add_pause(&counters, pause_ns);
    }
    for (size_t i = 0; i < COUNT; i++)
        assert_in_range(counters_pause_percentile_ns(&counters, (double)(i + 1) / COUNT), ascending_ns[i],
                        ascending_ns[i] + ascending_ns[i] / 16);
    assert_int_equal(counters_pause_percentile_ns(&counters, 1), pause_ns);
    assert_int_equal(counters.pause_total_ns, total_ns);
}

static void a_pause_is_within_a_bound_that_it_equals(void **state) {
    (void)state;
    static struct counters counters;
    for (uint64_t pause_ns = NS_PER_MS - 1; pause_ns <= NS_PER_MS + 1; pause_ns++)
        counters_add_pause(&counters, pause_ns);
    assert_int_equal(counters.pauses_within[PAUSE_BOUND_500_US], 0);
    assert_int_equal(counters.pauses_within[PAUSE_BOUND_1000_US], 2);
    assert_int_equal(counters.pauses_within[PAUSE_BOUND_2500_US], 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_is_within_a_bound_that_it_equals),
        cmocka_unit_test(a_collection_counts_for_the_younger_generations_too),
        cmocka_unit_test(a_percentile_is_at_most_a_sixteenth_too_high),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
