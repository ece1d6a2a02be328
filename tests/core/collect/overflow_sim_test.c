/* What does not fit on a work stack is still traced. */
#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "tests/support/sim/stepping.h"

/* Each fan is many times a shrunk stack, and rescanning one finds the next, which overflows again. */
enum { FAN_COUNT = 4, SMALL_FAN = 4000, LARGE_FAN = 20000, TAIL_LENGTH = 2 };

/* An array of short lists, whose element 0 is the next such array. */
static void build_fans(struct fixture *f, size_t width) {
    for (int fan = 0; fan < FAN_COUNT; fan++) {
        void *array = new_references(f, width);
        harrow_store(f->thread, harrow_elements(array), f->roots[0]);
        f->roots[0] = array;
        for (size_t i = 1; i < width; i++) {
            build_list(f, &f->roots[1], TAIL_LENGTH);
            harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + i, f->roots[1]);
        }
    }
}

static size_t count_intact_tails(void *array) {
    size_t count = 0;
    for (void **elements; array; array = elements[0]) {
        elements = harrow_elements(array);
        for (size_t i = 1; i < harrow_length(array); i++)
            count += list_is_intact(elements[i], TAIL_LENGTH);
    }
    return count;
}

static size_t overflow_count(struct fixture *f) {
    return collector_of(f->heap)->trace.overflow_count + collector_of(f->heap)->cycle.marking.overflow_count;
}

static void check_collections(void **state, int generation, size_t width) {
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=64MB Gen1Size=64MB Gen2Size=64MB");
    fixture_shrink_work_stacks(f);
    build_fans(f, width);
    for (int round = 0; round < 2; round++) {
        collect(f, generation, round ? HARROW_COLLECT_FORCED : HARROW_COLLECT_COMPACTING);
        assert_int_equal(count_intact_tails(f->roots[0]), FAN_COUNT * (width - 1));
    }
    assert_true(overflow_count(f) > 0);
}

static void in_young_collections(void **state) {
    check_collections(state, 1, SMALL_FAN);
}

static void while_scanning_cards(void **state) {
    check_collections(state, 1, LARGE_FAN);
}

static void in_full_collections(void **state) {
    check_collections(state, 2, SMALL_FAN);
    check_collections(state, 2, LARGE_FAN);
}

static void in_the_background(void **state) {
    for (size_t width = SMALL_FAN; width <= LARGE_FAN; width += LARGE_FAN - SMALL_FAN) {
        struct fixture *f = fixture_start(state, "Verify=true");
        marker_take_over(f);
        build_fans(f, width);
        collect(f, 2, HARROW_COLLECT_FORCED);
        collect(f, 2, HARROW_COLLECT_FORCED);
        fixture_shrink_work_stacks(f);
        marker_start(f);
        marker_run_to(f, CYCLE_IDLE);
        assert_true(collector_of(f->heap)->cycle.marking.overflow_count > 0);
        assert_int_equal(count_intact_tails(f->roots[0]), FAN_COUNT * (width - 1));
    }
}

static void while_gathering_roots(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=64MB");
    void *lists[SMALL_FAN] = {0};
    fixture_shrink_work_stacks(f);
    assert_true(harrow_add_roots(f->thread, lists, SMALL_FAN));
    for (int generation = 0; generation <= 2; generation++) {
        for (size_t i = 0; i < SMALL_FAN; i++)
            build_list(f, &lists[i], TAIL_LENGTH);
        collect(f, generation, HARROW_COLLECT_COMPACTING);
        for (size_t i = 0; i < SMALL_FAN; i++)
            assert_true(list_is_intact(lists[i], TAIL_LENGTH));
    }
    assert_true(overflow_count(f) > 0);
    harrow_remove_roots(f->thread, lists);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(in_young_collections),  ON_BOTH_BACKENDS(while_scanning_cards),
        ON_BOTH_BACKENDS(in_full_collections),   ON_WORKSTATION(in_the_background),
        ON_BOTH_BACKENDS(while_gathering_roots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
