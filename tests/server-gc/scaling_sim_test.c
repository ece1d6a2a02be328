/* Heaps that are hard to share, on 2 simulated processors and on 64. Times are simulated, so they count work.
 */
#include "tests/support/fixture.h"

#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "os/sim/simulation.h"
#include "tests/support/machine.h"

enum { FEW = 2, MANY = 64, NODES = 4 };

static struct fixture *start_on(void **state, unsigned processors, const char *settings) {
    fixture_finish(state);
    assert_int_equal(fixture_on_this_machine(state), 0);
    unsigned nodes = processors == MANY ? NODES : 1;
    machine_prepare(nodes, processors / nodes);
    return fixture_start(state, settings);
}

static uint64_t time_collection(struct fixture *f, int generation) {
    uint64_t started_ns = now_ns();
    collect(f, generation, HARROW_COLLECT_FORCED);
    return now_ns() - started_ns;
}

/* Once nothing is young, and the tables have been touched. */
static uint64_t time_full_collection(struct fixture *f) {
    for (int i = 0; i < 2; i++)
        time_collection(f, 2);
    return time_collection(f, 2);
}

/* In tenths. */
static uint64_t speedup_of(void **state, uint64_t (*timed)(struct fixture *), const char *settings) {
    uint64_t few_ns = timed(start_on(state, FEW, settings)), many_ns = timed(start_on(state, MANY, settings));
    print_message("simulated: %.2f ms on %d processors, and %.2f ms on %d\n", (double)few_ns / NS_PER_MS, FEW,
                  (double)many_ns / NS_PER_MS, MANY);
    return 10 * few_ns / many_ns;
}

static void fill_array(struct fixture *f, size_t length) {
    for (size_t i = 0; i < length; i++) {
        struct node *node = new_node(f, i);
        harrow_store(f->thread, (struct node **)harrow_elements(f->roots[0]) + i, node);
    }
}

static void check_array(const struct fixture *f, size_t length) {
    for (size_t i = 0; i < length; i++)
        assert_int_equal(((struct node **)harrow_elements(f->roots[0]))[i]->value, i);
}

/* ---- What can be shared ---- */

static uint64_t time_huge_array(struct fixture *f) {
    enum { LENGTH = 4000001 };
    f->roots[0] = new_references(f, LENGTH);
    fill_array(f, LENGTH);
    uint64_t duration_ns = time_full_collection(f);
    check_array(f, LENGTH);
    return duration_ns;
}

static void one_huge_array_is_marked_by_all(void **state) {
    assert_in_range(speedup_of(state, time_huge_array, "Concurrent=false"), 150, 320);
}

static uint64_t time_cards_of_one_region(struct fixture *f) {
    enum { LENGTH = 60000 };
    f->roots[0] = new_references(f, LENGTH);
    uint64_t duration_ns = 0;
    for (int round = 0; round < 6; round++) {
        fill_array(f, LENGTH);
        duration_ns = time_collection(f, 1);
    }
    check_array(f, LENGTH);
    return duration_ns;
}

static void the_cards_of_one_region_are_shared(void **state) {
    assert_in_range(speedup_of(state, time_cards_of_one_region, "Gen0Size=64MB DynamicAdaptationMode=0"), 15,
                    320);
}

static uint64_t time_lists(struct fixture *f) {
    enum { LIST_COUNT = 24, LENGTH = 50000 };
    f->roots[0] = new_references(f, LIST_COUNT);
    for (size_t i = 0; i < LIST_COUNT; i++) {
        build_list(f, &f->roots[1], LENGTH);
        harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + i, f->roots[1]);
    }
    return time_full_collection(f);
}

/* They all fit in one worker's ring. */
static void each_of_a_few_lists_gets_a_worker(void **state) {
    assert_in_range(speedup_of(state, time_lists, "Concurrent=false"), 40, 120);
}

static uint64_t time_compaction_around_pins(struct fixture *f) {
    enum { LENGTH = 4000000, PIN_SPACING = 5000 };
    f->roots[0] = new_references(f, LENGTH);
    fill_array(f, LENGTH);
    time_full_collection(f);
    for (size_t i = 0; i < LENGTH; i += PIN_SPACING)
        assert_non_null(
            harrow_handle_new(f->thread, HARROW_HANDLE_PINNED, ((void **)harrow_elements(f->roots[0]))[i]));
    uint64_t started_ns = now_ns();
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    uint64_t duration_ns = now_ns() - started_ns;
    check_array(f, LENGTH);
    return duration_ns;
}

static void regions_with_pins_are_compacted_by_many(void **state) {
    assert_in_range(speedup_of(state, time_compaction_around_pins, "Concurrent=false"), 40, 320);
}

static void workers_that_find_no_room_do_not_queue_to_ask_again(void **state) {
    assert_in_range(speedup_of(state, time_compaction_around_pins, "Concurrent=false HeapHardLimit=256MB"),
                    10, 320);
}

/* ---- What cannot, and must cost little more ---- */

static uint64_t time_long_list(struct fixture *f) {
    enum { LENGTH = 2000000 };
    build_list(f, &f->roots[0], LENGTH);
    uint64_t duration_ns = time_full_collection(f);
    assert_true(list_is_intact(f->roots[0], LENGTH));
    return duration_ns;
}

static void idle_workers_do_not_slow_a_long_list(void **state) {
    assert_in_range(speedup_of(state, time_long_list, "Concurrent=false"), 8, 12);
}

static NEVER_INLINE uint64_t time_from_depth(struct fixture *f, size_t depth) {
    if (depth == 0)
        return time_full_collection(f);
    struct node *volatile node = new_node(f, depth);
    uint64_t duration_ns = time_from_depth(f, depth - 1);
    assert_int_equal(node->value, depth);
    return duration_ns;
}

static uint64_t time_deep_stack(struct fixture *f) {
    fixture_reattach(f, HARROW_ATTACH_CONSERVATIVE);
    return time_from_depth(f, 40000);
}

static void idle_workers_do_not_slow_a_deep_stack(void **state) {
    assert_in_range(speedup_of(state, time_deep_stack, "Concurrent=false"), 8, 320);
}

/* ---- Nodes ---- */

static void a_thread_allocates_on_its_own_node_however_few_heaps_are_in_use(void **state) {
    struct fixture *f = start_on(state, MANY, "");
    const struct space *space = space_of(f->heap);
    for (unsigned node = 0; node < NODES; node++) {
        simulation_bind(node * (MANY / NODES) + 5, 1);
        make_garbage(f, KILOBYTES(300)); /* more than a span */
        assert_ptr_equal(arena_at(space, address_of(new_node(f, 0))), &space->arenas[node]);
    }
    assert_int_equal(fixture_stats(f).active_heaps, 1);
    assert_int_equal(fixture_stats(f).collections[0], 0);
}

static void thieves_look_at_nodes_in_order_of_distance(void **state) {
    const struct places *places = &collector_of(start_on(state, MANY, "")->heap)->trace.stacks.places;
    for (unsigned home = 0; home < MANY; home++) {
        unsigned last_hops = 0;
        uint64_t seen = 0;
        for_each_nearest(index, places, home) {
            unsigned hops = simulation_hops(place_arena(places, home), place_arena(places, index));
            assert_true(seen ? hops >= last_hops && !(seen >> index & 1) : index == home);
            last_hops = hops, seen |= (uint64_t)1 << index;
        }
        assert_int_equal(seen, UINT64_MAX);
    }
}

/* ---- One thread, after many ---- */

static void *make_much_garbage(void *argument) {
    const struct fixture *f = argument;
    harrow_thread *thread = harrow_attach(f->heap, HARROW_ATTACH_EXACT);
    for (size_t i = 0; i < MEGABYTES(96) / KILOBYTES(4); i++)
        harrow_new_array(thread, harrow_byte_array_type(f->heap), KILOBYTES(4));
    harrow_detach(thread);
    return NULL;
}

/* All that it allocates may be one list, so the budget of 64 threads would make a pause far past the goal. */
static void one_thread_does_not_get_the_budget_of_many(void **state) {
    struct fixture *f = start_on(state, MANY, "");
    const struct space *space = space_of(f->heap);
    thread_id threads[MANY];
    for (size_t i = 0; i < MANY; i++)
        assert_int_equal(thread_start(&threads[i], make_much_garbage, f), 0);
    for (size_t i = 0; i < MANY; i++)
        fixture_join(f, threads[i]);
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_in_range(space->gen0.budget_bytes, MEGABYTES(350), SIZE_MAX);

    harrow_stats before = fixture_stats(f);
    while (fixture_stats(f).collections[0] == before.collections[0])
        new_bytes(f, KILOBYTES(16));
    assert_in_range(fixture_stats(f).allocated_bytes - before.allocated_bytes, MEGABYTES(32), MEGABYTES(256));
}

static unsigned team_size_of_collection(struct fixture *f, int generation) {
    collect(f, generation, HARROW_COLLECT_FORCED);
    return instance_latest_record(&f->heap->instance, RECORD_ANY).worker_count;
}

/* The time that the roots took counts as work, so on a real machine a descheduled scan can add a worker. */
static void the_team_grows_with_the_work(void **state) {
    struct fixture *f = start_on(state, MANY, "");
    for (int generation = 0; generation <= 2; generation++) {
        build_list(f, &f->roots[0], 100);
        assert_int_equal(team_size_of_collection(f, generation), 1);
    }
    build_list(f, &f->roots[0], MEGABYTES(1) / NODE_BYTES);
    collect(f, 1, HARROW_COLLECT_FORCED);
    assert_in_range(team_size_of_collection(f, 2), 4, 12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_SERVER(one_huge_array_is_marked_by_all),
        ON_SERVER(the_cards_of_one_region_are_shared),
        ON_SERVER(each_of_a_few_lists_gets_a_worker),
        ON_SERVER(regions_with_pins_are_compacted_by_many),
        ON_SERVER(workers_that_find_no_room_do_not_queue_to_ask_again),
        ON_SERVER(idle_workers_do_not_slow_a_long_list),
        ON_SERVER(idle_workers_do_not_slow_a_deep_stack),
        ON_SERVER(a_thread_allocates_on_its_own_node_however_few_heaps_are_in_use),
        ON_SERVER(thieves_look_at_nodes_in_order_of_distance),
        ON_SERVER(one_thread_does_not_get_the_budget_of_many),
        ON_SERVER(the_team_grows_with_the_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
