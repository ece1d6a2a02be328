/* The pacer, driven by a simulated program and marker in steps of a millisecond. */
#include "core/policy/pacer.h"
#include "tests/support/testing.h"

#include <math.h>

enum { SIMULATED_MS = 60000, MARK_MS = 200, PROMOTED_BYTES_PER_SPAN = 32 << 10 };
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
    double entered_bytes = 0, at_start_bytes = 0;
    for (unsigned ms = 0, marked_ms = 0; ms < SIMULATED_MS; ms++) {
        if (ms == from_ms)
            history = (struct history){0};
        if (!headroom_bytes && entered_bytes >= (double)pacer_trigger_bytes(budget_bytes, head_start_bytes)) {
            headroom_bytes = pacer_headroom_bytes(budget_bytes, (size_t)entered_bytes);
            at_start_bytes = entered_bytes, marked_ms = 0;
        }
        uint64_t delay_ns = headroom_bytes ? pacer_delay_ns((size_t)(entered_bytes - at_start_bytes),
                                                            headroom_bytes, (double)marked_ms / MARK_MS)
                                           : 0;
        assert_true(delay_ns <= MAX_THROTTLE_NS);
        double running_share = 1 / (1 + demand(ms) / PROMOTED_BYTES_PER_SPAN * (double)delay_ns / 1e6);
        history.held_ms += 1 - running_share;
        entered_bytes += demand(ms) * running_share;
        history.peak_bytes = fmax(history.peak_bytes, entered_bytes);
        if (headroom_bytes && ++marked_ms == MARK_MS) {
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

static void a_compaction_step_shrinks_with_the_goal_but_always_gets_on(void **state) {
    (void)state;
    struct budgets budgets = {.copy_ns_per_byte = 1, .step_ns_per_byte = 1};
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
        cmocka_unit_test(a_compaction_step_shrinks_with_the_goal_but_always_gets_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
