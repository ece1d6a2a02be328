/* The nurseries in use, the memory goal and the judging of overhead, for simulated programs. */
#include "core/policy/memory_goal.h"
#include "core/policy/overhead.h"
#include "os/clock.h"
#include "tests/support/random.h"
#include "tests/support/testing.h"

enum { MOST = 64 };

/* Each nursery lasts for `ns_per_nursery`. Returns how often the count changed direction. */
static unsigned run_load(struct nursery_count *count, unsigned threads, uint64_t ns_per_nursery,
                         unsigned pauses) {
    struct random random = {threads};
    unsigned turns = 0;
    for (int direction = 0; pauses--;) {
        uint64_t interval_ns = ns_per_nursery * count->in_use * random_between(&random, 80, 120) / 100;
        struct nursery_count next =
            nursery_count_after(*count, (struct nursery_demand){threads, interval_ns, 100000}, MOST);
        int change = (next.in_use > count->in_use) - (next.in_use < count->in_use);
        turns += change * direction < 0;
        direction = change ? change : direction;
        *count = next;
    }
    return turns;
}

static void nurseries_are_added_at_once_and_removed_slowly(void **state) {
    (void)state;
    struct nursery_count count = {.in_use = 1};
    run_load(&count, 1, NS_PER_MS, 100);
    assert_int_equal(count.in_use, 1);
    run_load(&count, 1000, NS_PER_MS / 64, 1);
    assert_int_equal(count.in_use, MOST);
    run_load(&count, 2, NS_PER_MS, 5);
    assert_int_equal(count.in_use, MOST);
    run_load(&count, 2, NS_PER_MS, 30);
    assert_int_equal(count.in_use, 2);
}

static void no_steady_load_makes_the_count_oscillate(void **state) {
    (void)state;
    for (unsigned threads = 1; threads <= 2 * MOST; threads *= 2) {
        for (uint64_t ns = NS_PER_US; ns <= NS_PER_S; ns += ns / 2) {
            struct nursery_count count = {.in_use = 1};
            assert_in_range(run_load(&count, threads, ns, 300), 0, 1);
        }
    }
}

static void many_threads_with_a_light_load_share_one_nursery(void **state) {
    (void)state;
    struct nursery_count count = {.in_use = MOST};
    run_load(&count, MOST, NS_PER_S, 50);
    assert_int_equal(count.in_use, 1);
}

static void a_soft_limit_leaves_room_and_a_hard_one_does_not(void **state) {
    (void)state;
    assert_int_equal(goal_room_bytes(SIZE_MAX, MEGABYTES(500), MEGABYTES(600), 0), MEGABYTES(500));
    assert_in_range(goal_room_bytes(SIZE_MAX, 0, MEGABYTES(600), 0), MEGABYTES(60), MEGABYTES(200));
    assert_int_equal(goal_room_bytes(0, MEGABYTES(500), MEGABYTES(600), 0), 0);
}

static void a_cycle_leaves_headroom_by_the_rate_of_allocation(void **state) {
    (void)state;
    struct old_outcome outcome = {
        .live_bytes = MEGABYTES(1000), .interval_ns = NS_PER_S, .collect_ns = NS_PER_S, .background = true};
    double idle_bytes = goal_headroom_bytes(&outcome, 0);
    outcome.entered_bytes = MEGABYTES(10000);
    assert_in_range((size_t)idle_bytes, MEGABYTES(100), MEGABYTES(400));
    assert_in_range((size_t)goal_headroom_bytes(&outcome, 0), (size_t)(1.5 * idle_bytes), outcome.live_bytes);
}

/* The highest figure over ten seconds of collections, of which every so many leaves more free. */
static unsigned judged_percent(unsigned held_percent, unsigned fruitful_one_in, size_t fruitful_bytes) {
    enum { APART_NS = 10 * NS_PER_MS };
    struct overhead_window window = {0};
    unsigned highest = 0;
    for (uint64_t i = 1; i <= 1000; i++) {
        struct overhead_sample sample = {i * APART_NS, i * APART_NS / 100 * held_percent,
                                         i % fruitful_one_in ? MEGABYTES(1) : fruitful_bytes, MEGABYTES(100)};
        unsigned percent = overhead_percent_after(&window, &sample);
        highest = percent > highest ? percent : highest;
    }
    return highest;
}

static void only_a_long_run_of_fruitless_collections_counts_as_overhead(void **state) {
    (void)state;
    assert_int_equal(judged_percent(96, 5000, 0), 96);
    assert_int_equal(judged_percent(20, 5000, 0), 20);
    assert_int_equal(judged_percent(96, 50, MEGABYTES(50)), 0);
    assert_int_equal(judged_percent(96, 3, MEGABYTES(13)), 96);
    assert_int_equal(judged_percent(96, 1, MEGABYTES(13)), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nurseries_are_added_at_once_and_removed_slowly),
        cmocka_unit_test(no_steady_load_makes_the_count_oscillate),
        cmocka_unit_test(many_threads_with_a_light_load_share_one_nursery),
        cmocka_unit_test(a_soft_limit_leaves_room_and_a_hard_one_does_not),
        cmocka_unit_test(a_cycle_leaves_headroom_by_the_rate_of_allocation),
        cmocka_unit_test(only_a_long_run_of_fruitless_collections_counts_as_overhead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
