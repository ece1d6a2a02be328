/* Several collector threads really take part in a server collection. */
#include "tests/support/logged.h"

#include <sched.h>
#include <stdatomic.h>

enum { LIST_COUNT = 4, LIST_LENGTH = 40000 };

struct waiting_root {
    void **slot;
    atomic_uint *arrivals;
};

/* A leader does not wait for slow threads, and on a busy machine may do everything itself. So the first to
 * ask for roots is held here until a second does, which can only be another thread. */
static void report_after_meeting(harrow_root_visitor *visitor, void *data) {
    const struct waiting_root *root = data;
    atomic_fetch_add(root->arrivals, 1);
    while (atomic_load(root->arrivals) < 2)
        sched_yield();
    harrow_visit_roots(visitor, root->slot, 1);
}

/* Returns the event of a collection whose roots at least two threads share. */
static json_object *collect_together(void **state, int generation) {
    FILE *log;
    struct fixture *f = fixture_start_logged(state, "Gen0Size=2MB Gen1Size=1GB Gen2Size=1GB", &log);
    void *lists[LIST_COUNT];
    struct waiting_root roots[LIST_COUNT];
    atomic_uint arrivals = 0;
    /* The team's size follows the survival seen before. */
    for (int round = 0; round < 2; round++) {
        collect(f, 2, HARROW_COLLECT_FORCED);
        for (size_t i = 0; i < LIST_COUNT; i++)
            build_list(f, &f->roots[i], LIST_LENGTH);
    }
    for (size_t i = 0; i < LIST_COUNT; i++) {
        lists[i] = f->roots[i];
        f->roots[i] = NULL;
        roots[i] = (struct waiting_root){&lists[i], &arrivals};
        assert_true(harrow_add_root_callback(f->thread, report_after_meeting, &roots[i]));
    }
    for (json_object *earlier; (earlier = log_next_event(log_caught_up(f, log)));)
        json_object_put(earlier);
    collect(f, generation, HARROW_COLLECT_FORCED);
    for (size_t i = 0; i < LIST_COUNT; i++) {
        assert_true(list_is_intact(lists[i], LIST_LENGTH));
        harrow_remove_root_callback(f->thread, report_after_meeting, &roots[i]);
    }
    json_object *event = log_next_event(log_caught_up(f, log));
    fclose(log);
    return event;
}

static size_t count_workers_with(const json_object *event, const char *key) {
    const json_object *workers = event_field(event, "workers");
    size_t count = 0;
    for (size_t i = 0; i < json_object_array_length(workers); i++)
        count += json_object_get_double(event_field(json_object_array_get_idx(workers, i), key)) > 0;
    return count;
}

static void several_workers_share_a_young_collection(void **state) {
    json_object *event = collect_together(state, 0);
    assert_true(count_workers_with(event, "busy_ms") >= 2);
    json_object_put(event);
}

static void several_workers_mark_in_a_full_collection(void **state) {
    json_object *event = collect_together(state, 2);
    assert_true(count_workers_with(event, "traced_bytes") >= 2);
    json_object_put(event);
}

static void one_thread_may_spend_every_heaps_budget(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=1MB");
    harrow_stats stats = fixture_stats(f);
    assert_int_equal(stats.budget_bytes[0], stats.heaps * MEGABYTES(1));
    make_garbage(f, stats.budget_bytes[0] / 8 * 7);
    assert_int_equal(fixture_stats(f).collections[0], 0);
    make_garbage(f, stats.budget_bytes[0] / 2);
    assert_int_equal(fixture_stats(f).collections[0], 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_SERVER(several_workers_share_a_young_collection),
        ON_SERVER(several_workers_mark_in_a_full_collection),
        ON_FOUR_NODES(several_workers_mark_in_a_full_collection),
        ON_SERVER(one_thread_may_spend_every_heaps_budget),
        ON_FOUR_NODES(one_thread_may_spend_every_heaps_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
