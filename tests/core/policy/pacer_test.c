/* The pacer, driven by a simulated program and marker in steps of a millisecond. */
#include "core/policy/pacer.h"
#include "tests/support/testing.h"

#include <math.h>

enum { SIMULATED_MS = 60000, MARK_MS = 200 };
static const size_t budget_bytes = MEGABYTES(400);

/* The bytes that the program would add to gen2 in millisecond `ms`, if it were never held. */
typedef double load(unsigned ms);

struct history {
    unsigned cycles;
    double peak_bytes; /* that entered gen2 between the ends of two cycles */
    double held_ms;
};

/* Counts from `from_ms` on, so that the pacer can learn first. */
static struct history simulate(load *demand, unsigned from_ms) {
    struct history history = {0};
    size_t head_start_bytes = 0, headroom_bytes = 0;
    double entered_bytes = 0, at_start_bytes = 0, marked_ms = 0;
    for (unsigned ms = 0; ms < SIMULATED_MS; ms++) {
        if (ms == from_ms)
            history = (struct history){0};
        if (!headroom_bytes && entered_bytes >= (double)pacer_trigger_bytes(budget_bytes, head_start_bytes)) {
            headroom_bytes = pacer_headroom_bytes(budget_bytes, (size_t)entered_bytes);
            at_start_bytes = entered_bytes, marked_ms = 0;
        }
        struct race race = {headroom_bytes, (size_t)(entered_bytes - at_start_bytes), MARK_MS * 1e6,
                            marked_ms / MARK_MS};
        uint64_t assist_ns = headroom_bytes ? pacer_assist_ns(&race, (size_t)demand(ms)) : 0;
        double running_share = 1 / (1 + (double)assist_ns / 1e6);
        history.held_ms += 1 - running_share;
        entered_bytes += demand(ms) * running_share;
        history.peak_bytes = fmax(history.peak_bytes, entered_bytes);
        marked_ms += 1 + (1 - running_share); /* the marker, and the assist */
        if (headroom_bytes && marked_ms >= MARK_MS) {
            head_start_bytes =
                pacer_head_start_bytes(head_start_bytes, (size_t)(entered_bytes - at_start_bytes));
            headroom_bytes = 0, entered_bytes = 0;
            history.cycles++;
        }
    }
    return history;
}

static double steady(unsigned ms) {
    (void)ms;
    return 500e3;
}

static double stepped(unsigned ms) {
    return ms < SIMULATED_MS / 2 ? 100e3 : 1000e3;
}

static double bursty(unsigned ms) {
    return ms % 1000 < 100 ? 4000e3 : 20e3;
}

static double overwhelming(unsigned ms) {
    (void)ms;
    return 20000e3;
}

static void a_steady_load_is_never_held_and_stays_in_budget(void **state) {
    (void)state;
    struct history history = simulate(steady, 5000);
    assert_true(history.held_ms == 0);
    assert_true(history.peak_bytes <= (double)budget_bytes);
    assert_in_range(history.cycles, 65, 80); /* 66 would use the whole budget each time */
}

static void a_step_up_overruns_once_and_is_then_provided_for(void **state) {
    (void)state;
    assert_true(simulate(stepped, 5000).peak_bytes <= 1.5 * (double)budget_bytes);
    struct history later = simulate(stepped, SIMULATED_MS / 2 + 2000);
    assert_true(later.held_ms == 0 && later.peak_bytes <= (double)budget_bytes);
}

static void bursts_are_slowed_a_little_and_overrun_by_at_most_a_half(void **state) {
    (void)state;
    struct history history = simulate(bursty, 5000);
    assert_true(history.peak_bytes <= 1.5 * (double)budget_bytes);
    assert_true(history.held_ms > 0 && history.held_ms < 0.05 * SIMULATED_MS);
}

static void a_program_that_outruns_the_marker_is_held_to_its_pace(void **state) {
    (void)state;
    struct history history = simulate(overwhelming, 5000);
    assert_true(history.held_ms > 0.5 * SIMULATED_MS);
    assert_true(history.peak_bytes <= 1.5 * (double)budget_bytes);
}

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
        cmocka_unit_test(a_steady_load_is_never_held_and_stays_in_budget),
        cmocka_unit_test(a_step_up_overruns_once_and_is_then_provided_for),
        cmocka_unit_test(bursts_are_slowed_a_little_and_overrun_by_at_most_a_half),
        cmocka_unit_test(a_program_that_outruns_the_marker_is_held_to_its_pace),
        cmocka_unit_test(an_assist_grows_with_the_bytes_and_with_the_lead),
        cmocka_unit_test(only_the_default_goal_yields_to_a_huge_allocation),
        cmocka_unit_test(a_compaction_step_shrinks_with_the_goal_but_always_gets_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
