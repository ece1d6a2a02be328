/* One opening of a gate at which dozens of threads sleep. */
#include "os/gate.h"

#include "os/sim/simulation.h"
#include "os/threads.h"
#include "tests/support/testing.h"

enum { SLEEPERS = 49, SEEDS = 4, SETTLING_NS = NS_PER_S };

enum closer { NOBODY, OPENER, FIRST_WOKEN, NEWCOMER };

struct crowd {
    struct gate gate;
    enum closer closer;   /* atomic */
    unsigned woken_count; /* atomic */
};

/* Whoever finds the gate closed again goes back to sleep there. */
static void *sleep_at_gate(void *argument) {
    struct crowd *crowd = argument;
    gate_await_opening(&crowd->gate);
    if (add_ordered(&crowd->woken_count, 1) == 0 && load_relaxed(&crowd->closer) == FIRST_WOKEN)
        gate_close(&crowd->gate);
    gate_pass(&crowd->gate);
    return NULL;
}

/* A sleeper helps to wake the rest before it goes on, so only a thread that has not slept is sure to close
 * the gate while they are being woken. */
static void *pass_and_close(void *gate) {
    gate_pass(gate);
    gate_close(gate);
    return NULL;
}

/* Returns the processor time that the opening took from the opener. */
static uint64_t expect_all_woken(unsigned processors, uint64_t seed, enum switch_style switches,
                                 enum closer closer) {
    struct simulation_spec spec = simulation_usual_spec(processors, seed);
    simulation_use_nominal_costs(&spec);
    spec.switches = switches;
    simulation_start(&spec);
    struct crowd crowd = {.closer = closer};
    thread_id threads[SLEEPERS + 1];
    assert_true(gate_close(&crowd.gate));
    for (unsigned i = 0; i < SLEEPERS; i++)
        assert_int_equal(thread_start(&threads[i], sleep_at_gate, &crowd), 0);
    sleep_ns(SETTLING_NS);
    unsigned early_count = load_ordered(&crowd.woken_count);
    if (closer == NEWCOMER)
        assert_int_equal(thread_start(&threads[SLEEPERS], pass_and_close, &crowd.gate), 0);

    uint64_t before_ns = thread_cpu_ns();
    gate_open(&crowd.gate);
    uint64_t opening_ns = thread_cpu_ns() - before_ns;
    if (closer == OPENER)
        gate_close(&crowd.gate);
    sleep_ns(SETTLING_NS);
    unsigned woken_count = load_ordered(&crowd.woken_count);
    bool was_open = gate_is_open(&crowd.gate);

    /* The threads end before anything is asserted, or a failure would leave them to the next test. */
    store_relaxed(&crowd.closer, NOBODY);
    gate_open(&crowd.gate);
    futex_wake_all(&crowd.gate.state);
    for (unsigned i = 0; i < SLEEPERS + (closer == NEWCOMER); i++)
        thread_join(threads[i]);
    assert_int_equal(early_count, 0);
    assert_int_equal(woken_count, SLEEPERS);
    assert_int_equal(was_open, closer == NOBODY);
    return opening_ns;
}

static void expect_all_woken_on_any_machine(enum closer closer) {
    for (unsigned processors = 1; processors <= 64; processors *= 8)
        for (enum switch_style switches = 0; switches < SWITCH_STYLE_COUNT; switches++)
            for (uint64_t seed = 1; seed <= SEEDS; seed++)
                expect_all_woken(processors, seed, switches, closer);
}

static void one_opening_wakes_every_sleeper(void **state) {
    (void)state;
    expect_all_woken_on_any_machine(NOBODY);
}

static void all_are_woken_though_the_opener_closes_it_at_once(void **state) {
    (void)state;
    expect_all_woken_on_any_machine(OPENER);
}

static void all_are_woken_though_the_first_to_wake_closes_it(void **state) {
    (void)state;
    expect_all_woken_on_any_machine(FIRST_WOKEN);
}

static void all_are_woken_though_it_closes_midway(void **state) {
    (void)state;
    expect_all_woken_on_any_machine(NEWCOMER);
}

static void those_who_are_woken_help_to_wake_the_rest(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        uint64_t opening_ns = expect_all_woken(64, seed, SWITCH_STEADY, NOBODY);
        uint64_t wake_ns = (uint64_t)simulation_spec()->costs_ns[WORK_WAKE];
        assert_in_range(opening_ns / wake_ns, 1, SLEEPERS * 3 / 4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_opening_wakes_every_sleeper),
        cmocka_unit_test(all_are_woken_though_the_opener_closes_it_at_once),
        cmocka_unit_test(all_are_woken_though_the_first_to_wake_closes_it),
        cmocka_unit_test(all_are_woken_though_it_closes_midway),
        cmocka_unit_test(those_who_are_woken_help_to_wake_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
