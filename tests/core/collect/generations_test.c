/* Where survivors go, and what becomes of the dead. */
#include "tests/support/logged.h"

#include <string.h>

enum { ARRAY_OVERHEAD_BYTES = 8 + sizeof(harrow_array) };

static int generation_of_root(struct fixture *f, size_t index) {
    return harrow_generation_of(f->thread, f->roots[index]);
}

static void a_survivor_advances_when_its_own_generation_is_collected(void **state) {
    static const struct { int collected, expected; } steps[] = {{0, 1}, {0, 1}, {1, 2}, {1, 2}, {2, 2}};
    struct fixture *f = fixture_start(state, "Verify=true");
    build_list(f, &f->roots[0], 1);
    assert_int_equal(generation_of_root(f, 0), 0);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        collect(f, steps[i].collected, HARROW_COLLECT_FORCED);
        assert_int_equal(generation_of_root(f, 0), steps[i].expected);
        assert_true(list_is_intact(f->roots[0], 1));
    }
}

static void no_collection_advances_a_survivor_by_two(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    for (int collected = 1; collected <= 2; collected++) {
        build_list(f, &f->roots[0], 1);
        for (int expected = 1; expected <= 2; expected++) {
            collect(f, collected, HARROW_COLLECT_FORCED);
            assert_int_equal(generation_of_root(f, 0), expected);
        }
    }
}

/* As a game does. Gen0's budget is never spent, and each frame's objects live for four frames. The bound is
 * each heap's budgets, gen0's once more for the time until they are looked at, and what is alive. */
static void collecting_the_young_in_every_frame_leaves_no_garbage_to_pile_up(void **state) {
    enum { FRAMES = 1000, FRAME_BYTES = 100 << 10 };
    for (int generation = 0; generation <= 1; generation++) {
        struct fixture *f = fixture_start(
            state, "Gen0Size=1MB Gen1Size=1MB Gen2Size=4MB Concurrent=false HighMemoryPercent=100%");
        for (size_t frame = 0; frame < FRAMES; frame++) {
            build_list(f, &f->roots[frame % 4], FRAME_BYTES / NODE_BYTES);
            collect(f, generation, HARROW_COLLECT_FORCED);
            harrow_collection_info last = {.size = sizeof last};
            assert_true(harrow_get_last_collection(f->heap, HARROW_COLLECTION_ANY, &last));
            assert_int_equal(last.generation, generation);
            assert_true(generation == 1 || generation_of_root(f, frame % 4) == 1);
            assert_in_range(fixture_object_bytes(f), 1, fixture_stats(f).heaps * MEGABYTES(8));
        }
        for (size_t i = 0; i < 4; i++)
            assert_true(list_is_intact(f->roots[i], FRAME_BYTES / NODE_BYTES));
    }
}

static void pin_one_word(harrow_root_visitor *visitor, void *word) {
    harrow_visit_conservatively(visitor, word, sizeof(void *));
}

static void a_pinned_object_keeps_its_place_and_generation(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    build_list(f, &f->roots[0], 2);
    struct node *pinned = f->roots[0];
    assert_true(harrow_add_root_callback(f->thread, pin_one_word, (void *)&pinned));
    for (int generation = 0; generation <= 2; generation++) {
        collect(f, generation, HARROW_COLLECT_COMPACTING);
        make_garbage(f, KILOBYTES(64));
        assert_ptr_equal(f->roots[0], pinned);
        assert_int_equal(generation_of_root(f, 0), 0);
        assert_int_equal(harrow_generation_of(f->thread, pinned->left), generation == 0 ? 1 : 2);
    }
    harrow_remove_root_callback(f->thread, pin_one_word, (void *)&pinned);
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_int_equal(generation_of_root(f, 0), 1);
    assert_true(list_is_intact(f->roots[0], 2));
}

static void check_threshold(struct fixture *f, size_t bytes) {
    assert_int_equal(harrow_generation_of(f->thread, new_bytes(f, bytes - ARRAY_OVERHEAD_BYTES - 1)), 0);
    assert_int_equal(fixture_stats(f).large_bytes, 0);
    assert_int_equal(harrow_generation_of(f->thread, new_bytes(f, bytes - ARRAY_OVERHEAD_BYTES)), 2);
    assert_true(fixture_stats(f).large_bytes >= bytes);
}

static void objects_are_born_old_from_exactly_the_threshold(void **state) {
    check_threshold(fixture_start(state, ""), 85000);
    check_threshold(fixture_start(state, "LOHThreshold=8KB"), KILOBYTES(8));
    check_threshold(fixture_start(state, "LOHThreshold=256KB"), KILOBYTES(256));
}

static void only_an_aggressive_collection_moves_a_large_object(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true Gen2Size=64MB");
    new_bytes(f, MEGABYTES(1));
    void *born_at = f->roots[0] = new_references(f, 20000);
    struct node *node = new_node(f, 1);
    harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + 19999, node);
    for (int generation = 0; generation <= 2; generation++) {
        collect(f, generation, HARROW_COLLECT_COMPACTING);
        assert_ptr_equal(f->roots[0], born_at);
    }
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    assert_ptr_not_equal(f->roots[0], born_at);
    assert_true(list_is_intact(((void **)harrow_elements(f->roots[0]))[19999], 1));
}

static void the_dead_are_freed_by_a_collection_of_their_generation(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    for (int generation = 0; generation <= 2; generation++) {
        build_list(f, &f->roots[0], 100);
        for (int younger = 0; younger < generation; younger++)
            collect(f, younger, HARROW_COLLECT_FORCED);
        f->roots[0] = NULL;
        if (generation > 0) {
            collect(f, generation - 1, HARROW_COLLECT_FORCED);
            assert_int_equal(fixture_stats(f).generation_bytes[generation], 100 * NODE_BYTES);
        }
        collect(f, generation, HARROW_COLLECT_FORCED);
        assert_int_equal(fixture_object_bytes(f), 0);
    }
}

static void reused_memory_is_zeroed(void **state) {
    static const size_t lengths[] = {1, 40, 1000, 9000, 80000, 90000, 700000};
    static const char zeros[700000];
    struct fixture *f = fixture_start(state, "Gen0Size=128KB Gen2Size=1MB");
    for (size_t i = 0; i < 100 * COUNT_OF(lengths); i++) {
        size_t length = lengths[i % COUNT_OF(lengths)];
        char *bytes = harrow_elements(f->roots[i % FIXTURE_ROOT_COUNT] = new_bytes(f, length));
        assert_int_equal(memcmp(bytes, zeros, length), 0);
        memset(bytes, 0xFF, length);
    }
    harrow_stats stats = fixture_stats(f);
    assert_true(stats.allocated_bytes > 2 * stats.peak_committed_bytes);
}

static void untraced_promotion_takes_along_what_handles_refer_to(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    f->roots[0] = new_node(f, 1);
    collect(f, 0, HARROW_COLLECT_FORCED);
    void *pinned_at = f->roots[0];
    harrow_handle *pin = harrow_handle_new(f->thread, HARROW_HANDLE_PINNED, pinned_at);
    promote_untraced(f->thread);
    assert_int_equal(generation_of_root(f, 0), 2);
    assert_ptr_equal(harrow_handle_get(pin), pinned_at);

    harrow_handle_free(pin);
    harrow_handle *weak = harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, new_node(f, 2));
    promote_untraced(f->thread);
    assert_int_equal(harrow_generation_of(f->thread, harrow_handle_get(weak)), 2);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_null(harrow_handle_get(weak));
}

static void stress_collects_after_every_so_many_allocations(void **state) {
    struct fixture *f = fixture_start(state, "Stress=5 Verify=true");
    build_list(f, &f->roots[0], 200);
    assert_true(list_is_intact(f->roots[0], 200));
    harrow_stats stats = fixture_stats(f);
    assert_int_equal(stats.collections[0], 40);
    assert_true(stats.collections[1] > stats.collections[2] && stats.collections[2] > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(a_survivor_advances_when_its_own_generation_is_collected),
        ON_BOTH_BACKENDS(no_collection_advances_a_survivor_by_two),
        ON_BOTH_BACKENDS(collecting_the_young_in_every_frame_leaves_no_garbage_to_pile_up),
        ON_BOTH_BACKENDS(a_pinned_object_keeps_its_place_and_generation),
        ON_BOTH_BACKENDS(objects_are_born_old_from_exactly_the_threshold),
        ON_BOTH_BACKENDS(only_an_aggressive_collection_moves_a_large_object),
        ON_BOTH_BACKENDS(the_dead_are_freed_by_a_collection_of_their_generation),
        ON_BOTH_BACKENDS(reused_memory_is_zeroed),
        ON_BOTH_BACKENDS(untraced_promotion_takes_along_what_handles_refer_to),
        ON_BOTH_BACKENDS(stress_collects_after_every_so_many_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
