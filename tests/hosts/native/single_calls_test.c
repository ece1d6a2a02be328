/* Single calls that could cost far more than they should, and the shortcuts that keep them cheap: suppressed
 * finalizers, registrations without a lock, waiting for finalizers, no-GC regions, removing roots and long
 * copies. What is counted is work, not time. */
#include "core/refs/handle_blocks.h"
#include "hosts/native/native.h"
#include "tests/support/fixture.h"
#include "tests/support/process.h"
#include "tests/support/random.h"
#include "tests/support/watch.h"

#include <sched.h>
#include <semaphore.h>
#include <time.h>

static harrow_collection_info last_collection(struct fixture *f) {
    harrow_collection_info info = {.size = sizeof info};
    assert_true(harrow_get_last_collection(f->heap, HARROW_COLLECTION_ANY, &info));
    return info;
}

/* ---- Finalization ---- */

static const harrow_type *finalizable_type(struct fixture *f, harrow_finalizer *finalizer, void *data) {
    harrow_type_spec spec = {.size = sizeof spec,
                             .name = "finalizable",
                             .bytes = sizeof(struct node),
                             .finalizer = finalizer,
                             .finalizer_data = data};
    const harrow_type *type = harrow_define_type(f->heap, &spec, NULL);
    assert_non_null(type);
    return type;
}

static void count_run(harrow_thread *thread, void *object, void *runs) {
    (void)thread;
    ((uint8_t *)runs)[((struct node *)object)->value]++;
}

static struct node *new_finalizable(harrow_thread *thread, const harrow_type *type, uint64_t value) {
    struct node *node = harrow_new(thread, type);
    CHECK(node);
    node->value = value;
    return node;
}

/* Spare registrations too, which are empty. The lock keeps the timer from releasing a block meanwhile. */
static size_t handles_in_use(struct fixture *f) {
    size_t count = 0;
    for (struct handle_chunk *chunk = load_acquire(&collector_handles(collector_of(f->heap))->chunks); chunk;
         chunk = chunk->next) {
        lock_acquire(&chunk->shard->lock);
        for (struct handle_group *group = chunk->groups; group < chunk->groups + GROUPS_PER_CHUNK; group++)
            for (uint64_t blocks = group->with_members[SET_IN_USE]; blocks; blocks &= blocks - 1)
                count += HANDLES_PER_BLOCK - lowest_block(group, blocks)->free_count;
        lock_release(&chunk->shard->lock);
    }
    return count;
}

static void suppressed_finalizers_are_not_queued(void **state) {
    enum { COUNT = 20000, WANTED_ONE_IN = 1000, WANTED_COUNT = COUNT / WANTED_ONE_IN };
    static uint8_t runs[COUNT];
    memset(runs, 0, sizeof runs);
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=8MB");
    const harrow_type *type = finalizable_type(f, count_run, runs);
    for (size_t i = 0; i < COUNT; i++) {
        struct node *node = new_finalizable(f->thread, type, i);
        if (i % WANTED_ONE_IN)
            harrow_suppress_finalizer(f->thread, node);
    }
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_int_equal(last_collection(f).finalizers_pending, WANTED_COUNT);
    assert_int_equal(last_collection(f).survived_bytes, WANTED_COUNT * NODE_BYTES);
    harrow_wait_for_finalizers(f->thread);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(runs[i], i % WANTED_ONE_IN == 0);
    fixture_reattach(f, HARROW_ATTACH_EXACT);
    assert_int_equal(handles_in_use(f), 0);
}

enum { MOST_PER_MAKER = 300 };

struct maker {
    harrow_heap *heap;
    const harrow_type *type;
    size_t first, count;
    pthread_t thread;
};

/* Every fifth collects half way, with spare registrations in hand. */
static void *make_finalizables(void *argument) {
    const struct maker *maker = argument;
    harrow_thread *thread = harrow_attach(maker->heap, HARROW_ATTACH_EXACT);
    CHECK(thread);
    for (size_t i = 0; i < maker->count; i++) {
        new_finalizable(thread, maker->type, maker->first + i);
        if (maker->count % 5 == 0 && i == maker->count / 2)
            harrow_collect(thread, (int)(maker->count % 3), HARROW_COLLECT_FORCED);
    }
    harrow_detach(thread);
    return NULL;
}

static void what_short_lived_threads_make_is_finalized_exactly_once(void **state) {
    enum { WAVES = 25, THREADS_PER_WAVE = 4 };
    static uint8_t runs[WAVES * THREADS_PER_WAVE * MOST_PER_MAKER];
    memset(runs, 0, sizeof runs);
    struct fixture *f = fixture_start(state, "Gen0Size=64KB");
    const harrow_type *type = finalizable_type(f, count_run, runs);
    struct random random = {1};
    size_t count = 0;
    for (int wave = 0; wave < WAVES; wave++) {
        struct maker makers[THREADS_PER_WAVE];
        for (struct maker *maker = makers; maker < makers + THREADS_PER_WAVE; maker++) {
            *maker =
                (struct maker){f->heap, type, count, .count = random_between(&random, 1, MOST_PER_MAKER)};
            count += maker->count;
            CHECK(pthread_create(&maker->thread, NULL, make_finalizables, maker) == 0);
        }
        for (size_t i = 0; i < THREADS_PER_WAVE; i++)
            fixture_join(f, makers[i].thread);
    }
    collect(f, 2, HARROW_COLLECT_FORCED);
    harrow_wait_for_finalizers(f->thread);
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        assert_int_equal(runs[i], i < count);
    assert_int_equal(handles_in_use(f), 0);
}

static struct arrivals {
    harrow_handle *late; /* keeps the late arrival alive */
    sem_t late_may_finish;
    bool early_has_finished, late_has_finished; /* atomic */
} arrivals;

static bool has_waiter(const void *heap) {
    return load_ordered(&((const harrow_heap *)heap)->finalizer.waiter_count) > 0;
}

static void queue_the_late_arrival(harrow_thread *thread, void *object, void *heap) {
    (void)object;
    harrow_blocking_begin(thread);
    eventually(has_waiter, heap);
    harrow_blocking_end(thread);
    harrow_handle_free(arrivals.late);
    harrow_collect(thread, 2, HARROW_COLLECT_FORCED);
    store_ordered(&arrivals.early_has_finished, true);
}

/* It gives up in the end, so that a wait which includes it fails instead of hanging. */
static void linger(harrow_thread *thread, void *object, void *data) {
    (void)object, (void)data;
    harrow_blocking_begin(thread);
    sem_timedwait(&arrivals.late_may_finish, &(struct timespec){.tv_sec = time(NULL) + 20});
    harrow_blocking_end(thread);
    store_ordered(&arrivals.late_has_finished, true);
}

static void waiting_for_finalizers_leaves_out_later_arrivals(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=8MB");
    arrivals =
        (struct arrivals){.late = new_handle(f, HARROW_HANDLE_STRONG,
                                             harrow_new(f->thread, finalizable_type(f, linger, NULL)))};
    sem_init(&arrivals.late_may_finish, 0, 0);
    new_finalizable(f->thread, finalizable_type(f, queue_the_late_arrival, f->heap), 0);
    collect(f, 0, HARROW_COLLECT_FORCED);
    harrow_wait_for_finalizers(f->thread);
    bool has_waited_for_late = load_ordered(&arrivals.late_has_finished);
    sem_post(&arrivals.late_may_finish);
    assert_true(load_ordered(&arrivals.early_has_finished));
    assert_false(has_waited_for_late);
    harrow_wait_for_finalizers(f->thread);
    assert_true(load_ordered(&arrivals.late_has_finished));
}

/* ---- No-GC regions ---- */

static void a_no_gc_region_collects_only_the_young_while_there_is_room(void **state) {
    enum { FRAMES = 10, LENGTH = 20000 };
    struct fixture *f = fixture_start(state, "Gen0Size=256KB Gen2Size=1GB");
    build_list(f, &f->roots[0], LENGTH);
    make_old(f);
    harrow_stats before = fixture_stats(f);
    for (uint64_t frame = 1; frame <= FRAMES; frame++) {
        assert_int_equal(harrow_begin_no_gc_region(f->thread, MEGABYTES(2)), HARROW_NO_GC_OK);
        assert_string_equal(last_collection(f).reason, "no_gc_region");
        assert_int_equal(last_collection(f).survived_bytes, 0);
        make_garbage(f, KILOBYTES(1500));
        assert_int_equal(harrow_end_no_gc_region(f->thread), HARROW_NO_GC_OK);
        assert_int_equal(fixture_stats(f).collections[0], before.collections[0] + frame);
    }
    assert_int_equal(fixture_stats(f).collections[2], before.collections[2]);
    assert_true(list_is_intact(f->roots[0], LENGTH));
}

static void a_no_gc_region_collects_everything_for_want_of_room(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=64MB Gen2Size=1GB Concurrent=false");
    f->roots[0] = new_bytes(f, MEGABYTES(40));
    assert_int_equal(harrow_begin_no_gc_region(f->thread, MEGABYTES(12)), HARROW_NO_GC_NO_MEMORY);
    f->roots[0] = NULL;
    assert_int_equal(harrow_begin_no_gc_region(f->thread, MEGABYTES(12)), HARROW_NO_GC_OK);
    assert_int_equal(last_collection(f).generation, 2);
    assert_int_equal(fixture_stats(f).large_bytes, 0);
}

/* ---- Roots ---- */

/* Each variable is added up to three times, and is a root until it has been removed as often. */
static void many_roots_can_be_removed_in_any_order(void **state) {
    enum { COUNT = 3000, ROUNDS = 6 };
    static struct node *roots[COUNT];
    static harrow_handle *watches[COUNT];
    unsigned additions[COUNT];
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=8MB");
    struct random random = {2};
    for (size_t i = 0; i < COUNT; i++) {
        watches[i] = watch(f, roots[i] = new_node(f, i));
        additions[i] = (unsigned)random_between(&random, 1, 3);
    }
    for (unsigned pass = 0; pass < 3; pass++)
        for (size_t i = 0; i < COUNT; i++)
            assert_true(additions[i] <= pass || harrow_add_roots(f->thread, &roots[i], 1));

    for (int round = 0; round < ROUNDS; round++) {
        for (size_t removals = 0; removals < COUNT; removals++) {
            size_t i = random_below(&random, COUNT);
            harrow_remove_roots(f->thread, &roots[i]); /* which may be no root any more */
            additions[i] -= additions[i] > 0;
        }
        collect(f, 2, HARROW_COLLECT_COMPACTING);
        for (size_t i = 0; i < COUNT; i++) {
            assert_ptr_equal(harrow_handle_get(watches[i]), additions[i] ? roots[i] : NULL);
            assert_true(!additions[i] || roots[i]->value == i);
        }
    }
    for (size_t i = 0; i < COUNT; i++)
        for (; additions[i]; additions[i]--)
            harrow_remove_roots(f->thread, &roots[i]);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void report_one_root(harrow_root_visitor *visitor, void *root) {
    harrow_visit_roots(visitor, root, 1);
}

static void removal_tells_apart_sources_at_one_address(void **state) {
    static void *roots[2];
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=8MB");
    harrow_handle *first = watch(f, roots[0] = new_node(f, 0)), *second = watch(f, roots[1] = new_node(f, 1));
    assert_true(harrow_add_roots(f->thread, roots, 1));
    assert_true(harrow_add_roots(f->thread, roots, 2));
    assert_true(harrow_add_root_callback(f->thread, report_one_root, roots));
    harrow_remove_roots(f->thread, roots); /* the later of the two */
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_null(harrow_handle_get(second));
    harrow_remove_roots(f->thread, roots);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_non_null(harrow_handle_get(first));
    harrow_remove_root_callback(f->thread, report_one_root, roots);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_null(harrow_handle_get(first));
}

/* ---- Copying with safepoints ---- */

static void a_copy_with_safepoints_moves_bytes_as_memmove_does(void **state) {
    enum { BYTES = 600000, PIECE = 128 << 10 };
    static const struct {
        size_t to, from, count;
    } copies[] = {{1, 0, BYTES - 1}, {0, 1, BYTES - 1}, {200000, 7, 390000}, {7, 200000, 390000},
                  {3, 0, PIECE},     {3, 0, PIECE + 1}, {3, 0, PIECE + 2},   {0, 3, 2 * PIECE + 2},
                  {0, 0, BYTES},     {BYTES, 0, 0}};
    static uint8_t expected[BYTES];
    struct fixture *f = fixture_start(state, "");
    void *array = f->roots[0] = new_bytes(f, BYTES);
    struct random random = {3};
    for (size_t i = 0; i < BYTES; i++)
        expected[i] = (uint8_t)random_next(&random);
    memcpy(harrow_elements(array), expected, BYTES);
    for (size_t i = 0; i < COUNT_OF(copies); i++) {
        assert_true(harrow_copy_with_safepoints(f->thread, array, copies[i].to, array, copies[i].from,
                                                copies[i].count));
        memmove(expected + copies[i].to, expected + copies[i].from, copies[i].count);
        assert_true(memcmp(harrow_elements(array), expected, BYTES) == 0);
    }

    assert_false(harrow_copy_with_safepoints(f->thread, array, 1, array, 0, BYTES));
    assert_says(harrow_last_error(f->thread), "passes the end");
    assert_false(harrow_copy_with_safepoints(f->thread, array, 0, new_references(f, 1), 0, 1));
    assert_says(harrow_last_error(f->thread), "one type");
    assert_true(memcmp(harrow_elements(array), expected, BYTES) == 0);
}

/* Too long for one piece, but short enough to move. */
enum { MOVABLE_LENGTH = 30000 };
#define WITH_MOVABLE_ARRAYS "Verify=true Gen0Size=16MB LOHThreshold=256KB"

static void *new_numbered_nodes(struct fixture *f) {
    struct node **nodes = harrow_elements(f->roots[0] = new_references(f, MOVABLE_LENGTH));
    for (size_t i = 0; i < MOVABLE_LENGTH; i++)
        harrow_store(f->thread, &nodes[i], new_node(f, i));
    void *array = f->roots[0];
    f->roots[0] = NULL;
    return array;
}

static struct interruption {
    struct observer observer;
    const harrow_handle *target;
    size_t filled_count; /* of the target's slots, when the pause began */
} interruption;

static void count_filled_slots(void *self, const struct event *event) {
    (void)self;
    if (event->kind != EVENT_PAUSE_BEGAN || !interruption.target)
        return;
    void **slots = harrow_elements(harrow_handle_get(interruption.target));
    for (size_t i = 0; i < MOVABLE_LENGTH; i++)
        interruption.filled_count += slots[i] != NULL;
    interruption.target = NULL;
}

static void add_interruption(void *collector) {
    collector_add_observer(collector, &interruption.observer);
}

static struct fixture *start_with_movable_arrays(void **state) {
    struct fixture *f = fixture_start(state, WITH_MOVABLE_ARRAYS);
    interruption = (struct interruption){.observer.notify = count_filled_slots};
    instance_exclusively(&f->heap->instance, add_interruption, collector_of(f->heap));
    return f;
}

static void *collect_gen1(void *heap) {
    harrow_thread *thread = harrow_attach(heap, HARROW_ATTACH_EXACT);
    CHECK(thread && harrow_collect(thread, 1, HARROW_COLLECT_COMPACTING));
    harrow_detach(thread);
    return NULL;
}

/* A collection is already waiting when the copy begins. Returns where the target is afterwards. */
static struct node **copy_while_collecting(struct fixture *f, void *to, size_t to_index, void *from,
                                           size_t from_index, size_t count) {
    const harrow_handle *target = interruption.target = watch(f, to);
    pthread_t collector;
    CHECK(pthread_create(&collector, NULL, collect_gen1, f->heap) == 0);
    while (!load_ordered(&f->thread->state.stop_requested))
        sched_yield();
    bool is_copied = harrow_copy_with_safepoints(f->thread, to, to_index, from, from_index, count);
    f->roots[0] = harrow_handle_get(target);
    bool was_interrupted = !interruption.target;
    fixture_join(f, collector);
    assert_true(is_copied && was_interrupted);
    collect(f, 0, HARROW_COLLECT_FORCED); /* which checks the cards */
    return harrow_elements(f->roots[0]);
}

/* No root but the copy's own holds either array. */
static void a_copy_lets_a_collection_through_and_keeps_both_arrays(void **state) {
    for (int is_target_old = 0; is_target_old <= 1; is_target_old++) {
        struct fixture *f = start_with_movable_arrays(state);
        f->roots[1] = new_references(f, MOVABLE_LENGTH);
        if (is_target_old)
            make_old(f);
        void *source = new_numbered_nodes(f), *target = f->roots[1];
        f->roots[1] = NULL;
        struct node **nodes = copy_while_collecting(f, target, 0, source, 0, MOVABLE_LENGTH);
        assert_in_range(interruption.filled_count, 1, MOVABLE_LENGTH - 1);
        assert_true(is_target_old || f->roots[0] != target);
        for (size_t i = 0; i < MOVABLE_LENGTH; i++)
            assert_int_equal(nodes[i]->value, i);
    }
}

static void an_overlapping_copy_follows_its_array_in_both_directions(void **state) {
    enum { SHIFT = 100, COUNT = MOVABLE_LENGTH - SHIFT };
    for (size_t to = 0; to <= SHIFT; to += SHIFT) {
        struct fixture *f = start_with_movable_arrays(state);
        size_t from = SHIFT - to;
        void *array = new_numbered_nodes(f);
        struct node **nodes = copy_while_collecting(f, array, to, array, from, COUNT);
        assert_ptr_not_equal(f->roots[0], array);
        for (size_t i = 0; i < MOVABLE_LENGTH; i++)
            assert_int_equal(nodes[i]->value, i >= to && i < to + COUNT ? i - to + from : i);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(suppressed_finalizers_are_not_queued),
        ON_BOTH_BACKENDS(what_short_lived_threads_make_is_finalized_exactly_once),
        ON_BOTH_BACKENDS(waiting_for_finalizers_leaves_out_later_arrivals),
        ON_BOTH_BACKENDS(a_no_gc_region_collects_only_the_young_while_there_is_room),
        ON_BOTH_BACKENDS(a_no_gc_region_collects_everything_for_want_of_room),
        ON_BOTH_BACKENDS(many_roots_can_be_removed_in_any_order),
        ON_BOTH_BACKENDS(removal_tells_apart_sources_at_one_address),
        ON_BOTH_BACKENDS(a_copy_with_safepoints_moves_bytes_as_memmove_does),
        ON_BOTH_BACKENDS(a_copy_lets_a_collection_through_and_keeps_both_arrays),
        ON_BOTH_BACKENDS(an_overlapping_copy_follows_its_array_in_both_directions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
