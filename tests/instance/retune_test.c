/* Changing the settings of a running heap. */
#include "core/heap/commit.h"
#include "hosts/native/native.h"
#include "tests/support/fixture.h"

#include <stdio.h>

static void *try_bytes(struct fixture *f, size_t length) {
    return harrow_new_array(f->thread, harrow_byte_array_type(f->heap), length);
}

static uint64_t collections_for_garbage(struct fixture *f) {
    uint64_t before = fixture_stats(f).collections[0];
    make_garbage(f, MEGABYTES(16));
    return fixture_stats(f).collections[0] - before;
}

static void a_new_budget_changes_how_often_the_heap_is_collected(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=128KB");
    uint64_t often = collections_for_garbage(f);
    assert_true(fixture_reconfigure(f, "Gen0Size=1MB Gen2Size=5MB", NULL));
    harrow_stats stats = fixture_stats(f);
    assert_int_equal(stats.budget_bytes[0], stats.heaps * MEGABYTES(1));
    assert_int_equal(stats.budget_bytes[2], stats.heaps * MEGABYTES(5));
    assert_in_range(collections_for_garbage(f), 1, often / 4);

    assert_true(fixture_reconfigure(f, "Gen0MinBudget=2MB", NULL));
    assert_true(fixture_stats(f).budget_bytes[0] >= stats.heaps * MEGABYTES(2));
}

static void a_refused_change_names_its_cause_and_applies_nothing(void **state) {
    static const struct {
        const char *settings, *cause;
    } cases[] = {
        {"Verify=true", "Verify cannot change without a restart"},
        {"LOHThreshold=16KB", "LOHThreshold cannot change"},
        {"EventLog=/dev/null", "EventLog cannot change"},
        {"HeapCount=3", "HeapCount cannot change"},
        {"Gen1MinBudget=8MB Gen1MaxBudget=4MB", "Gen1MinBudget"},
    };
    struct fixture *f = fixture_start(state, "Gen0Size=1MB");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char settings[128];
        harrow_error error;
        snprintf(settings, sizeof settings, "Gen0Size=2MB LatencyMode=Batch %s", cases[i].settings);
        assert_false(fixture_reconfigure(f, settings, &error));
        assert_says(error.message, cases[i].cause);
        assert_int_equal(fixture_stats(f).budget_bytes[0], fixture_stats(f).heaps * MEGABYTES(1));
        assert_int_equal(fixture_stats(f).limit_bytes, 0);
        assert_int_equal(harrow_get_latency_mode(f->heap), HARROW_LATENCY_INTERACTIVE);
    }
}

static void asking_for_what_the_heap_has_needs_no_restart(void **state) {
    struct fixture *f = fixture_start(state, "");
    assert_true(fixture_reconfigure(f, "HeapCount=4 Verify=false LOHThreshold=85000", NULL));
    harrow_error error;
    assert_false(fixture_reconfigure(f, "HeapHardLimit=32MB", &error));
    assert_says(error.message, "that 4 heaps need");
}

static void the_program_keeps_its_latency_mode_unless_the_setting_changes(void **state) {
    struct fixture *f = fixture_start(state, "");
    assert_true(harrow_set_latency_mode(f->heap, HARROW_LATENCY_LOW));
    assert_true(fixture_reconfigure(f, "Gen0Size=1MB", NULL));
    assert_int_equal(harrow_get_latency_mode(f->heap), HARROW_LATENCY_LOW);
    assert_true(fixture_reconfigure(f, "LatencyMode=Batch", NULL));
    assert_int_equal(harrow_get_latency_mode(f->heap), HARROW_LATENCY_BATCH);

    assert_int_equal(harrow_begin_no_gc_region(f->thread, MEGABYTES(1)), HARROW_NO_GC_OK);
    assert_false(fixture_reconfigure(f, "", NULL));
    assert_int_equal(harrow_end_no_gc_region(f->thread), HARROW_NO_GC_OK);
}

static void raising_the_limit_lets_a_big_array_through(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=64MB");
    assert_null(try_bytes(f, MEGABYTES(100)));
    assert_true(fixture_reconfigure(f, "HeapHardLimit=128MB", NULL));
    assert_int_equal(fixture_stats(f).limit_bytes, MEGABYTES(128));
    f->roots[0] = new_bytes(f, MEGABYTES(100));
    assert_null(try_bytes(f, MEGABYTES(30)));
    assert_says(harrow_last_error(f->thread), "the limit of 134217728 bytes");
    assert_true(fixture_reconfigure(f, "", NULL));
    assert_non_null(try_bytes(f, MEGABYTES(30)));
}

static void the_limit_is_lowered_only_as_far_as_the_live_objects_allow(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=128MB");
    f->roots[0] = new_bytes(f, MEGABYTES(100));
    harrow_error error;
    assert_false(fixture_reconfigure(f, "HeapHardLimit=64MB", &error));
    assert_says(error.message, "that the heap needs now");
    assert_int_equal(fixture_stats(f).limit_bytes, MEGABYTES(128));

    f->roots[0] = NULL;
    assert_true(fixture_reconfigure(f, "HeapHardLimit=64MB", NULL));
    assert_in_range(fixture_stats(f).committed_bytes, 0, MEGABYTES(64));
    assert_null(try_bytes(f, MEGABYTES(100)));
}

static void a_high_limit_at_the_start_does_not_weigh_on_a_low_one(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=32GB");
    size_t at_first_bytes = fixture_stats(f).committed_bytes;
    assert_true(fixture_reconfigure(f, "HeapHardLimit=64MB", NULL));
    assert_in_range(fixture_stats(f).committed_bytes, 0, MEGABYTES(8));
    assert_true(fixture_reconfigure(f, "HeapHardLimit=32GB", NULL));
    assert_int_equal(fixture_stats(f).committed_bytes, at_first_bytes);
}

static void commit_more(const harrow_collection_info *info, void *heap) {
    (void)info;
    commit_charge(space_of(heap), MEGABYTES(70), FOR_RESERVED_ROOM);
    ((harrow_heap *)heap)->collection_callback = NULL;
}

/* The callback stands for threads that allocate as soon as the pause ends. */
static void a_limit_is_judged_by_what_the_compaction_left(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=256MB");
    new_bytes(f, MEGABYTES(70));
    harrow_on_collection(f->heap, commit_more, f->heap);
    assert_true(fixture_reconfigure(f, "HeapHardLimit=64MB", NULL));
    commit_refund(space_of(f->heap), MEGABYTES(70));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(a_new_budget_changes_how_often_the_heap_is_collected),
        ON_BOTH_BACKENDS(a_refused_change_names_its_cause_and_applies_nothing),
        ON_SERVER(asking_for_what_the_heap_has_needs_no_restart),
        ON_BOTH_BACKENDS(the_program_keeps_its_latency_mode_unless_the_setting_changes),
        ON_BOTH_BACKENDS(raising_the_limit_lets_a_big_array_through),
        ON_BOTH_BACKENDS(the_limit_is_lowered_only_as_far_as_the_live_objects_allow),
        ON_BOTH_BACKENDS(a_high_limit_at_the_start_does_not_weigh_on_a_low_one),
        ON_BOTH_BACKENDS(a_limit_is_judged_by_what_the_compaction_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
