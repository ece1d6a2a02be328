/* Handles, registrations and types take memory that is no object. It counts toward the limit and the next
 * collection all the same, and nothing fails for want of it while a collection could free some. */
#include "hosts/native/native.h"
#include "instance/timer_thread.h"
#include "os/kernel_file.h"
#include "tests/support/child.h"
#include "tests/support/process.h"
#include "tests/support/sim/stepping.h"
#include "tests/support/watch.h"

#include <sys/resource.h>

static void do_nothing(harrow_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
}

static const harrow_type *define_node(struct fixture *f, unsigned flags, harrow_finalizer *finalizer) {
    harrow_type_spec spec = {.size = sizeof spec,
                             .bytes = sizeof(struct node),
                             .reference_offsets = &(size_t){offsetof(struct node, left)},
                             .reference_count = !(flags & HARROW_TYPE_CONSERVATIVE),
                             .flags = flags,
                             .finalizer = finalizer};
    return harrow_define_type(f->heap, &spec, NULL);
}

/* All of the limit stays committed. Half of the regions are free, but no whole granule is. */
static struct fixture *start_half_full(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=32MB Gen0Size=8MB Gen2Size=1GB Concurrent=false");
    for (void **array; (array = harrow_new_array(f->thread, harrow_reference_array_type(f->heap), 125));) {
        *(void **)harrow_elements(array) = f->roots[0];
        f->roots[0] = array;
    }
    for (void **link = &f->roots[0]; *link;) {
        void **next = harrow_elements(*link);
        if (address_of(*link) / REGION_BYTES % 2 == 0)
            link = next;
        else if (link == &f->roots[0])
            *link = *next;
        else
            harrow_store(f->thread, link, *next);
    }
    collect(f, 2, HARROW_COLLECT_FORCED);
    return f;
}

static void conservative_objects_are_listed_after_a_collection(void **state) {
    struct fixture *f = start_half_full(state);
    const harrow_type *type = define_node(f, HARROW_TYPE_CONSERVATIVE, NULL);
    for (size_t i = 0; i < 400000; i++)
        assert_non_null(harrow_new(f->thread, type));
}

/* harrow_guard is no safepoint, so an allocation must collect in time for it. */
static void guards_of_dead_objects_never_use_up_the_limit(void **state) {
    struct fixture *f = start_half_full(state);
    for (size_t i = 0; i < 400000; i++) {
        assert_true(harrow_guard(f->thread, new_node(f, i)));
        while (harrow_take_dead(f->thread))
            continue;
    }
}

static void make_classes(struct fixture *f, size_t count) {
    harrow_type_spec spec = {.size = sizeof spec, .name = "instance", .bytes = 32};
    for (size_t i = 0; i < count; i++) {
        const harrow_type *type =
            harrow_define_owned_type(f->thread, &spec, f->roots[1] = new_node(f, i), NULL);
        assert_non_null(type);
        assert_non_null(harrow_new(f->thread, type));
    }
}

static size_t owned_type_count(const struct fixture *f) {
    size_t count = 0;
    for (const harrow_type *type = f->heap->owned_types; type; type = type->next_owned)
        count++;
    return count;
}

static void types_whose_owners_die_young_do_not_pile_up(void **state) {
    enum { COUNT = 100000 };
    struct fixture *f = fixture_start(state, "Gen2Size=2MB Gen0MaxBudget=2MB Concurrent=false HeapCount=2");
    make_classes(f, COUNT);
    assert_in_range(owned_type_count(f), 1, COUNT / 2);
    make_classes(start_half_full(state), COUNT);
}

/* The objects alone come to less than gen0's budget. */
static void nor_do_they_when_the_program_keeps_collecting_gen0(void **state) {
    enum { FRAMES = 500, COUNT_PER_FRAME = 200 };
    struct fixture *f = fixture_start(state, "Gen2Size=2MB Gen0Size=8MB Concurrent=false");
    for (size_t i = 0; i < FRAMES; i++) {
        make_classes(f, COUNT_PER_FRAME);
        collect(f, 0, HARROW_COLLECT_FORCED);
    }
    assert_in_range(owned_type_count(f), 1, FRAMES * COUNT_PER_FRAME / 2);
}

/* Each collection finds all of gen2 dead, and revives it. */
static void what_guards_revive_does_not_raise_the_budget(void **state) {
    for (int is_background = 0; is_background < 2; is_background++) {
        struct fixture *f = fixture_start(state, "Gen2MinBudget=256KB");
        timer_thread_stop(&f->heap->instance);
        marker_take_over(f);
        f->roots[0] = new_references(f, 400);
        for (size_t i = 0; i < 400; i++) {
            void *buffer = new_bytes(f, 100000);
            harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + i, buffer);
            assert_true(harrow_guard(f->thread, buffer));
        }
        make_old(f);
        collect(f, 2, HARROW_COLLECT_FORCED);
        f->roots[0] = NULL;
        collect(f, 2, is_background ? HARROW_COLLECT_NON_BLOCKING : HARROW_COLLECT_FORCED);
        marker_run_to(f, CYCLE_IDLE);
        assert_true(fixture_stats(f).large_bytes > MEGABYTES(38));
        assert_in_range(fixture_stats(f).budget_bytes[2], 0, MEGABYTES(1));
    }
}

/* Gen0's gaps are of no use to it, and so no reason to try again. */
static void a_pinned_object_that_cannot_fit_fails_after_one_last_resort(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=20MB");
    new_handle(f, HARROW_HANDLE_PINNED, new_node(f, 0));
    const harrow_type *type = harrow_byte_array_type(f->heap);
    for (void *buffer; (buffer = harrow_new_pinned_array(f->thread, type, 8000));)
        new_handle(f, HARROW_HANDLE_STRONG, buffer);
    uint64_t count = fixture_stats(f).collections[2];
    assert_null(harrow_new_pinned_array(f->thread, type, 8000));
    assert_in_range(fixture_stats(f).collections[2] - count, 1, 3);
}

static void fill_twice(struct fixture *f, const harrow_type *type) {
    uint64_t data_kib = 0;
    assert_true(kernel_file_read_field("/proc/self", "status", "VmData:", &data_kib));
    assert_int_equal(setrlimit(RLIMIT_DATA, &(struct rlimit){data_kib * 1024 + MEGABYTES(40), RLIM_INFINITY}),
                     0);
    for (int round = 0; round < 2; round++) {
        size_t count = 0;
        f->roots[0] = NULL;
        for (struct node *node; (node = harrow_new(f->thread, type)); count++) {
            harrow_store(f->thread, &node->left, f->roots[0]);
            f->roots[0] = node;
        }
        assert_true(count > 100000);
        assert_says(harrow_last_error(f->thread), "ulimit -d");
    }
}

static void fill_with_conservative_objects(void **state) {
    struct fixture *f = fixture_start(state, "Concurrent=false");
    fill_twice(f, define_node(f, HARROW_TYPE_CONSERVATIVE, NULL));
}

/* By the time that there is something to finalize, the system has no memory for another thread. */
static void fill_with_finalizable_objects(void **state) {
    struct fixture *f = fixture_start(state, "Concurrent=false");
    fill_twice(f, define_node(f, 0, do_nothing));
}

static void a_heap_that_the_system_refuses_recovers(void **state) {
    if (UNDER_SANITIZER)
        return; /* which cannot do without memory of its own */
    assert_int_equal(run_in_child(fill_with_conservative_objects, state).status, 0);
    assert_int_equal(run_in_child(fill_with_finalizable_objects, state).status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_WORKSTATION(a_heap_that_the_system_refuses_recovers),
        ON_BOTH_BACKENDS(conservative_objects_are_listed_after_a_collection),
        ON_BOTH_BACKENDS(guards_of_dead_objects_never_use_up_the_limit),
        ON_BOTH_BACKENDS(types_whose_owners_die_young_do_not_pile_up),
        ON_WORKSTATION(nor_do_they_when_the_program_keeps_collecting_gen0),
        ON_BOTH_BACKENDS(what_guards_revive_does_not_raise_the_budget),
        ON_WORKSTATION(a_pinned_object_that_cannot_fit_fails_after_one_last_resort),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
