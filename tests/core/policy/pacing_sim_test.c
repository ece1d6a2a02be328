/* The pacer in the real collector: a program adds buffers to gen2 at some rate, while a marker traces a list.
 */
#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "tests/support/watch.h"

enum { BUDGET_MEGABYTES = 32, BUFFER_BYTES = 100 << 10, LIST_LENGTH = 300000 };

/* Rates are in budgets for each marking, so that they mean the same whatever the machine's speed. */
typedef double load(double markings);

struct history {
    unsigned cycles;
    double peak_budgets; /* that entered gen2 between the ends of two markings */
    double held_share, added_budgets;
};

static struct program {
    struct observer observer;
    struct fixture *f;
    uint64_t marking_ns, started_ns;
    size_t added_bytes; /* since the last marking ended */
    struct history history;
} program;

static void take_note(void *self, const struct event *event) {
    (void)self;
    if (event->kind == EVENT_PAUSE_ENDED && space_cycle_state(space_of(program.f->heap)) == CYCLE_SWEEPING) {
        program.history.cycles++;
        program.added_bytes = 0;
    }
}

static void add_observer(void *collector) {
    collector_add_observer(collector, &program.observer);
}

static void rest_until(uint64_t until_ns) {
    harrow_blocking_begin(program.f->thread);
    for (uint64_t now; (now = now_ns()) < until_ns;)
        sleep_ns(until_ns - now);
    harrow_blocking_end(program.f->thread);
}

static void start(void **state) {
    struct fixture *f = fixture_start(state, "Gen2Size=32MB LatencyMode=SustainedLowLatency");
    program = (struct program){.observer.notify = take_note, .f = f};
    build_list(f, &f->roots[0], LIST_LENGTH);
    collect(f, 2, HARROW_COLLECT_FORCED);
    make_old(f);
    instance_exclusively(&f->heap->instance, add_observer, collector_of(f->heap));
    uint64_t started_ns = now_ns();
    collect(f, 2, HARROW_COLLECT_NON_BLOCKING);
    while (space_cycle_state(space_of(f->heap)) != CYCLE_IDLE)
        rest_until(now_ns() + 1);
    program.started_ns = now_ns();
    program.marking_ns = program.started_ns - started_ns;
}

/* For the time of so many markings. A program that is held does not catch up afterwards. */
static struct history run(load *rate, unsigned markings) {
    struct history *history = &program.history;
    *history = (struct history){0};
    const double buffer_budgets = (double)BUFFER_BYTES / MEGABYTES(BUDGET_MEGABYTES);
    uint64_t held_ns = fixture_stats(program.f).throttle_total_ns,
             duration_ns = markings * program.marking_ns;
    for (uint64_t due_ns = now_ns(), end_ns = due_ns + duration_ns; due_ns < end_ns;) {
        new_bytes(program.f, BUFFER_BYTES);
        program.added_bytes += BUFFER_BYTES;
        history->added_budgets += buffer_budgets;
        double budgets = (double)program.added_bytes / MEGABYTES(BUDGET_MEGABYTES);
        history->peak_budgets = budgets > history->peak_budgets ? budgets : history->peak_budgets;
        double elapsed_markings = (double)(due_ns - program.started_ns) / (double)program.marking_ns;
        due_ns += (uint64_t)(buffer_budgets / rate(elapsed_markings) * (double)program.marking_ns);
        rest_until(due_ns);
        due_ns = larger(due_ns, now_ns() - program.marking_ns / 16);
    }
    history->held_share =
        (double)(fixture_stats(program.f).throttle_total_ns - held_ns) / (double)duration_ns;
    return *history;
}

static double steady(double markings) {
    (void)markings;
    return 0.125;
}

static double faster(double markings) {
    return 2 * steady(markings);
}

static double slow(double markings) {
    return steady(markings) / 4;
}

static double bursty(double markings) {
    return (uint64_t)(2 * markings) % 10 ? 0.01 : 2;
}

static double overwhelming(double markings) {
    (void)markings;
    return 100;
}

static void a_steady_load_is_never_held_and_stays_in_budget(void **state) {
    start(state);
    run(steady, 24);
    struct history history = run(steady, 96);
    assert_true(history.held_share == 0 && history.peak_budgets <= 1);
    assert_in_range(history.cycles, (unsigned)history.added_budgets,
                    (unsigned)(1.25 * history.added_budgets));
}

static void a_step_up_overruns_once_and_is_then_provided_for(void **state) {
    start(state);
    run(slow, 96);
    assert_true(run(faster, 12).peak_budgets <= 1.5);
    struct history later = run(faster, 32);
    assert_true(later.held_share == 0 && later.peak_budgets <= 1 && later.cycles > 4);
}

static void bursts_are_slowed_a_little_and_overrun_by_at_most_a_half(void **state) {
    start(state);
    run(bursty, 24);
    struct history history = run(bursty, 64);
    assert_true(history.peak_budgets <= 1.5);
    assert_true(history.held_share > 0 && history.held_share < 0.05);
}

static void a_program_that_outruns_the_marker_is_held_to_its_pace(void **state) {
    start(state);
    struct history history = run(overwhelming, 96);
    assert_true(history.held_share > 0.15 && history.peak_budgets <= 1.3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_WORKSTATION(a_steady_load_is_never_held_and_stays_in_budget),
        ON_WORKSTATION(a_step_up_overruns_once_and_is_then_provided_for),
        ON_WORKSTATION(bursts_are_slowed_a_little_and_overrun_by_at_most_a_half),
        ON_WORKSTATION(a_program_that_outruns_the_marker_is_held_to_its_pace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
