/* The pages that a heap takes, as the kernel counts them. */
#include "core/collect/locking.h"
#include "core/collect/trimming.h"
#include "hosts/native/native.h"
#include "os/kernel_file.h"
#include "os/pages.h"
#include "tests/support/fixture.h"
#include "tests/support/process.h"

static size_t resident_bytes_between(const void *low, const void *high) {
    uintptr_t from = round_down(address_of(low), GRANULE_BYTES);
    return pages_resident_bytes((void *)from, round_up(address_of(high), GRANULE_BYTES) - from);
}

static void large_arrays_that_are_barely_written_take_little_memory(void **state) {
    enum { COUNT = 60 };
    struct fixture *f = fixture_start(state, "Gen2Size=1GB");
    void **arrays = harrow_elements(
        f->roots[0] = harrow_new_pinned_array(f->thread, harrow_reference_array_type(f->heap), COUNT));
    for (size_t i = 0; i < COUNT; i++)
        harrow_store(f->thread, &arrays[i], new_bytes(f, KILOBYTES(900)));
    assert_in_range(resident_bytes_between(arrays[COUNT - 1], arrays[0]), 0, COUNT * KILOBYTES(128));
}

static void long_gaps_between_pinned_objects_are_given_back(void **state) {
    enum { COUNT = 4000, KEPT_ONE_IN = 100 };
    struct fixture *f = fixture_start(state, "Gen2Size=1GB HugePages=false");
    void **kept = harrow_elements(f->roots[0] = new_references(f, 20000));
    for (size_t i = 0; i < COUNT; i++) {
        void *array = harrow_new_pinned_array(f->thread, harrow_byte_array_type(f->heap), 4096);
        memset(harrow_elements(array), 7, 4096);
        if (i % KEPT_ONE_IN == 0)
            harrow_store(f->thread, &kept[i / KEPT_ONE_IN], array);
    }
    collect(f, 2, HARROW_COLLECT_FORCED);
    harrow_blocking_begin(f->thread);
    collector_lock(collector_of(f->heap));
    collector_discard_free_pages(collector_of(f->heap));
    collector_unlock(collector_of(f->heap));
    harrow_blocking_end(f->thread);
    assert_in_range(resident_bytes_between(kept[0], kept[COUNT / KEPT_ONE_IN - 1]), 0, COUNT * 4096 / 2);
    for (size_t i = 0; i < COUNT / KEPT_ONE_IN; i++)
        assert_int_equal(
            ((uint8_t *)harrow_elements(kept[i]))[0] + ((uint8_t *)harrow_elements(kept[i]))[4095], 14);
}

static size_t writable_bytes(void) {
    uint64_t kib = 0;
    assert_true(kernel_file_read_field("/proc/self", "status", "VmData:", &kib));
    return kib * 1024;
}

static void only_what_is_in_use_is_writable(void **state) {
    size_t before_bytes = writable_bytes();
    struct fixture *f = fixture_start(state, "");
    size_t started_bytes = writable_bytes(), mapping_count = process_mapping_count();
    for (size_t i = 0; i < FIXTURE_ROOT_COUNT; i++)
        f->roots[i] = new_bytes(f, MEGABYTES(100));
    assert_true(writable_bytes() > started_bytes + MEGABYTES(700));
    if (UNDER_SANITIZER)
        return;
    assert_in_range(excess(started_bytes, before_bytes), 0, MEGABYTES(100)); /* threads' stacks, mostly */
    assert_in_range(excess(process_mapping_count(), mapping_count), 0, 80);
    memset(f->roots, 0, sizeof f->roots);
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    assert_in_range(writable_bytes(), 0, started_bytes + MEGABYTES(150));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_WORKSTATION(large_arrays_that_are_barely_written_take_little_memory),
        ON_WORKSTATION(long_gaps_between_pinned_objects_are_given_back),
        ON_BOTH_BACKENDS(only_what_is_in_use_is_writable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
