/* The thread that all heaps share. */
#include "os/timer.h"
#include "os/wait.h"
#include "tests/support/testing.h"

enum { PERIOD_NS = 10 * NS_PER_MS };

struct counter {
    struct timer_client client;
    uint64_t visit_ns, deaf_ns;
    unsigned begun_count, ended_count, rung_count; /* atomic */
};

static uint64_t count_visit(void *argument, bool was_rung) {
    struct counter *counter = argument;
    add_ordered(&counter->begun_count, 1);
    add_ordered(&counter->rung_count, was_rung);
    if (counter->visit_ns)
        sleep_ns(counter->visit_ns);
    timer_ignore_rings(&counter->client, counter->deaf_ns);
    add_ordered(&counter->ended_count, 1);
    return now_ns() + PERIOD_NS;
}

static void join(struct counter *counter) {
    counter->client = (struct timer_client){count_visit, counter, .starter = starter_acquire()};
    timer_join(&counter->client, now_ns() + PERIOD_NS);
}

static void leave(struct counter *counter) {
    timer_leave(&counter->client);
    starter_release(counter->client.starter);
}

static void it_runs_from_the_first_need_until_the_last_client_leaves(void **state) {
    (void)state;
    for (int round = 0; round < 2; round++) {
        struct counter first = {0}, second = {0};
        join(&first), join(&second);
        assert_ptr_equal(first.client.starter, second.client.starter);
        sleep_ns(5 * (uint64_t)PERIOD_NS);
        assert_int_equal(load_ordered(&second.begun_count), 0);
        timer_start(&first.client);
        leave(&first);
        sleep_ns(10 * (uint64_t)PERIOD_NS);
        assert_in_range(load_ordered(&second.begun_count), 8, 11);
        assert_in_range(first.begun_count, 0, 1);
        leave(&second);
        assert_int_equal(timer_client_count(), 0);
    }
}

static void leaving_waits_for_a_visit_under_way(void **state) {
    (void)state;
    struct counter upcoming = {0}, slow = {.visit_ns = NS_PER_S}, other = {0};
    join(&other), join(&upcoming), join(&slow);
    timer_start(&slow.client);
    while (!load_ordered(&slow.begun_count))
        sleep_ns(NS_PER_MS);
    leave(&upcoming);
    assert_int_equal(load_ordered(&slow.ended_count), 0);
    leave(&slow);
    assert_int_equal(slow.ended_count, 1);
    sleep_ns(5 * (uint64_t)PERIOD_NS);
    assert_int_equal(slow.begun_count + upcoming.begun_count, 1);
    assert_true(load_ordered(&other.begun_count) > 0);
    leave(&other);
}

static void rings_are_answered_as_often_as_the_client_wants(void **state) {
    enum { RINGS = 100 };
    (void)state;
    struct counter eager = {0}, deaf = {.deaf_ns = PERIOD_NS};
    join(&eager), join(&deaf);
    for (int i = 0; i < RINGS; i++) {
        timer_ring(&eager.client), timer_ring(&deaf.client);
        sleep_ns(NS_PER_MS);
    }
    assert_in_range(load_ordered(&eager.rung_count), RINGS / 2, RINGS);
    assert_in_range(load_ordered(&deaf.rung_count), RINGS / 20, RINGS / 5);
    leave(&eager), leave(&deaf);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_runs_from_the_first_need_until_the_last_client_leaves),
        cmocka_unit_test(leaving_waits_for_a_visit_under_way),
        cmocka_unit_test(rings_are_answered_as_often_as_the_client_wants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
