/* What small heaps cost, alone and by the hundred, as the kernel counts it. */
#include "core/collect/steering.h"
#include "hosts/native/native.h"
#include "os/kernel_file.h"
#include "tests/support/crowd.h"
#include "tests/support/process.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static uint64_t read_count(const char *file, const char *key) {
    uint64_t count = 0;
    if (!kernel_file_read_field("/proc/self", file, key, &count))
        skip();
    return count;
}

static bool thread_count_is(const void *count) {
    return process_thread_count() == *(const size_t *)count;
}

/* It must not read the whole topology, nor the list of mappings. The bound allows for cgroups that nest. */
static void a_heap_starts_with_one_thread_and_reads_few_files(void **state) {
    if (UNDER_SANITIZER)
        skip();
    assert_true(eventually(thread_count_is, &(size_t){1}));
    ((struct fixture *)*state)->topology = NULL;
    uint64_t before_count = read_count("io", "syscr:");
    struct fixture *f = fixture_start(state, "");
    fixture_reattach(f, HARROW_ATTACH_CONSERVATIVE);
    new_node(f, 1);
    assert_in_range(read_count("io", "syscr:") - before_count, 0, 40);
    assert_int_equal(process_thread_count(), 2);
}

static void idle_heaps_take_little_memory_and_no_thread_each(void **state) {
    enum { COUNT = 300, SHARED_THREADS = 2 };
    if (UNDER_SANITIZER)
        skip();
    assert_true(eventually(thread_count_is, &(size_t){1}));
    size_t before_bytes = process_resident_bytes();
    struct crowd *crowd = crowd_start(state, COUNT, "");
    for (size_t i = 0; i < COUNT; i++) {
        collect(crowd_enter(crowd, i), 2, HARROW_COLLECT_FORCED);
        crowd_leave(&crowd->members[i]);
    }
    assert_in_range(excess(process_resident_bytes(), before_bytes) / COUNT, 0, KILOBYTES(300));
    assert_in_range(read_count("status", "VmPTE:") / COUNT, 0, 64);
    assert_in_range(process_mapping_count() / COUNT, 0, 30);
    /* The first was alone for a moment, and so has a finalizer thread for some seconds. */
    assert_in_range(process_thread_count(), 1 + SHARED_THREADS, 2 + SHARED_THREADS);
    assert_true(eventually(thread_count_is, &(size_t){1 + SHARED_THREADS}));

    size_t first_bytes = space_of(crowd->members[0].heap)->map.bytes;
    assert_int_equal(space_of(crowd->members[63].heap)->map.bytes, first_bytes);
    assert_in_range(space_of(crowd->members[COUNT - 1].heap)->map.bytes, first_bytes / 8, first_bytes / 4);
    crowd_finish(crowd);
    assert_true(eventually(thread_count_is, &(size_t){1}));
}

static uint64_t neighbours_after_work(struct fixture *f) {
    for (size_t i = 0; i < MEGABYTES(600) / KILOBYTES(1); i++)
        harrow_new_array(f->thread, harrow_byte_array_type(f->heap), KILOBYTES(1));
    return collector_tuning(collector_of(f->heap)).neighbour_count;
}

static void idle_heaps_take_no_share_from_a_busy_one(void **state) {
    enum { COUNT = 40 };
    struct crowd *crowd = crowd_start(state, COUNT, "");
    struct fixture *f = crowd_enter(crowd, 0);
    assert_in_range(collector_tuning(collector_of(f->heap)).neighbour_count, COUNT / 2, COUNT - 1);
    assert_in_range(neighbours_after_work(f), 0, 5);
    crowd_leave(&crowd->members[0]);
    crowd_finish(crowd);
}

static void pressure_alone_starts_the_timer(void **state) {
    struct fixture *f = fixture_start(state, "");
    assert_false(timer_is_running());
    harrow_add_memory_pressure(f->thread, MEGABYTES(500));
    assert_true(timer_is_running());
}

static pthread_key_t exit_key;
static struct exit_hold { bool has_begun, may_end; /* atomic */ } exit_hold;

static bool is_set(const void *flag) {
    return load_ordered((const bool *)flag);
}

static void hold_exit(void *unused) {
    (void)unused;
    store_ordered(&exit_hold.has_begun, true);
    while (!is_set(&exit_hold.may_end))
        sleep_ns(NS_PER_MS);
}

static void leave_thread_local_data(harrow_thread *thread, void *object, void *data) {
    (void)object, (void)data;
    pthread_setspecific(exit_key, thread);
}

static void nothing_waits_for_a_finalizer_thread_to_end(void **state) {
    assert_int_equal(pthread_key_create(&exit_key, hold_exit), 0);
    struct crowd *crowd = crowd_start(state, 2, "");
    struct fixture *f = crowd_enter(crowd, 1);
    harrow_type_spec spec = {.size = sizeof spec, .bytes = NODE_BYTES, .finalizer = leave_thread_local_data};
    const harrow_type *type = harrow_define_type(f->heap, &spec, NULL);
    for (int round = 0; round < 2; round++) {
        assert_non_null(harrow_new(f->thread, type));
        collect(f, 2, HARROW_COLLECT_FORCED);
        harrow_blocking_begin(f->thread);
        assert_true(eventually(is_set, &exit_hold.has_begun));
        harrow_blocking_end(f->thread);
    }
    harrow_wait_for_finalizers(f->thread);
    store_ordered(&exit_hold.may_end, true);
    crowd_leave(f);
    crowd_finish(crowd);
    assert_int_equal(pthread_key_delete(exit_key), 0);
}

static bool prefers_huge_pages(const struct fixture *f) {
    FILE *smaps = fopen("/proc/self/smaps", "r");
    assert_non_null(smaps);
    char line[4096], start[32];
    (void)snprintf(start, sizeof start, "%" PRIxPTR "-", space_of(f->heap)->map.base);
    for (bool is_found = false; fgets(line, sizeof line, smaps) && !(is_found && strstr(line, "VmFlags:"));)
        is_found |= strncmp(line, start, strlen(start)) == 0;
    assert_int_equal(fclose(smaps), 0);
    return strstr(line, " hg");
}

static void only_a_heap_that_has_grown_is_on_huge_pages(void **state) {
    char setting[64];
    if (!kernel_file_read("/sys/kernel/mm/transparent_hugepage", "enabled", setting, sizeof setting) ||
        getpagesize() != 4096)
        skip();
    struct fixture *f = fixture_start(state, "Gen0Size=16MB");
    make_garbage(f, MEGABYTES(3));
    assert_false(prefers_huge_pages(f));
    make_garbage(f, MEGABYTES(3));
    assert_true(prefers_huge_pages(f));
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    assert_false(prefers_huge_pages(f));

    f = fixture_start(state, "HugePages=true");
    new_node(f, 1);
    assert_true(prefers_huge_pages(f));
}

static void the_least_limit_holds_objects_of_every_kind_and_recovers(void **state) {
    enum { LENGTH = 5000 };
    for (int verifies = 0; verifies < 2; verifies++) {
        struct fixture *f =
            fixture_start(state, verifies ? "HeapHardLimit=4MB Verify=true" : "HeapHardLimit=4MB");
        for (int round = 0; round < 2; round++) {
            build_list(f, &f->roots[0], LENGTH);
            f->roots[1] = new_bytes(f, MEGABYTES(1));
            assert_non_null(harrow_new_pinned_array(f->thread, harrow_byte_array_type(f->heap), 100));
            make_garbage(f, MEGABYTES(8));
            size_t count = 0;
            f->roots[1] = NULL;
            for (struct node *node; (node = harrow_new(f->thread, f->node_type)); count++)
                harrow_store(f->thread, &node->left, f->roots[1]), f->roots[1] = node;
            assert_says(harrow_last_error(f->thread), "HeapHardLimit");
            assert_in_range((count + LENGTH) * NODE_BYTES, MEGABYTES(5) / 2, MEGABYTES(4));
            assert_in_range(load_relaxed(&space_of(f->heap)->account.peak_bytes), 0, MEGABYTES(4));
            assert_true(list_is_intact(f->roots[0], LENGTH));
            f->roots[1] = NULL;
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_WORKSTATION(a_heap_starts_with_one_thread_and_reads_few_files),
        ON_BOTH_BACKENDS(idle_heaps_take_little_memory_and_no_thread_each),
        ON_WORKSTATION(pressure_alone_starts_the_timer),
        ON_WORKSTATION(idle_heaps_take_no_share_from_a_busy_one),
        ON_WORKSTATION(nothing_waits_for_a_finalizer_thread_to_end),
        ON_WORKSTATION(only_a_heap_that_has_grown_is_on_huge_pages),
        ON_WORKSTATION(the_least_limit_holds_objects_of_every_kind_and_recovers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
