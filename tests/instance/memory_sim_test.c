/* Ordinary programs that could waste memory, and the settings that bound it. Each test counts bytes. */
#include "core/heap/pool.h"
#include "core/heap/touching.h"
#include "hosts/native/native.h"
#include "os/wait.h"
#include "tests/support/child.h"
#include "tests/support/process.h"
#include "tests/support/random.h"
#include "tests/support/semaphore.h"
#include "tests/support/sim/stepping.h"
#include "tests/support/watch.h"

static size_t committed_bytes(const struct fixture *f) {
    return fixture_stats(f).committed_bytes;
}

/* ---- Gen2 ---- */

static void buffers_that_come_and_go_during_a_cycle_are_freed_by_it(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true Gen2Size=1GB");
    marker_take_over(f);
    f->roots[0] = new_node(f, 0);
    make_old(f);
    marker_start(f);
    marker_run_to(f, CYCLE_FINISHING);
    harrow_store(f->thread, &((struct node *)f->roots[0])->left, new_bytes(f, MEGABYTES(1)));
    for (int i = 0; i < 20; i++)
        f->roots[1] = new_bytes(f, MEGABYTES(1));
    marker_run_to(f, CYCLE_IDLE);
    assert_int_equal(fixture_stats(f).large_bytes / MEGABYTES(1), 2);
}

/* About 16 MB live. Entries of mixed sizes are replaced at random, which leaves small gaps everywhere. */
static void churn_a_table(struct fixture *f, size_t replacements) {
    enum { SLOTS = 60000 };
    struct random random = {1};
    void **table = harrow_elements(f->roots[0] = new_references(f, SLOTS));
    for (size_t i = 0; i < SLOTS + replacements; i++) {
        size_t slot = i < SLOTS ? i : random_below(&random, SLOTS);
        assert_true(!table[slot] || *(size_t *)harrow_elements(table[slot]) == slot);
        void *entry = new_bytes(f, random_between(&random, 8, 480));
        *(size_t *)harrow_elements(entry) = slot;
        harrow_store(f->thread, &table[slot], entry);
    }
}

static void survivors_fill_small_gaps(void **state) {
    enum { SLOTS = 100000, REPLACED_ONE_IN = 5 };
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=32MB Gen2Size=1GB PauseGoal=none");
    struct random random = {1};
    void **table = harrow_elements(f->roots[0] = new_references(f, SLOTS));
    for (size_t i = 0; i < SLOTS; i++)
        harrow_store(f->thread, &table[i], new_bytes(f, random_between(&random, 100, 400)));
    make_old(f);
    for (size_t i = 0; i < SLOTS; i += REPLACED_ONE_IN)
        harrow_store(f->thread, &table[i], NULL);
    collect(f, 2, HARROW_COLLECT_FORCED);
    size_t footprint_bytes = space_old_footprint_bytes(space_of(f->heap));
    for (size_t i = 0; i < SLOTS; i += 2 * (size_t)REPLACED_ONE_IN)
        harrow_store(f->thread, &table[i], new_bytes(f, random_between(&random, 100, 300)));
    collect(f, 1, HARROW_COLLECT_FORCED);
    collect(f, 1, HARROW_COLLECT_FORCED);
    assert_int_equal(harrow_generation_of(f->thread, table[0]), 2);
    assert_int_equal(space_old_footprint_bytes(space_of(f->heap)), footprint_bytes);
}

static void a_soft_limit_is_aimed_under_and_never_fails(void **state) {
    size_t peak_bytes[2];
    const char *settings[] = {"Concurrent=false Gen2MinBudget=40MB",
                              "Concurrent=false Gen2MinBudget=40MB HeapSoftLimit=36MB"};
    for (size_t i = 0; i < 2; i++) {
        churn_a_table(fixture_start(state, settings[i]), 200000);
        peak_bytes[i] = fixture_stats(*state).peak_committed_bytes;
    }
    assert_true(peak_bytes[0] > MEGABYTES(48));
    assert_in_range(peak_bytes[1], 0, MEGABYTES(42));

    struct fixture *f = *state;
    assert_true(fixture_reconfigure(f, "Concurrent=false HeapSoftLimit=1MB", NULL));
    uint64_t count = fixture_stats(f).collections[2];
    churn_a_table(f, 50000);
    assert_in_range(fixture_stats(f).collections[2] - count, 1, 30);
}

/* What is committed beside the objects, once 300 MB of them have come in pieces of `bytes`. */
static size_t idle_bytes_after_growing(void **state, const char *settings, size_t bytes) {
    struct fixture *f = fixture_start(state, settings);
    void **table = harrow_elements(f->roots[0] = new_references(f, MEGABYTES(300) / KILOBYTES(16)));
    for (size_t i = 0; i < MEGABYTES(300) / bytes; i++) {
        void *entry = new_bytes(f, bytes);
        harrow_store(f->thread, &table[i], entry);
        new_node(f, i);
    }
    struct space *space = f->heap->instance.space;
    make_garbage(f, MEGABYTES(4));
    touch_ahead(space);
    return pool_idle_bytes(space);
}

static void memory_is_touched_ahead_only_for_small_objects_and_within_a_soft_limit(void **state) {
    assert_true(idle_bytes_after_growing(state, "", KILOBYTES(16)) >= MEGABYTES(8));
    assert_true(idle_bytes_after_growing(state, "", MEGABYTES(1)) < MEGABYTES(8));
    assert_true(idle_bytes_after_growing(state, "HeapSoftLimit=300MB", KILOBYTES(16)) < MEGABYTES(8));
}

static void thrash_until_refused(void **state) {
    enum { SLOTS = 80000, ENTRY_BYTES = 1000 };
    struct fixture *f = fixture_start(state, "HeapHardLimit=64MB");
    const harrow_type *type = harrow_byte_array_type(f->heap);
    f->roots[0] = new_references(f, SLOTS);
    size_t count = 0;
    struct random random = {1};
    for (void *entry; (entry = harrow_new_array(f->thread, type, ENTRY_BYTES));)
        harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + count++, entry);
    /* Not sooner: it could be refused before the heap is full, and then have room. */
    assert_true(fixture_reconfigure(f, "HeapHardLimit=64MB OverheadLimit=10%", NULL));
    /* Several regions, so that a compaction always frees one; and well under a tenth of the limit. */
    for (size_t freed = 0; freed < 2000; freed++)
        harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + --count, NULL);
    for (void *entry; (entry = harrow_new_array(f->thread, type, ENTRY_BYTES));)
        harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + random_below(&random, count), entry);
    assert_says(harrow_last_error(f->thread), "OverheadLimit");
    f->roots[0] = NULL;
    make_garbage(f, MEGABYTES(64));
}

static void thrashing_is_reported_once_and_can_fail(void **state) {
    struct child_outcome outcome = run_in_child(thrash_until_refused, state);
    assert_int_equal(outcome.status, 0);
    assert_says(outcome.errors, "bytes are live, and the limit is 67108864 bytes");
    assert_ptr_equal(strchr(outcome.errors, '\n'), strrchr(outcome.errors, '\n'));
}

/* ---- Handles and finalizers ---- */

static void empty_blocks_of_handles_are_given_back(void **state) {
    enum { COUNT = 200000, KEPT_ONE_IN = 50000 };
    static harrow_handle *handles[COUNT];
    struct fixture *f = fixture_start(state, "Verify=true");
    f->roots[0] = new_node(f, 7);
    make_old(f);
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    size_t before_bytes = committed_bytes(f);
    for (harrow_handle_kind kind = HARROW_HANDLE_SHORT_WEAK; kind <= HARROW_HANDLE_LONG_WEAK; kind++) {
        for (size_t i = 0; i < COUNT; i++)
            handles[i] = new_handle(f, kind, f->roots[0]);
        assert_true(committed_bytes(f) >= before_bytes + COUNT * sizeof(struct handle));
        for (size_t i = 0; i < COUNT; i++)
            harrow_handle_free(i % KEPT_ONE_IN ? handles[i] : NULL);
        collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
        assert_in_range(committed_bytes(f), 0, before_bytes + KILOBYTES(64));
        for (size_t i = 0; i < COUNT; i += KEPT_ONE_IN)
            assert_ptr_equal(harrow_handle_get(handles[i]), f->roots[0]);
    }
}

static void finalize_slowly(harrow_thread *thread, void *object, void *gate) {
    harrow_blocking_begin(thread);
    if (gate)
        semaphore_wait(gate), semaphore_post(gate);
    sleep_ns(NS_PER_US);
    harrow_blocking_end(thread);
    harrow_keep_alive(object);
}

/* Returns how many of 20 KB each it could make. */
static size_t drop_finalizables(struct fixture *f, size_t count, struct semaphore *gate) {
    harrow_type_spec spec = {
        .size = sizeof spec, .bytes = 20000, .finalizer = finalize_slowly, .finalizer_data = gate};
    const harrow_type *type = harrow_define_type(f->heap, &spec, NULL);
    size_t made = 0;
    while (made < count && harrow_new(f->thread, type))
        made++;
    return made;
}

static void a_thread_does_not_outrun_the_finalizers(void **state) {
    enum { COUNT = 15000 };
    struct fixture *f = fixture_start(state, "Gen0Size=1MB Gen1Size=2MB Gen2Size=4MB Concurrent=false");
    assert_int_equal(drop_finalizables(f, COUNT, NULL), COUNT);
    assert_in_range(fixture_stats(f).peak_committed_bytes, 0, COUNT * (size_t)20000 / 2);
    assert_int_equal(drop_finalizables(fixture_start(state, "HeapHardLimit=64MB"), COUNT / 3, NULL),
                     COUNT / 3);
}

static void a_blocked_finalizer_brings_out_of_memory_and_no_deadlock(void **state) {
    static struct semaphore gate;
    struct fixture *f = fixture_start(state, "HeapHardLimit=32MB");
    size_t made = drop_finalizables(f, 5000, &gate);
    semaphore_post(&gate);
    assert_in_range(made, 1000, 1700);
    harrow_wait_for_finalizers(f->thread);
    assert_int_equal(drop_finalizables(f, 2000, NULL), 2000);
}

/* ---- Nurseries in use ---- */

struct crowd {
    harrow_heap *heap;
    bool must_stop; /* atomic */
};

static void *allocate_until_stopped(void *argument) {
    struct crowd *crowd = argument;
    harrow_thread *thread = harrow_attach(crowd->heap, HARROW_ATTACH_EXACT);
    while (!load_relaxed(&crowd->must_stop)) {
        CHECK(harrow_new_array(thread, harrow_byte_array_type(crowd->heap), 30000));
        thread_yield();
    }
    harrow_detach(thread);
    return NULL;
}

static bool uses_three_heaps(const void *f) {
    return fixture_stats(f).active_heaps == 3;
}

static void the_heaps_in_use_follow_the_threads(void **state) {
    enum { THREADS = 6 };
    assert_int_equal(fixture_stats(fixture_start(state, "DynamicAdaptationMode=0")).active_heaps, 4);
    assert_int_equal(fixture_stats(fixture_start(state, "HeapCount=2")).active_heaps, 2);
    struct fixture *f = fixture_start(state, "MaxHeapCount=3 Gen0MaxBudget=1MB");
    make_garbage(f, MEGABYTES(4));
    assert_int_equal(fixture_stats(f).active_heaps, 1);
    assert_int_equal(fixture_stats(f).heaps, 4);

    struct crowd crowd = {.heap = f->heap};
    thread_id threads[THREADS];
    harrow_blocking_begin(f->thread);
    for (size_t i = 0; i < THREADS; i++)
        CHECK(thread_start(&threads[i], allocate_until_stopped, &crowd) == 0);
    bool has_grown = eventually(uses_three_heaps, f);
    store_relaxed(&crowd.must_stop, true);
    for (size_t i = 0; i < THREADS; i++)
        thread_join(threads[i]);
    harrow_blocking_end(f->thread);
    assert_true(has_grown);
    for (int i = 0; i < 1200; i++)
        new_bytes(f, 40000);
    assert_int_equal(fixture_stats(f).active_heaps, 1);
}

/* Else a full heap would need a last resort for each span that a thread takes. */
static void every_nurserys_gaps_are_used_after_a_last_resort(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=64MB Gen0Size=32MB DynamicAdaptationMode=0");
    struct space *space = f->heap->instance.space;
    f->roots[0] = new_bytes(f, MEGABYTES(48));
    assert_null(harrow_new_array(f->thread, harrow_byte_array_type(f->heap), MEGABYTES(48)));
    for_each_nursery(nursery, space) {
        struct allocation_context context = {0};
        assert_true(context_take_span(space, &context, nursery, NODE_BYTES, NODE_BYTES));
        context_retire(space, &context);
    }

    bool are_all_used = false;
    for (uint64_t count = fixture_stats(f).collections[0]; fixture_stats(f).collections[0] == count;
         new_bytes(f, KILOBYTES(1))) {
        are_all_used = true;
        for_each_nursery(nursery, space) are_all_used &= nursery->gen0->live_bytes >= REGION_BYTES / 2;
    }
    assert_true(are_all_used);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(buffers_that_come_and_go_during_a_cycle_are_freed_by_it),
        ON_BOTH_BACKENDS(survivors_fill_small_gaps),
        ON_WORKSTATION(a_soft_limit_is_aimed_under_and_never_fails),
        ON_WORKSTATION(memory_is_touched_ahead_only_for_small_objects_and_within_a_soft_limit),
        ON_WORKSTATION(thrashing_is_reported_once_and_can_fail),
        ON_BOTH_BACKENDS(empty_blocks_of_handles_are_given_back),
        ON_BOTH_BACKENDS(a_thread_does_not_outrun_the_finalizers),
        ON_WORKSTATION(a_blocked_finalizer_brings_out_of_memory_and_no_deadlock),
        ON_SERVER(the_heaps_in_use_follow_the_threads),
        ON_SERVER(every_nurserys_gaps_are_used_after_a_last_resort),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
