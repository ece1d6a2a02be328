/* The simulated machine itself: its clocks, its processors, and what it makes of locks. */
#include "os/lock.h"
#include "os/pages.h"
#include "os/sim/simulation.h"
#include "os/wait.h"
#include "tests/support/child.h"
#include "tests/support/testing.h"

enum { MOST_THREADS = 16, WORK_NS = 10 * NS_PER_MS, OVERHEAD_NS = NS_PER_MS };

static void start(unsigned processor_count, enum switch_style switches) {
    struct simulation_spec spec = simulation_usual_spec(processor_count, 1);
    simulation_use_nominal_costs(&spec);
    spec.costs_ns[WORK_EDGE] = 1;
    spec.switches = switches;
    simulation_start(&spec);
}

static void work_for(uint64_t duration_ns) {
    for (uint64_t done_ns = 0; done_ns < duration_ns; done_ns += NS_PER_US)
        count_work(WORK_EDGE, NS_PER_US);
}

/* Returns how long they took together. */
static uint64_t run_threads(unsigned count, thread_body *body, void *argument) {
    thread_id threads[MOST_THREADS];
    uint64_t started_ns = now_ns();
    for (unsigned i = 0; i < count; i++)
        assert_int_equal(thread_start(&threads[i], body, argument), 0);
    for (unsigned i = 0; i < count; i++)
        thread_join(threads[i]);
    return now_ns() - started_ns;
}

static void *work(void *lock) {
    if (lock)
        lock_acquire(lock);
    work_for(WORK_NS);
    if (lock)
        lock_release(lock);
    return NULL;
}

static void threads_share_the_processors_that_there_are(void **state) {
    (void)state;
    for (unsigned processors = 1; processors <= 16; processors *= 2) {
        start(processors, SWITCH_STEADY);
        uint64_t least_ns = (uint64_t)WORK_NS * 8 / (processors < 8 ? processors : 8);
        assert_in_range(run_threads(8, work, NULL), least_ns, least_ns + OVERHEAD_NS);
        assert_in_range(process_cpu_ns(), 8 * WORK_NS, 8 * WORK_NS + OVERHEAD_NS);
    }
}

static void a_held_lock_makes_others_wait(void **state) {
    (void)state;
    start(4, SWITCH_STEADY);
    uint64_t before_ns = lock_waits_ns();
    assert_in_range(run_threads(4, work, &(struct lock){0}), 4 * WORK_NS, 4 * WORK_NS + OVERHEAD_NS);
    assert_in_range(lock_waits_ns() - before_ns, (1 + 2 + 3) * WORK_NS - OVERHEAD_NS,
                    (1 + 2 + 3) * WORK_NS + OVERHEAD_NS);
}

static void *work_on_the_first_processor(void *unused) {
    simulation_bind(0, 1);
    CHECK(thread_processor() == 0);
    return work(unused);
}

static void bound_threads_leave_other_processors_idle(void **state) {
    (void)state;
    start(4, SWITCH_STEADY);
    assert_true(run_threads(3, work_on_the_first_processor, NULL) >= 3 * (uint64_t)WORK_NS);
}

static void *pass_the_time_on(void *latest_ns) {
    for (unsigned i = 0; i < 2000; i++) {
        count_work(WORK_EDGE, (size_t)thread_system_number() * i % 5000);
        uint64_t seen_ns = load_ordered((uint64_t *)latest_ns), now = now_ns();
        CHECK(now >= seen_ns);
        raise_to(latest_ns, now);
    }
    return NULL;
}

static void no_thread_reads_an_earlier_time_than_another_has(void **state) {
    (void)state;
    for (enum switch_style style = 0; style < SWITCH_STYLE_COUNT; style++) {
        start(3, style);
        uint64_t latest_ns = 0;
        run_threads(5, pass_the_time_on, &latest_ns);
        assert_in_range(now_ns() - latest_ns, 0, 20 * NS_PER_MS);
    }
}

static void *add_carelessly(void *count) {
    for (int i = 0; i < 1000; i++) {
        store_relaxed((unsigned *)count, load_relaxed((unsigned *)count) + 1);
        work_for(NS_PER_US);
    }
    return NULL;
}

static void only_switches_come_between_a_load_and_a_store(void **state) {
    (void)state;
    for (enum switch_style style = SWITCH_STEADY; style <= SWITCH_OFTEN; style++) {
        start(2, style);
        unsigned count = 0;
        run_threads(2, add_carelessly, &count);
        assert_int_equal(count == 2000, style == SWITCH_STEADY);
    }
}

static void a_page_faults_once_until_it_is_discarded(void **state) {
    (void)state;
    start(1, SWITCH_STEADY);
    const uint64_t *counts = simulation_figures()->work_counts[false];
    char *pages = pages_reserve(2 * (size_t)HUGE_PAGE_BYTES);
    pages_prefer_huge(pages, HUGE_PAGE_BYTES);
    for (int round = 0; round < 2; round++)
        count_touched_range((uintptr_t)pages, (uintptr_t)pages + HUGE_PAGE_BYTES + KILOBYTES(8));
    assert_true(counts[WORK_HUGE_FAULT] == 1 && counts[WORK_PAGE_FAULT] == 2);
    pages_discard(pages, KILOBYTES(4));
    assert_int_equal(pages_resident_bytes(pages, 2 * (size_t)HUGE_PAGE_BYTES),
                     HUGE_PAGE_BYTES + KILOBYTES(4));
    count_touch(pages);
    assert_true(counts[WORK_HUGE_FAULT] == 1 && counts[WORK_PAGE_FAULT] == 3);
    pages_release(pages, 2 * (size_t)HUGE_PAGE_BYTES);
}

static void wait_for_nobody(void **state) {
    (void)state;
    futex_wait(&(uint32_t){0}, 0, 0);
}

static void nap_for_ever(void **state) {
    (void)state;
    struct simulation_spec spec = simulation_usual_spec(1, 1);
    spec.patience_ns = NS_PER_S;
    simulation_start(&spec);
    for (;;)
        sleep_ns(NS_PER_MS);
}

static void a_hang_is_reported(void **state) {
    start(2, SWITCH_STEADY);
    assert_says(run_in_child(wait_for_nobody, state).errors, "every thread waits for another");
    assert_says(run_in_child(nap_for_ever, state).errors, "nothing is being allocated or collected");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_the_processors_that_there_are),
        cmocka_unit_test(a_held_lock_makes_others_wait),
        cmocka_unit_test(bound_threads_leave_other_processors_idle),
        cmocka_unit_test(no_thread_reads_an_earlier_time_than_another_has),
        cmocka_unit_test(only_switches_come_between_a_load_and_a_store),
        cmocka_unit_test(a_page_faults_once_until_it_is_discarded),
        cmocka_unit_test(a_hang_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
