/* Marking floods what lies together, and counts each object once however the floods meet. */
#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "os/sim/simulation.h"
#include "tests/support/random.h"
#include "tests/support/sim/stepping.h"
#include "tests/support/watch.h"

#define UNHURRIED "Gen0Size=64MB Gen1Size=64MB Gen2Size=1GB PauseGoal=10s"

enum { LIST, INDEX, OTHER };
enum { LENGTH = 50000 };

static uint64_t work_done(enum work_kind kind) {
    return simulation_figures()->work_counts[false][kind] + simulation_figures()->work_counts[true][kind];
}

static struct fixture *start_with_list(void **state, const char *settings, const harrow_format *format) {
    struct fixture *f = fixture_start_with_format(state, settings, format);
    marker_take_over(f);
    build_list(f, &f->roots[LIST], LENGTH);
    return f;
}

static void run_cycle(struct fixture *f) {
    marker_start(f);
    marker_run_to(f, CYCLE_IDLE);
}

/* Gives each node a reference to a random one, and leaves an index of every `factor`th. */
static void index_and_cross_link(struct fixture *f, size_t factor) {
    struct random random = {1};
    struct node **index = harrow_elements(f->roots[INDEX] = new_references(f, LENGTH));
    size_t count = 0;
    for (struct node *node = f->roots[LIST]; node; node = node->left)
        harrow_store(f->thread, &index[count++], node);
    for (size_t i = 0; i < LENGTH; i++)
        harrow_store(f->thread, &index[i]->right, index[random_below(&random, LENGTH)]);
    for (size_t i = 0; i < LENGTH; i++)
        if (i % factor)
            index[i] = NULL;
}

static void neighbours_share_an_atomic(void **state) {
    static const harrow_format formats[] = {
        {.size = sizeof(harrow_format)},
        {.size = sizeof(harrow_format), .flags = HARROW_FORMAT_NO_HEADER},
        {.size = sizeof(harrow_format), .values = {~UINT64_C(7), .tag_bits = 3, .reference_tags = 1 << 3}}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        struct fixture *f = start_with_list(state, UNHURRIED, &formats[i]);
        make_old(f);
        uint64_t before = work_done(WORK_ATOMIC);
        run_cycle(f);
        assert_in_range(work_done(WORK_ATOMIC) - before, 1, LENGTH / 4);
        assert_true(list_is_intact(f->roots[LIST], LENGTH));
    }
}

/* If far targets were marked while they wait, each flood would stop after a few objects. */
static void far_references_do_not_cut_floods_up(void **state) {
    struct fixture *f = start_with_list(state, UNHURRIED, NULL);
    make_old(f);
    index_and_cross_link(f, LENGTH);
    make_old(f);
    uint64_t before = work_done(WORK_ATOMIC);
    run_cycle(f);
    assert_in_range(work_done(WORK_ATOMIC) - before, 1, LENGTH / 4);
}

static void floods_that_meet_count_each_object_once(void **state) {
    struct fixture *f = start_with_list(state, "Verify=true " UNHURRIED, NULL);
    index_and_cross_link(f, 500);
    make_old(f);
    uint64_t bytes = fixture_object_bytes(f), before = work_done(WORK_MARKED_OBJECT);
    for (int round = 0; round < 4; round++) {
        collect(f, 2, HARROW_COLLECT_FORCED);
        assert_int_equal(fixture_object_bytes(f), bytes);
    }
    assert_true(work_done(WORK_MARKED_OBJECT) - before > 4 * (LENGTH + 1)); /* they did meet */
}

static void far_targets_that_fit_no_stack_are_traced(void **state) {
    struct fixture *f = start_with_list(state, "Verify=true " UNHURRIED, NULL);
    for (struct node *node = f->roots[LIST]; node; node = node->left)
        harrow_store(f->thread, &node->right, harrow_new_pinned(f->thread, f->node_type));
    make_old(f);
    uint64_t bytes = fixture_object_bytes(f);
    fixture_shrink_work_stacks(f);
    collect(f, 2, HARROW_COLLECT_FORCED);
    run_cycle(f);
    assert_true(collector_of(f->heap)->trace.overflow_count > 0);
    assert_true(collector_of(f->heap)->cycle.marking.overflow_count > 0);
    assert_int_equal(fixture_object_bytes(f), bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_WORKSTATION(neighbours_share_an_atomic),
        ON_WORKSTATION(far_references_do_not_cut_floods_up),
        ON_SERVER(floods_that_meet_count_each_object_once),
        ON_BOTH_BACKENDS(far_targets_that_fit_no_stack_are_traced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
