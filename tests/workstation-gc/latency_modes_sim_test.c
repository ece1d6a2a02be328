/* What each latency mode does to collections of gen2, and what a background collection reports. */
#include "tests/support/logged.h"
#include "tests/support/sim/stepping.h"

#include <string.h>

enum { LARGE_BYTES = 1 << 20 };

static void make_large_garbage(struct fixture *f, size_t count) {
    for (size_t i = 0; i < count; i++)
        new_bytes(f, LARGE_BYTES);
}

static void every_mode_is_accepted_and_reported(void **state) {
    struct fixture *f = fixture_start(state, "");
    assert_int_equal(harrow_get_latency_mode(f->heap), HARROW_LATENCY_INTERACTIVE);
    for (harrow_latency_mode mode = HARROW_LATENCY_BATCH; mode < HARROW_LATENCY_NO_GC_REGION; mode++) {
        assert_true(harrow_set_latency_mode(f->heap, mode));
        assert_int_equal(harrow_get_latency_mode(f->heap), mode);
    }
    assert_false(harrow_set_latency_mode(f->heap, HARROW_LATENCY_NO_GC_REGION));
}

static void without_concurrent_the_mode_is_batch_and_sustained_is_refused(void **state) {
    struct fixture *f = fixture_start(state, "Concurrent=false");
    assert_int_equal(harrow_get_latency_mode(f->heap), HARROW_LATENCY_BATCH);
    assert_false(harrow_set_latency_mode(f->heap, HARROW_LATENCY_SUSTAINED_LOW));
    f = fixture_start(state, "Concurrent=false LatencyMode=SustainedLowLatency");
    assert_non_null(strstr(harrow_config_note(f->heap, 0), "needs Concurrent"));
    assert_int_equal(harrow_get_latency_mode(f->heap), HARROW_LATENCY_BATCH);
}

static void low_latency_collects_gen2_only_for_want_of_memory(void **state) {
    struct fixture *f = fixture_start(state, "LatencyMode=LowLatency Gen2Size=2MB HeapHardLimit=96MB");
    make_large_garbage(f, 48);
    assert_int_equal(fixture_stats(f).collections[2], 0);
    make_large_garbage(f, 96);
    assert_true(fixture_stats(f).collections[2] > 0);
}

static void batch_blocks_even_when_asked_not_to(void **state) {
    struct fixture *f = fixture_start(state, "LatencyMode=Batch Gen2Size=2MB PauseGoal=1ms");
    build_list(f, &f->roots[0], 200000);
    make_large_garbage(f, 16);
    uint64_t before = fixture_stats(f).collections[2];
    collect(f, 2, HARROW_COLLECT_NON_BLOCKING);
    assert_true(before > 0 && fixture_stats(f).collections[2] == before + 1);
    assert_int_equal(fixture_stats(f).background_collections, 0);
}

static void interactive_blocks_only_for_a_tiny_heap(void **state) {
    struct fixture *f = fixture_start(state, "Gen2Size=1GB PauseGoal=1ms");
    marker_take_over(f);
    assert_true(harrow_set_latency_mode(f->heap, HARROW_LATENCY_INTERACTIVE));
    collect(f, 2, HARROW_COLLECT_NON_BLOCKING);
    assert_int_equal(fixture_stats(f).collections[2], 1);
    assert_int_equal(fixture_stats(f).background_collections, 0);
    build_list(f, &f->roots[0], 500000);
    marker_start(f);
}

static void a_background_collection_gives_notices_and_logs_both_pauses(void **state) {
    FILE *log;
    struct fixture *f = fixture_start_logged(state, "LatencyMode=SustainedLowLatency Gen2Size=2MB", &log);
    assert_true(harrow_register_full_gc_notices(f->heap, 10));
    make_large_garbage(f, 2 * (size_t)fixture_stats(f).heaps);
    assert_int_equal(harrow_wait_for_full_gc_approach(f->heap, 0), HARROW_NOTICE_ARRIVED);
    assert_int_equal(harrow_wait_for_full_gc_completion(f->heap, -1), HARROW_NOTICE_ARRIVED);
    assert_int_equal(fixture_stats(f).background_collections, 1);
    assert_int_equal(fixture_stats(f).pauses, 2);

    json_object *event = log_next_event(log), *pauses = event_field(event, "pauses");
    assert_true(json_object_get_boolean(event_field(event, "background")));
    assert_int_equal(json_object_array_length(pauses), 2);
    for (size_t i = 0; i < 2; i++) {
        const json_object *pause = json_object_array_get_idx(pauses, i);
        assert_true(json_object_get_double(event_field(event_field(pause, "phase_ms"), "stop")) <=
                    json_object_get_double(event_field(event, "pause_ms")));
    }
    json_object_put(event);
    assert_int_equal(fclose(log), 0);
}

static void time_that_a_thread_spends_on_assists_is_counted(void **state) {
    struct fixture *f = fixture_start(state, "Gen2Size=8MB");
    marker_take_over(f);
    f->roots[0] = new_references(f, MEGABYTES(1) / sizeof(void *));
    marker_start(f);
    make_large_garbage(f, 1);
    assert_int_equal(fixture_stats(f).throttle_total_ns, 0);
    make_large_garbage(f, 16 * (size_t)fixture_stats(f).heaps);
    assert_true(fixture_stats(f).throttle_total_ns > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(every_mode_is_accepted_and_reported),
        ON_WORKSTATION(without_concurrent_the_mode_is_batch_and_sustained_is_refused),
        ON_BOTH_BACKENDS(low_latency_collects_gen2_only_for_want_of_memory),
        ON_BOTH_BACKENDS(batch_blocks_even_when_asked_not_to),
        ON_BOTH_BACKENDS(interactive_blocks_only_for_a_tiny_heap),
        ON_BOTH_BACKENDS(a_background_collection_gives_notices_and_logs_both_pauses),
        ON_BOTH_BACKENDS(time_that_a_thread_spends_on_assists_is_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
