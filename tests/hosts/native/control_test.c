/* Explicit collections, no-GC regions, notices of gen2 collections and outside memory pressure. */
#include "tests/support/fixture.h"

#include <stdatomic.h>

static uint64_t collections(const struct fixture *f, int generation) {
    return fixture_stats(f).collections[generation];
}

static void make_large_garbage(struct fixture *f, size_t bytes) {
    for (size_t i = 0; i < bytes / KILOBYTES(100); i++)
        new_bytes(f, KILOBYTES(100));
}

/* ---- Explicit collections ---- */

static void a_collection_counts_for_the_younger_generations_too(void **state) {
    static const struct {
        int generation;
        uint64_t counts[3];
    } steps[] = {{0, {1, 0, 0}}, {1, {2, 1, 0}}, {2, {3, 2, 1}}, {7, {4, 3, 2}}};
    struct fixture *f = fixture_start(state, "Verify=true");
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        collect(f, steps[i].generation, HARROW_COLLECT_FORCED);
        harrow_stats stats = fixture_stats(f);
        assert_memory_equal(stats.collections, steps[i].counts, sizeof stats.collections);
    }
}

static void an_optimized_collection_happens_only_near_the_budget(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=2MB");
    build_list(f, &f->roots[0], 100);
    collect(f, 2, HARROW_COLLECT_FORCED);
    for (int generation = 0; generation <= 2; generation++)
        collect(f, generation, HARROW_COLLECT_OPTIMIZED);
    assert_int_equal(collections(f, 0), 1);
    make_garbage(f, fixture_stats(f).budget_bytes[0] / 10 * 8);
    assert_int_equal(collections(f, 0), 1);
    collect(f, 0, HARROW_COLLECT_OPTIMIZED);
    assert_int_equal(collections(f, 0), 2);
}

static void only_an_aggressive_collection_returns_memory_at_once(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    build_list(f, &f->roots[0], MEGABYTES(4) / NODE_BYTES);
    f->roots[1] = new_bytes(f, MEGABYTES(16));
    f->roots[0] = f->roots[1] = NULL;
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_int_equal(fixture_object_bytes(f), 0);
    assert_true(fixture_stats(f).committed_bytes > MEGABYTES(4));
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    assert_in_range(fixture_stats(f).committed_bytes, 0, MEGABYTES(1));
}

/* ---- No-GC regions ---- */

static const char small_budgets[] = "Verify=true Gen0Size=256KB Gen2Size=1MB";

static void begin_region(struct fixture *f, size_t bytes) {
    assert_int_equal(harrow_begin_no_gc_region(f->thread, bytes), HARROW_NO_GC_OK);
    assert_int_equal(harrow_get_latency_mode(f->heap), HARROW_LATENCY_NO_GC_REGION);
}

static void assert_region_ends(struct fixture *f, harrow_no_gc_status status) {
    assert_int_equal(harrow_get_latency_mode(f->heap) == HARROW_LATENCY_NO_GC_REGION,
                     status == HARROW_NO_GC_OK);
    assert_int_equal(harrow_end_no_gc_region(f->thread), status);
    assert_int_equal(harrow_get_latency_mode(f->heap), HARROW_LATENCY_INTERACTIVE);
    assert_int_equal(harrow_end_no_gc_region(f->thread), HARROW_NO_GC_NOT_STARTED);
}

static void a_region_collects_once_and_then_allows_its_size_in_small_and_in_large(void **state) {
    struct fixture *f = fixture_start(state, small_budgets);
    begin_region(f, MEGABYTES(16));
    assert_int_equal(collections(f, 0), 1);
    make_garbage(f, MEGABYTES(16));
    make_large_garbage(f, MEGABYTES(16));
    assert_int_equal(collections(f, 0), 1);
    assert_region_ends(f, HARROW_NO_GC_OK);
    make_garbage(f, MEGABYTES(1));
    assert_true(collections(f, 0) > 1);
}

static void overrunning_a_region_ends_it(void **state) {
    void (*const allocators[])(struct fixture *, size_t) = {make_garbage, make_large_garbage};
    struct fixture *f = fixture_start(state, small_budgets);
    for (size_t i = 0; i < COUNT_OF(allocators); i++) {
        begin_region(f, MEGABYTES(1));
        uint64_t pauses = fixture_stats(f).pauses;
        allocators[i](f, MEGABYTES(3));
        assert_true(fixture_stats(f).pauses > pauses);
        assert_region_ends(f, HARROW_NO_GC_OVERRUN);
    }
}

static void an_explicit_collection_ends_a_region(void **state) {
    struct fixture *f = fixture_start(state, small_budgets);
    begin_region(f, MEGABYTES(1));
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_region_ends(f, HARROW_NO_GC_COLLECTED);
}

static void a_region_outlasts_a_nested_start_a_change_of_mode_and_pressure(void **state) {
    struct fixture *f = fixture_start(state, small_budgets);
    begin_region(f, MEGABYTES(1));
    assert_int_equal(harrow_begin_no_gc_region(f->thread, MEGABYTES(1)), HARROW_NO_GC_ALREADY_STARTED);
    assert_false(harrow_set_latency_mode(f->heap, HARROW_LATENCY_BATCH));
    assert_true(harrow_add_memory_pressure(f->thread, MEGABYTES(1000)));
    assert_int_equal(collections(f, 0), 1);
    assert_region_ends(f, HARROW_NO_GC_OK);
}

static void a_region_must_have_a_size_that_fits(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    assert_int_equal(harrow_begin_no_gc_region(f->thread, 0), HARROW_NO_GC_BAD_SIZE);
    assert_int_equal(harrow_begin_no_gc_region(f->thread, SIZE_MAX), HARROW_NO_GC_NO_MEMORY);
    begin_region(f, MEGABYTES(300));
    assert_region_ends(f, HARROW_NO_GC_OK);
    f = fixture_start(state, "Verify=true HeapHardLimit=64MB");
    assert_int_equal(harrow_begin_no_gc_region(f->thread, MEGABYTES(300)), HARROW_NO_GC_NO_MEMORY);
    assert_region_ends(f, HARROW_NO_GC_NOT_STARTED);
}

/* ---- Notices ---- */

static void assert_notices(struct fixture *f, harrow_notice approach, harrow_notice completion) {
    assert_int_equal(harrow_wait_for_full_gc_approach(f->heap, 0), approach);
    assert_int_equal(harrow_wait_for_full_gc_completion(f->heap, 0), completion);
}

static void notices_need_a_registration_from_1_to_99_percent(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    assert_false(harrow_register_full_gc_notices(f->heap, 0));
    assert_false(harrow_register_full_gc_notices(f->heap, 100));
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_notices(f, HARROW_NOTICE_NOT_REGISTERED, HARROW_NOTICE_NOT_REGISTERED);
    assert_true(harrow_register_full_gc_notices(f->heap, 1));
    assert_true(harrow_register_full_gc_notices(f->heap, 99));
    collect(f, 1, HARROW_COLLECT_FORCED);
    assert_notices(f, HARROW_NOTICE_TIMEOUT, HARROW_NOTICE_TIMEOUT);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_notices(f, HARROW_NOTICE_ARRIVED, HARROW_NOTICE_ARRIVED);
    harrow_cancel_full_gc_notices(f->heap);
    assert_notices(f, HARROW_NOTICE_NOT_REGISTERED, HARROW_NOTICE_NOT_REGISTERED);
}

static void each_gen2_collection_is_announced_ahead_and_reported_after(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true Gen2Size=1MB Concurrent=false");
    assert_true(harrow_register_full_gc_notices(f->heap, 30));
    for (uint64_t done = 0; done < 5; done++) {
        while (harrow_wait_for_full_gc_approach(f->heap, 0) == HARROW_NOTICE_TIMEOUT) {
            assert_int_equal(collections(f, 2), done);
            make_large_garbage(f, KILOBYTES(100));
        }
        assert_int_equal(collections(f, 2), done);
        while (collections(f, 2) == done) {
            assert_notices(f, HARROW_NOTICE_TIMEOUT, HARROW_NOTICE_TIMEOUT);
            make_large_garbage(f, KILOBYTES(100));
        }
        assert_notices(f, HARROW_NOTICE_TIMEOUT, HARROW_NOTICE_ARRIVED);
    }
}

struct waiter {
    harrow_heap *heap;
    atomic_bool was_canceled;
};

/* A wait that begins between a cancellation and the next registration is refused, so it tries again. */
static void *wait_until_canceled(void *argument) {
    struct waiter *waiter = argument;
    while (harrow_wait_for_full_gc_approach(waiter->heap, -1) != HARROW_NOTICE_CANCELED)
        continue;
    atomic_store(&waiter->was_canceled, true);
    return NULL;
}

static void canceling_wakes_a_waiter(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    struct waiter waiter = {.heap = f->heap};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, wait_until_canceled, &waiter), 0);
    while (!atomic_load(&waiter.was_canceled)) {
        assert_true(harrow_register_full_gc_notices(f->heap, 10));
        assert_int_equal(harrow_wait_for_full_gc_completion(f->heap, 1), HARROW_NOTICE_TIMEOUT);
        harrow_cancel_full_gc_notices(f->heap);
    }
    fixture_join(f, thread);
}

/* ---- Memory pressure ---- */

static void enough_pressure_collects_gen2(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true Concurrent=false");
    assert_true(harrow_add_memory_pressure(f->thread, MEGABYTES(1)));
    assert_int_equal(collections(f, 0), 0);
    for (int i = 0; i < 100; i++)
        assert_true(harrow_add_memory_pressure(f->thread, MEGABYTES(10)));
    assert_in_range(collections(f, 2), 2, 50);
    assert_in_range(collections(f, 0), 2 * collections(f, 2), 100);
    assert_int_equal(fixture_stats(f).pressure_bytes, MEGABYTES(1001));
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void pressure_is_never_added_as_zero_nor_removed_below_it(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    assert_false(harrow_add_memory_pressure(f->thread, 0));
    assert_true(harrow_add_memory_pressure(f->thread, 100));
    harrow_remove_memory_pressure(f->heap, 30);
    assert_int_equal(fixture_stats(f).pressure_bytes, 70);
    harrow_remove_memory_pressure(f->heap, SIZE_MAX);
    assert_int_equal(fixture_stats(f).pressure_bytes, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(a_collection_counts_for_the_younger_generations_too),
        ON_BOTH_BACKENDS(an_optimized_collection_happens_only_near_the_budget),
        ON_BOTH_BACKENDS(only_an_aggressive_collection_returns_memory_at_once),
        ON_BOTH_BACKENDS(a_region_collects_once_and_then_allows_its_size_in_small_and_in_large),
        ON_BOTH_BACKENDS(overrunning_a_region_ends_it),
        ON_BOTH_BACKENDS(an_explicit_collection_ends_a_region),
        ON_BOTH_BACKENDS(a_region_outlasts_a_nested_start_a_change_of_mode_and_pressure),
        ON_BOTH_BACKENDS(a_region_must_have_a_size_that_fits),
        ON_BOTH_BACKENDS(notices_need_a_registration_from_1_to_99_percent),
        ON_BOTH_BACKENDS(each_gen2_collection_is_announced_ahead_and_reported_after),
        ON_BOTH_BACKENDS(canceling_wakes_a_waiter),
        ON_BOTH_BACKENDS(enough_pressure_collects_gen2),
        ON_BOTH_BACKENDS(pressure_is_never_added_as_zero_nor_removed_below_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
