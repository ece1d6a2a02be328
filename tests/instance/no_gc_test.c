/* A no-GC region that was granted holds, however the program spends what it was promised. */
#include "hosts/native/native.h"
#include "instance/allocate.h"
#include "tests/support/random.h"
#include "tests/support/watch.h"

#include <semaphore.h>

enum { ARRAY_OVERHEAD_BYTES = 8 + sizeof(harrow_array) };

typedef void *array_allocator(harrow_thread *thread, const harrow_type *type, size_t length);

static void *new_movable_array(harrow_thread *thread, const harrow_type *type, size_t length) {
    return harrow_new_array(thread, type, length);
}

/* The sizes are of whole objects. */
static void spend(struct fixture *f, array_allocator *allocate, size_t bytes, size_t least_bytes,
                  size_t most_bytes) {
    struct random random = {1};
    for (size_t size; (size = round_up(random_between(&random, least_bytes, most_bytes), 8)) <= bytes;
         bytes -= size)
        assert_non_null(allocate(f->thread, harrow_byte_array_type(f->heap), size - ARRAY_OVERHEAD_BYTES));
}

static void assert_region_held(struct fixture *f) {
    assert_int_equal(harrow_end_no_gc_region(f->thread), HARROW_NO_GC_OK);
}

static void it_holds_for_objects_of_any_size_and_kind(void **state) {
    struct fixture *f = fixture_start(state, "");
    for (size_t bytes = 1000; bytes <= 10000000; bytes *= 10) {
        for (int is_pinned = 0; is_pinned < 2; is_pinned++) {
            assert_int_equal(harrow_begin_no_gc_region(f->thread, bytes), HARROW_NO_GC_OK);
            spend(f, is_pinned ? harrow_new_pinned_array : new_movable_array, bytes, 24, 100);
            spend(f, new_movable_array, bytes, 85000, 85100);
            assert_region_held(f);
        }
    }
}

static void pinned_objects_can_overrun_it(void **state) {
    struct fixture *f = fixture_start(state, "");
    assert_int_equal(harrow_begin_no_gc_region(f->thread, MEGABYTES(1)), HARROW_NO_GC_OK);
    spend(f, harrow_new_pinned_array, MEGABYTES(2), 24, 100);
    assert_int_equal(harrow_end_no_gc_region(f->thread), HARROW_NO_GC_OVERRUN);
}

/* Returns its size. */
static size_t begin_largest_region(struct fixture *f) {
    size_t bytes = fixture_stats(f).limit_bytes / 2;
    while (harrow_begin_no_gc_region(f->thread, bytes) == HARROW_NO_GC_NO_MEMORY)
        bytes -= MEGABYTES(1);
    assert_true(bytes >= MEGABYTES(4));
    return bytes;
}

/* Pins hold most of the limit's regions, and large objects most of its granules. The largest region that is
 * granted must still hold. */
static void it_is_granted_only_room_that_is_really_there(void **state) {
    enum { COUNT = 120 };
    struct fixture *f = fixture_start(state, "HeapHardLimit=96MB Gen0Size=16MB LOHThreshold=256KB");
    for (size_t i = 0; i < COUNT; i++) {
        new_handle(f, HARROW_HANDLE_PINNED, new_bytes(f, 8));
        new_bytes(f, KILOBYTES(150));
    }
    for (size_t i = 0; i < COUNT; i++) {
        void *array = new_bytes(f, KILOBYTES(300));
        if (i % 2)
            new_handle(f, HARROW_HANDLE_PINNED, array);
    }
    size_t bytes = begin_largest_region(f);
    spend(f, new_movable_array, bytes, KILOBYTES(171), KILOBYTES(175));
    spend(f, new_movable_array, bytes, KILOBYTES(600), KILOBYTES(700));
    assert_region_held(f);
}

static void do_nothing(harrow_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
}

/* Being conservative takes a handle, and so does having a finalizer, which needs a header. */
static void it_has_room_for_the_handles_of_the_smallest_objects(void **state) {
    static const harrow_format headerless = {.size = sizeof headerless, .flags = HARROW_FORMAT_NO_HEADER};
    for (int variant = 0; variant < 3; variant++) {
        struct fixture *f =
            fixture_start_with_format(state, "HeapHardLimit=96MB", variant == 1 ? &headerless : NULL);
        harrow_type_spec spec = {.size = sizeof spec,
                                 .bytes = 16,
                                 .flags = HARROW_TYPE_CONSERVATIVE,
                                 .finalizer = variant == 2 ? do_nothing : NULL};
        const harrow_type *type = harrow_define_type(f->heap, &spec, NULL);
        assert_non_null(type);
        size_t bytes = begin_largest_region(f);
        spend(f, new_movable_array, bytes, KILOBYTES(600), KILOBYTES(700));
        for (size_t i = 0; i < bytes / type->layout.base_bytes; i++)
            assert_non_null(harrow_new(f->thread, type));
        assert_region_held(f);
    }
}

static void allocate_from(struct fixture *f, struct allocation_context *context, size_t bytes) {
    struct object *array = instance_allocate(&f->heap->instance, context, bytes, 0, 0);
    *array =
        (struct object){&harrow_byte_array_type(f->heap)->layout, (uint32_t)(bytes - ARRAY_OVERHEAD_BYTES)};
}

/* Two threads that take spans in turn can hand back none of what they leave unused. */
static void it_holds_for_objects_that_waste_half_of_each_span(void **state) {
    static const size_t cases[][2] = {{NO_GC_SPAN_BYTES / 2 + 8, NO_GC_SPAN_BYTES / 2 + 8},
                                      {104, NO_GC_SPAN_BYTES - 40}};
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        struct fixture *f = fixture_start(state, "HeapHardLimit=96MB");
        size_t bytes = begin_largest_region(f), turns = bytes / (cases[c][0] + cases[c][1]) * 2;
        spend(f, new_movable_array, bytes, KILOBYTES(600), KILOBYTES(700));
        struct allocation_context contexts[2] = {0};
        for (size_t i = 0; i < turns && load_relaxed(&f->heap->instance.no_gc.is_active); i++)
            allocate_from(f, &contexts[i % 2], cases[c][i / 2 % 2]);
        assert_region_held(f);
        instance_retire_context(&f->heap->instance, &contexts[0]);
        instance_retire_context(&f->heap->instance, &contexts[1]);
    }
}

struct crowd {
    harrow_heap *heap;
    sem_t has_allocated, may_go_on[2];
};

static void *allocate_much_then_little(void *argument) {
    struct crowd *crowd = argument;
    harrow_thread *thread = harrow_attach(crowd->heap, HARROW_ATTACH_EXACT);
    for (size_t i = 0; i < 300; i++)
        CHECK(harrow_new_array(thread, harrow_byte_array_type(crowd->heap), 200));
    for (int turn = 0; turn < 2; turn++) {
        CHECK(harrow_new_array(thread, harrow_byte_array_type(crowd->heap), 8));
        harrow_blocking_begin(thread);
        sem_post(&crowd->has_allocated);
        sem_wait(&crowd->may_go_on[turn]);
        harrow_blocking_end(thread);
    }
    harrow_detach(thread);
    return NULL;
}

/* Their spans together are several times the region. */
static void it_holds_for_many_threads_that_were_busy(void **state) {
    enum { COUNT = 100 };
    struct fixture *f = fixture_start(state, "Gen0Size=16MB");
    struct crowd crowd = {.heap = f->heap};
    sem_init(&crowd.has_allocated, 0, 0);
    sem_init(&crowd.may_go_on[0], 0, 0);
    sem_init(&crowd.may_go_on[1], 0, 0);
    pthread_t threads[COUNT];
    harrow_blocking_begin(f->thread);
    for (size_t i = 0; i < COUNT; i++) {
        CHECK(pthread_create(&threads[i], NULL, allocate_much_then_little, &crowd) == 0);
        sem_wait(&crowd.has_allocated);
    }
    harrow_blocking_end(f->thread);
    harrow_no_gc_status begun = harrow_begin_no_gc_region(f->thread, KILOBYTES(16));
    harrow_blocking_begin(f->thread);
    for (size_t i = 0; i < COUNT; i++) {
        sem_post(&crowd.may_go_on[0]);
        sem_wait(&crowd.has_allocated);
    }
    for (size_t i = 0; i < COUNT; i++)
        sem_post(&crowd.may_go_on[1]);
    harrow_blocking_end(f->thread);
    for (size_t i = 0; i < COUNT; i++)
        fixture_join(f, threads[i]);
    assert_int_equal(begun, HARROW_NO_GC_OK);
    assert_region_held(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(it_holds_for_objects_of_any_size_and_kind),
        ON_BOTH_BACKENDS(pinned_objects_can_overrun_it),
        ON_BOTH_BACKENDS(it_is_granted_only_room_that_is_really_there),
        ON_WORKSTATION(it_has_room_for_the_handles_of_the_smallest_objects),
        ON_WORKSTATION(it_holds_for_objects_that_waste_half_of_each_span),
        ON_BOTH_BACKENDS(it_holds_for_many_threads_that_were_busy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
