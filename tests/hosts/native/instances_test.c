/* Several heaps in one process, side by side and one after another. */
#include "tests/support/fixture.h"
#include "tests/support/process.h"

#include <malloc.h>

enum { LIST_LENGTH = 10000 };

static void heaps_are_independent(void **state) {
    struct fixture *limited = fixture_start(state, "HeapHardLimit=64MB Verify=true");
    build_list(limited, &limited->roots[0], LIST_LENGTH);
    uint64_t collections = fixture_stats(limited).collections[0];
    harrow_blocking_begin(limited->thread);

    void *other_state;
    assert_int_equal(fixture_on_server(&other_state), 0);
    struct fixture *other = fixture_start(&other_state, "Verify=true");
    build_list(other, &other->roots[0], LIST_LENGTH);
    new_bytes(other, MEGABYTES(100));
    collect(other, 2, HARROW_COLLECT_AGGRESSIVE);
    assert_true(list_is_intact(other->roots[0], LIST_LENGTH));
    assert_int_equal(harrow_generation_of(other->thread, limited->roots[0]), -1);
    assert_int_equal(fixture_stats(limited).collections[0], collections);
    fixture_finish(&other_state);

    harrow_blocking_end(limited->thread);
    assert_null(harrow_new_array(limited->thread, harrow_byte_array_type(limited->heap), MEGABYTES(100)));
    collect(limited, 2, HARROW_COLLECT_AGGRESSIVE);
    assert_true(list_is_intact(limited->roots[0], LIST_LENGTH));
}

static void *churn(void *fixture) {
    struct fixture *f = fixture;
    f->thread = harrow_attach(f->heap, HARROW_ATTACH_EXACT);
    for (int round = 0; round < 12; round++) {
        build_list(f, &f->roots[0], LIST_LENGTH);
        harrow_collect(f->thread, round % 3, HARROW_COLLECT_COMPACTING);
    }
    harrow_detach(f->thread);
    f->thread = NULL;
    return NULL;
}

static void heaps_collect_at_the_same_time(void **state) {
    enum { HEAP_COUNT = 4 };
    struct fixture fixtures[HEAP_COUNT];
    pthread_t threads[HEAP_COUNT];
    for (size_t i = 0; i < HEAP_COUNT; i++) {
        fixtures[i] = *(struct fixture *)*state;
        struct fixture *f = fixture_start(&(void *){&fixtures[i]}, "Gen0Size=256KB RegionRange=1GB");
        harrow_detach(f->thread);
    }
    for (size_t i = 0; i < HEAP_COUNT; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, &fixtures[i]), 0);
    for (size_t i = 0; i < HEAP_COUNT; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
        assert_true(list_is_intact(fixtures[i].roots[0], LIST_LENGTH));
        harrow_destroy(fixtures[i].heap);
    }
}

static void do_nothing(harrow_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
}

/* Starts every thread of the heap's, and leaves objects, handles, roots and a cycle for it to clear away. */
static void replace_heap(void **state) {
    struct fixture *f = fixture_start(state, "EventLog=/dev/null LatencyMode=SustainedLowLatency");
    harrow_type_spec spec = {
        .size = sizeof spec, .name = "mortal", .bytes = sizeof(harrow_object), .finalizer = do_nothing};
    const harrow_type *mortal = harrow_define_type(f->heap, &spec, NULL);
    assert_non_null(harrow_new(f->thread, mortal));
    f->roots[0] = harrow_new_pinned(f->thread, mortal);
    build_list(f, &f->roots[1], LIST_LENGTH);
    for (harrow_handle_kind kind = HARROW_HANDLE_STRONG; kind <= HARROW_HANDLE_DEPENDENT; kind++)
        assert_non_null(harrow_handle_new(f->thread, kind, new_bytes(f, KILOBYTES(100))));
    collect(f, 2, HARROW_COLLECT_FORCED);
    harrow_wait_for_finalizers(f->thread);
    collect(f, 2, HARROW_COLLECT_NON_BLOCKING);
}

static void live_through_heaps(const struct fixture *model, int count) {
    struct fixture f = *model;
    for (int i = 0; i < count; i++)
        replace_heap(&(void *){&f});
    harrow_destroy(f.heap);
}

/* The kernel lists a thread for a moment after it has been joined. */
static bool has_no_more_threads_than(const void *count) {
    return process_thread_count() <= *(const size_t *)count;
}

/* LeakSanitizer checks malloc's blocks when the program ends. */
static void destroying_a_heap_leaves_nothing_behind(void **state) {
    enum { HEAP_COUNT = UNDER_SANITIZER ? 15 : 100 };
    size_t descriptors = process_descriptor_count();
    live_through_heaps(*state, 5); /* the C library keeps some stacks and arenas for later threads */
    size_t threads = process_thread_count(), mappings = process_mapping_count();
    size_t address_bytes = process_address_space_bytes(), resident_bytes = process_resident_bytes();

    live_through_heaps(*state, HEAP_COUNT);
    assert_true(eventually(has_no_more_threads_than, &threads));
    assert_int_equal(process_descriptor_count(), descriptors);
    if (UNDER_SANITIZER)
        return;
    /* Each bound is less than the smallest mapping of a heap would add up to. */
    assert_in_range(process_mapping_count(), 0, mappings + HEAP_COUNT / 4);
    assert_in_range(process_address_space_bytes(), 0, address_bytes + HEAP_COUNT * MEGABYTES(1));
    assert_in_range(process_resident_bytes(), 0, resident_bytes + MEGABYTES(2));
}

static void a_heap_that_fails_to_start_leaves_nothing_behind(void **state) {
    (void)state;
    harrow_config *config = harrow_config_new();
    assert_true(harrow_config_set(config, "EventLog", "/dev/null/log", NULL));
    assert_true(harrow_config_set(config, "Server", "true", NULL));
    harrow_error error;
    size_t address_bytes = process_address_space_bytes();
    for (int i = 0; i < 10; i++)
        assert_null(harrow_create(config, &error));
    harrow_config_free(config);
    assert_says(error.message, "cannot write /dev/null/log");
    assert_in_range(process_address_space_bytes(), 0, address_bytes + MEGABYTES(1024));
}

int main(void) {
    mallopt(M_ARENA_MAX, 1); /* or threads that happen to overlap reserve 64 MB each */
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(heaps_are_independent),
        ON_BOTH_BACKENDS(heaps_collect_at_the_same_time),
        ON_BOTH_BACKENDS(destroying_a_heap_leaves_nothing_behind),
        cmocka_unit_test(a_heap_that_fails_to_start_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
