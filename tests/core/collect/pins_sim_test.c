/* A pinned object keeps its place, but the room around it is used again. Each test counts bytes. */
#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "instance/timer_thread.h"
#include "tests/support/sim/stepping.h"
#include "tests/support/watch.h"

enum { MOST_PINS = 4000 };

static struct {
    harrow_handle *handle;
    void *array;
} pins[MOST_PINS];

static void pin(struct fixture *f, size_t index, void *array) {
    *(size_t *)harrow_elements(array) = index;
    pins[index].handle = new_handle(f, HARROW_HANDLE_PINNED, pins[index].array = array);
}

static void assert_pins_are_intact(size_t count) {
    for (size_t i = 0; i < count; i++) {
        assert_ptr_equal(harrow_handle_get(pins[i].handle), pins[i].array);
        assert_int_equal(*(size_t *)harrow_elements(pins[i].array), i);
    }
}

static void pin_amid_garbage(struct fixture *f, size_t count, size_t pin_bytes, size_t garbage_bytes_each) {
    for (size_t i = 0; i < count; i++) {
        pin(f, i, new_bytes(f, pin_bytes));
        for (size_t bytes = 0; bytes < KILOBYTES(80); bytes += garbage_bytes_each)
            new_bytes(f, garbage_bytes_each);
    }
    assert_pins_are_intact(count);
}

/* They are spread over 320 MB of garbage. */
static void long_pins_settle_among_each_other(void **state) {
    static const struct { size_t pin_bytes, garbage_bytes; } cases[] = {{64, 1000}, {64, 20000}, {2000, 300}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fixture *f = fixture_start(state, "Gen0Size=1MB HeapCount=2");
        pin_amid_garbage(f, MOST_PINS, cases[i].pin_bytes, cases[i].garbage_bytes);
        assert_in_range(fixture_stats(f).peak_committed_bytes, 0,
                        MOST_PINS * (2 * cases[i].pin_bytes + KILOBYTES(1)) + MEGABYTES(12));
    }
}

static void long_pins_leave_room_under_a_limit(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=32MB");
    pin_amid_garbage(f, MOST_PINS, 64, 1000);
    new_bytes(f, MEGABYTES(12));
    assert_in_range(fixture_stats(f).collections[2], 0, 4);
}

/* ---- Objects that are pinned once they are old ---- */

enum { BUFFERS = 3000, BUFFER_BYTES = 5000, KEPT_ONE_IN = 60, PINS_PER_ROUND = BUFFERS / KEPT_ONE_IN };

static void make_buffers(struct fixture *f) {
    f->roots[0] = new_references(f, BUFFERS);
    for (size_t i = 0; i < BUFFERS; i++) {
        void *buffer = new_bytes(f, BUFFER_BYTES);
        harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + i, buffer);
    }
}

/* Leaves one or two pins in each of about 30 regions of gen2, and nothing else. */
static void leave_pins_in_gen2(struct fixture *f, size_t round) {
    make_buffers(f);
    make_old(f);
    for (size_t i = 0; i < PINS_PER_ROUND; i++)
        pin(f, round * PINS_PER_ROUND + i, ((void **)harrow_elements(f->roots[0]))[i * KEPT_ONE_IN]);
    f->roots[0] = NULL;
}

static void collect_blocking(struct fixture *f) {
    collect(f, 2, HARROW_COLLECT_FORCED);
}

static void collect_in_a_cycle(struct fixture *f) {
    marker_take_over(f);
    marker_run_to(f, CYCLE_IDLE); /* a spent budget may have begun one */
    marker_start(f);
    marker_run_to(f, CYCLE_IDLE);
}

static void (*const collections_of_gen2[])(struct fixture *) = {collect_blocking, collect_in_a_cycle};

/* Verify finds any slot or handle that the demotion has left without its card or set. */
static void old_regions_with_few_pins_are_allocated_from_again(void **state) {
    for (size_t way = 0; way < COUNT_OF(collections_of_gen2); way++) {
        struct fixture *f = fixture_start(state, "Verify=true Gen0Size=32MB Gen2Size=1GB");
        timer_thread_stop(&f->heap->instance);
        leave_pins_in_gen2(f, 0);
        void **referrers = harrow_elements(f->roots[1] = new_references(f, 20000));
        for (size_t i = 0; i < PINS_PER_ROUND; i++)
            harrow_store(f->thread, &referrers[100 * i], pins[i].array);
        harrow_handle *weak = watch(f, pins[1].array);
        collections_of_gen2[way](f);
        assert_int_equal(harrow_generation_of(f->thread, pins[1].array), 0);

        size_t among_pins = 0;
        for (size_t i = 0; i < BUFFERS / 2; i++) {
            const struct region *region =
                region_at(space_of(f->heap), address_of(new_bytes(f, BUFFER_BYTES)));
            among_pins += region->last_pinned_bytes != 0;
        }
        assert_int_equal(among_pins, BUFFERS / 2);
        assert_pins_are_intact(PINS_PER_ROUND);

        for (size_t i = 0; i < PINS_PER_ROUND; i++)
            harrow_handle_free(pins[i].handle);
        collect(f, 0, HARROW_COLLECT_COMPACTING);
        assert_ptr_not_equal(referrers[100], pins[1].array);
        assert_ptr_equal(harrow_handle_get(weak), referrers[100]);
        for (size_t i = 0; i < PINS_PER_ROUND; i++)
            assert_int_equal(*(size_t *)harrow_elements(referrers[100 * i]), i);
    }
}

/* Each round would otherwise hold 15 MB for good. */
static void expect_old_pins_to_level_off(void **state, const char *settings) {
    enum { ROUNDS = 16 };
    for (size_t way = 0; way < COUNT_OF(collections_of_gen2); way++) {
        struct fixture *f = fixture_start(state, settings);
        timer_thread_stop(&f->heap->instance);
        marker_take_over(f);
        for (size_t round = 0; round < ROUNDS; round++) {
            leave_pins_in_gen2(f, round);
            collections_of_gen2[way](f);
        }
        assert_in_range(fixture_stats(f).peak_committed_bytes, 0, MEGABYTES(110));
        assert_pins_are_intact((size_t)ROUNDS * PINS_PER_ROUND);
    }
}

static void a_heap_whose_old_objects_get_pinned_levels_off(void **state) {
    expect_old_pins_to_level_off(state, "Gen0Size=2MB Gen1Size=2MB Gen2Size=20MB HeapCount=2");
}

/* The level is a multiple of the budgets, and those count for each heap. */
static void it_levels_off_under_a_pause_goal_that_its_sizes_cannot_meet(void **state) {
    expect_old_pins_to_level_off(state, "Gen0Size=2MB Gen1Size=2MB Gen2Size=8MB HeapCount=2 PauseGoal=100us");
}

/* As a conservative stack pins them. */
static void a_few_pins_keep_their_generation(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    f->roots[0] = new_bytes(f, 8);
    make_old(f);
    pin(f, 0, f->roots[0]);
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    collect_in_a_cycle(f);
    assert_int_equal(harrow_generation_of(f->thread, f->roots[0]), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(long_pins_settle_among_each_other),
        ON_BOTH_BACKENDS(long_pins_leave_room_under_a_limit),
        ON_BOTH_BACKENDS(old_regions_with_few_pins_are_allocated_from_again),
        ON_BOTH_BACKENDS(a_heap_whose_old_objects_get_pinned_levels_off),
        ON_BOTH_BACKENDS(it_levels_off_under_a_pause_goal_that_its_sizes_cannot_meet),
        ON_BOTH_BACKENDS(a_few_pins_keep_their_generation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
