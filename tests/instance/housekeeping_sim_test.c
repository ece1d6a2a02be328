/* The heap follows the machine's memory. The tests tick by hand, with made-up readings. */
#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "instance/timer_thread.h"
#include "tests/support/fixture.h"
#include "tests/support/process.h"
#include "tests/support/sim/stepping.h"

struct reading {
    struct instance *instance;
    struct memory_status memory;
};

static void tick_locked(void *argument) {
    struct reading *reading = argument;
    reading->instance->collector->old_timing.duration_ns =
        0; /* no rest is due, however slow the last collection was */
    housekeeping_tick(reading->instance, &reading->memory);
}

static void tick_in_cgroup(struct fixture *f, size_t limit_bytes, size_t used_bytes) {
    struct reading reading = {&f->heap->instance, {limit_bytes, used_bytes, .limited_by_cgroup = true}};
    instance_exclusively(reading.instance, tick_locked, &reading);
}

static struct fixture *start_without_timer(void **state, const char *settings) {
    struct fixture *f = fixture_start(state, settings);
    timer_thread_stop(&f->heap->instance);
    return f;
}

static void the_limit_follows_the_cgroup(void **state) {
    struct fixture *f = start_without_timer(state, "");
    build_list(f, &f->roots[0], 1000);
    new_bytes(f, MEGABYTES(100));
    tick_in_cgroup(f, MEGABYTES(128), 0);
    assert_int_equal(fixture_stats(f).limit_bytes, MEGABYTES(96));
    assert_in_range(fixture_stats(f).committed_bytes, 0, MEGABYTES(96));
    assert_null(harrow_new_array(f->thread, harrow_byte_array_type(f->heap), MEGABYTES(100)));
    assert_says(harrow_last_error(f->thread), "the cgroup's memory limit");

    tick_in_cgroup(f, MEGABYTES(256), 0);
    assert_int_equal(fixture_stats(f).limit_bytes, MEGABYTES(192));
    new_bytes(f, MEGABYTES(100));
    assert_true(list_is_intact(f->roots[0], 1000));
}

static void a_limit_in_bytes_stays_and_one_in_percent_follows(void **state) {
    struct fixture *f = start_without_timer(state, "HeapHardLimit=64MB");
    tick_in_cgroup(f, MEGABYTES(400), 0);
    assert_int_equal(fixture_stats(f).limit_bytes, MEGABYTES(64));
    f = start_without_timer(state, "HeapHardLimitPercent=50");
    tick_in_cgroup(f, MEGABYTES(400), 0);
    assert_int_equal(fixture_stats(f).limit_bytes, MEGABYTES(200));
}

static void high_memory_load_collects_and_returns_memory(void **state) {
    struct fixture *f = start_without_timer(state, "Concurrent=false Gen2Size=1GB");
    new_bytes(f, MEGABYTES(32));
    tick_in_cgroup(f, MEGABYTES(4000), MEGABYTES(3500));
    assert_int_equal(fixture_stats(f).collections[2], 0);

    tick_in_cgroup(f, MEGABYTES(4000), MEGABYTES(3700));
    harrow_collection_info last = {.size = sizeof last};
    assert_true(harrow_get_last_collection(f->heap, HARROW_COLLECTION_BLOCKING_FULL, &last));
    assert_string_equal(last.reason, "memory_load");
    assert_in_range(fixture_stats(f).committed_bytes, 0, MEGABYTES(16));

    tick_in_cgroup(f, MEGABYTES(4000), MEGABYTES(3700));
    assert_int_equal(fixture_stats(f).collections[2], 1);
}

/* At the first guess of its cost, the array is too much to trace within the default pause goal. */
static void an_idle_heap_is_collected_in_the_background(void **state) {
    struct fixture *f = start_without_timer(state, "Gen2Size=1GB");
    marker_take_over(f);
    assert_true(harrow_set_latency_mode(f->heap, HARROW_LATENCY_INTERACTIVE));
    new_references(f, MEGABYTES(48) / sizeof(void *));
    for (int ticks = 0; marker_state(f) == CYCLE_IDLE; ticks++) {
        assert_in_range(ticks, 0, (unsigned)(10e9 / tick_ns));
        tick_in_cgroup(f, MEGABYTES(4000), 0);
    }
    marker_run_to(f, CYCLE_IDLE);
    harrow_collection_info last = {.size = sizeof last};
    assert_true(harrow_get_last_collection(f->heap, HARROW_COLLECTION_BACKGROUND, &last));
    assert_string_equal(last.reason, "idle");
    assert_int_equal(fixture_stats(f).collections[2], 1);
    assert_int_equal(fixture_stats(f).large_bytes, 0);
}

static void follow_locked(void *argument) {
    struct reading *reading = argument;
    housekeeping_follow_memory(reading->instance, &reading->memory);
}

static void a_changed_cgroup_waits_for_the_end_of_a_no_gc_region(void **state) {
    struct fixture *f = start_without_timer(state, "");
    struct reading reading = {&f->heap->instance, {MEGABYTES(32), 0, .limited_by_cgroup = true}};
    assert_int_equal(harrow_begin_no_gc_region(f->thread, MEGABYTES(64)), HARROW_NO_GC_OK);
    instance_exclusively(reading.instance, follow_locked, &reading);
    make_garbage(f, MEGABYTES(60));
    assert_int_equal(harrow_end_no_gc_region(f->thread), HARROW_NO_GC_OK);
    tick_in_cgroup(f, MEGABYTES(32), 0);
    assert_int_equal(fixture_stats(f).limit_bytes, MEGABYTES(24));
}

static bool has_the_real_memory_size(const void *fixture) {
    return fixture_stats(fixture).memory_total_bytes == memory_status_read("").total_bytes;
}

static void the_timer_reads_the_machine_again(void **state) {
    struct fixture *f = fixture_start(state, "");
    size_t real_limit_bytes = fixture_stats(f).limit_bytes;
    collect(f, 0, HARROW_COLLECT_FORCED); /* which starts it */
    tick_in_cgroup(f, MEGABYTES(100), 0);
    assert_true(eventually(has_the_real_memory_size, f));
    collect(f, 0, HARROW_COLLECT_FORCED); /* waits for the rest of that tick */
    assert_int_equal(fixture_stats(f).limit_bytes, real_limit_bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(the_limit_follows_the_cgroup),
        ON_BOTH_BACKENDS(a_limit_in_bytes_stays_and_one_in_percent_follows),
        ON_BOTH_BACKENDS(high_memory_load_collects_and_returns_memory),
        ON_BOTH_BACKENDS(an_idle_heap_is_collected_in_the_background),
        ON_BOTH_BACKENDS(a_changed_cgroup_waits_for_the_end_of_a_no_gc_region),
        ON_WORKSTATION(the_timer_reads_the_machine_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
