/* What the timer chooses to do, tick by tick, for a simulated program. */
#include "core/policy/timer.h"
#include "tests/support/testing.h"

enum { TICKS_PER_S = 2, TICKS_PER_HOUR = 3600 * TICKS_PER_S, NEVER = 0 };

struct program {
    struct tuning tuning;
    struct timer_history history;
    struct tick_sample sample;
};

/* It has just allocated all that it holds. */
static struct program after_burst(size_t bytes) {
    return (struct program){.tuning = {.latency_mode = LATENCY_INTERACTIVE, .high_memory_percent = 90},
                            .history = {.allocated_bytes = bytes, .new_bytes = bytes, .burst_bytes = bytes},
                            .sample = {.allocated_bytes = bytes, .committed_bytes = bytes}};
}

static enum timer_task tick(struct program *program, size_t allocated_bytes) {
    program->sample.rested_ns += (uint64_t)tick_ns;
    program->sample.allocated_bytes += allocated_bytes;
    enum timer_task chore = choose_timer_task(&program->history, &program->sample, &program->tuning);
    if (chore == TIMER_COLLECT_IDLE || chore == TIMER_COLLECT_FOR_LOAD)
        program->sample.rested_ns = program->history.new_bytes = program->history.burst_bytes = 0;
    return chore;
}

static unsigned ticks_until(enum timer_task wanted, struct program *program, size_t bytes_per_tick) {
    for (unsigned ticks = 1; ticks <= TICKS_PER_HOUR; ticks++)
        if (tick(program, bytes_per_tick) == wanted)
            return ticks;
    return NEVER;
}

static void a_busy_program_loses_only_stale_memory(void **state) {
    (void)state;
    struct program program = after_burst(MEGABYTES(100));
    for (int i = 0; i < TICKS_PER_HOUR; i++)
        assert_int_equal(tick(&program, MEGABYTES(1)), TIMER_TRIM_STALE);
}

static void three_quiet_seconds_in_a_row_bring_a_collection(void **state) {
    (void)state;
    struct program program = after_burst(MEGABYTES(100));
    for (int i = 1; i < 3 * TICKS_PER_S; i++)
        assert_int_equal(tick(&program, 0), TIMER_TRIM_STALE);
    tick(&program, MEGABYTES(1));
    assert_int_equal(ticks_until(TIMER_COLLECT_IDLE, &program, KILOBYTES(100)), 3 * TICKS_PER_S);
    assert_int_equal(tick(&program, 0), TIMER_TRIM_ALL);
}

static void a_burst_is_collected_once_even_if_a_trickle_follows(void **state) {
    (void)state;
    struct program program = after_burst(MEGABYTES(400));
    program.sample.old_duration_ns = 1e11;
    assert_int_equal(ticks_until(TIMER_COLLECT_IDLE, &program, MEGABYTES(1)), 3 * TICKS_PER_S);

    assert_int_equal(tick(&program, MEGABYTES(1)), TIMER_TRIM_ALL);
    assert_int_equal(ticks_until(TIMER_COLLECT_IDLE, &program, MEGABYTES(1)), NEVER);
    tick(&program, MEGABYTES(400));
    assert_int_equal(ticks_until(TIMER_COLLECT_IDLE, &program, MEGABYTES(1)), 3 * TICKS_PER_S);
}

static void an_idle_heap_is_collected_again_rarely(void **state) {
    (void)state;
    struct program program = after_burst(MEGABYTES(100));
    ticks_until(TIMER_COLLECT_IDLE, &program, 0);
    assert_int_equal(ticks_until(TIMER_COLLECT_IDLE, &program, 0), 120 * TICKS_PER_S);
    program.sample.old_duration_ns = 4e9;
    assert_int_equal(ticks_until(TIMER_COLLECT_IDLE, &program, 0), 500 * TICKS_PER_S);
    tick(&program, MEGABYTES(35));
    assert_int_equal(ticks_until(TIMER_COLLECT_IDLE, &program, 0), 3 * TICKS_PER_S);
}

static void small_heaps_and_low_latency_are_trimmed_but_not_collected(void **state) {
    (void)state;
    struct program programs[] = {after_burst(MEGABYTES(31)), after_burst(MEGABYTES(100))};
    programs[1].tuning.latency_mode = LATENCY_LOW;
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        assert_int_equal(ticks_until(TIMER_TRIM_ALL, &programs[i], 0), 3 * TICKS_PER_S);
        assert_int_equal(ticks_until(TIMER_COLLECT_IDLE, &programs[i], 0), NEVER);
    }
}

static void many_small_heaps_are_worth_collecting(void **state) {
    (void)state;
    struct program program = after_burst(MEGABYTES(4));
    program.tuning.neighbour_count = 7;
    assert_int_equal(ticks_until(TIMER_COLLECT_IDLE, &program, 0), 3 * TICKS_PER_S);
}

static void retain_vm_yields_only_to_high_load(void **state) {
    (void)state;
    struct program program = after_burst(MEGABYTES(100));
    program.tuning.retain_vm = true;
    program.sample.memory_load_percent = 89;
    for (int i = 0; i < TICKS_PER_HOUR; i++)
        assert_int_equal(tick(&program, 0), TIMER_NONE);
    program.sample.memory_load_percent = 90;
    assert_int_equal(tick(&program, 0), TIMER_COLLECT_FOR_LOAD);
    assert_int_equal(tick(&program, 0), TIMER_TRIM_ALL);
}

static void collections_for_load_wait_for_new_garbage_and_a_rest(void **state) {
    (void)state;
    struct program program = after_burst(MEGABYTES(160));
    program.sample.memory_load_percent = 95;
    assert_int_equal(tick(&program, 0), TIMER_COLLECT_FOR_LOAD);
    assert_int_equal(ticks_until(TIMER_COLLECT_FOR_LOAD, &program, MEGABYTES(2)), 14);
    program.sample.old_duration_ns = 1e9;
    assert_int_equal(ticks_until(TIMER_COLLECT_FOR_LOAD, &program, MEGABYTES(100)), 6 * TICKS_PER_S);
}

static void a_count_that_goes_back_is_no_allocation(void **state) {
    (void)state;
    struct program program = after_burst(MEGABYTES(100));
    ticks_until(TIMER_COLLECT_IDLE, &program, 0);
    program.sample.allocated_bytes -= KILOBYTES(128);
    assert_int_equal(ticks_until(TIMER_COLLECT_IDLE, &program, 0), 120 * TICKS_PER_S);
}

/* The highest figure over ten seconds of collections, of which every so many leaves more free. */
static unsigned judged_percent(unsigned held_percent, unsigned fruitful_one_in, double fruitful_share) {
    enum { APART_NS = 10 * NS_PER_MS };
    struct overhead_window window = {0};
    size_t highest = 0;
    for (uint64_t i = 1; i <= 1000; i++)
        highest = larger(highest, overhead_percent(&window, i % fruitful_one_in ? 0.01 : fruitful_share,
                                                   i * APART_NS, i * APART_NS / 100 * held_percent));
    return (unsigned)highest;
}

static void only_a_long_run_of_fruitless_collections_counts_as_overhead(void **state) {
    (void)state;
    assert_int_equal(judged_percent(96, 5000, 0), 96);
    assert_int_equal(judged_percent(20, 5000, 0), 20);
    assert_int_equal(judged_percent(96, 50, 0.5), 0);
    assert_int_equal(judged_percent(96, 3, 0.13), 96);
    assert_int_equal(judged_percent(96, 1, 0.13), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_busy_program_loses_only_stale_memory),
        cmocka_unit_test(three_quiet_seconds_in_a_row_bring_a_collection),
        cmocka_unit_test(a_burst_is_collected_once_even_if_a_trickle_follows),
        cmocka_unit_test(an_idle_heap_is_collected_again_rarely),
        cmocka_unit_test(small_heaps_and_low_latency_are_trimmed_but_not_collected),
        cmocka_unit_test(many_small_heaps_are_worth_collecting),
        cmocka_unit_test(retain_vm_yields_only_to_high_load),
        cmocka_unit_test(collections_for_load_wait_for_new_garbage_and_a_rest),
        cmocka_unit_test(a_count_that_goes_back_is_no_allocation),
        cmocka_unit_test(only_a_long_run_of_fruitless_collections_counts_as_overhead),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
