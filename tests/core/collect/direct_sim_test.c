/* Threads allocate in gen2's gaps while most objects would survive, and a program cannot tell otherwise. */
#include "hosts/native/native.h"
#include "tests/support/random.h"
#include "tests/support/sim/stepping.h"

enum { TABLE, SCRATCH };

static bool is_direct(const struct fixture *f) {
    return space_of(f->heap)->is_direct;
}

struct turnover {
    size_t slots, least_bytes, most_bytes;
    struct random random;
    size_t allocated_bytes, direct_bytes;
};

/* Fills a table's empty slots with buffers, and then replaces them at random. Each holds its slot's number.
 */
static void turn_over(struct fixture *f, struct turnover *table, size_t bytes) {
    if (!f->roots[TABLE])
        f->roots[TABLE] = new_references(f, table->slots);
    table->allocated_bytes = table->direct_bytes = 0;
    for (size_t i = 0; table->allocated_bytes < bytes; i++) {
        bool is_empty = i < table->slots && !((void **)harrow_elements(f->roots[TABLE]))[i];
        size_t slot = is_empty ? i : random_below(&table->random, table->slots);
        size_t length =
            table->least_bytes + random_below(&table->random, table->most_bytes - table->least_bytes + 1);
        void *buffer = new_bytes(f, length), **place = (void **)harrow_elements(f->roots[TABLE]) + slot;
        assert_int_equal(((char *)harrow_elements(buffer))[length - 1], 0);
        ((char *)harrow_elements(buffer))[length - 1] = 1;
        *(uint32_t *)harrow_elements(buffer) = (uint32_t)slot;
        assert_true(!*place || *(uint32_t *)harrow_elements(*place) == slot);
        harrow_store(f->thread, place, buffer);
        table->allocated_bytes += length;
        table->direct_bytes += is_direct(f) ? length : 0;
    }
}

static struct turnover make_direct(struct fixture *f) {
    struct turnover table = {.slots = 50000, .least_bytes = 500, .most_bytes = 1500, .random = {1}};
    turn_over(f, &table, MEGABYTES(150));
    for (int i = 0; i < 100 && !is_direct(f); i++)
        turn_over(f, &table, MEGABYTES(1));
    assert_true(is_direct(f));
    return table;
}

static void it_starts_and_stops_by_itself(void **state) {
    struct fixture *f = fixture_start(state, "");
    struct turnover table = make_direct(f);
    turn_over(f, &table, MEGABYTES(200));
    assert_true(table.direct_bytes > table.allocated_bytes / 10 * 9);

    make_garbage(f, MEGABYTES(150));
    assert_false(is_direct(f));
    uint64_t old_collections = fixture_stats(f).collections[2];
    make_garbage(f, MEGABYTES(200));
    assert_int_equal(fixture_stats(f).collections[2], old_collections);
}

/* Most gaps are filled from their start by an entry, so by count most objects would seem to last. */
static void it_stops_when_most_bytes_die_although_many_objects_last(void **state) {
    struct fixture *f = fixture_start(state, "Gen2Size=16MB");
    build_list(f, &f->roots[SCRATCH], MEGABYTES(60) / NODE_BYTES);
    struct turnover table = {.slots = 200000, .least_bytes = 64, .most_bytes = 64, .random = {1}};
    f->roots[TABLE] = new_references(f, table.slots);
    begin_direct_allocation(f->thread);
    for (size_t i = 0; i < 400000; i++) {
        void *entry = new_bytes(f, 64);
        size_t slot = random_below(&table.random, table.slots);
        harrow_store(f->thread, (void **)harrow_elements(f->roots[TABLE]) + slot, entry);
        new_node(f, i);
        new_bytes(f, 400);
    }
    assert_false(is_direct(f));
}

/* Gen2 is not collected in that mode, so nothing else would end it. */
static void it_stops_in_low_latency_mode(void **state) {
    struct fixture *f = fixture_start(state, "");
    make_direct(f);
    assert_true(harrow_set_latency_mode(f->heap, HARROW_LATENCY_LOW));
    make_garbage(f, MEGABYTES(30));
    assert_false(is_direct(f));
}

static void garbage_that_follows_building_takes_little_memory(void **state) {
    enum { LENGTH = MEGABYTES(200) / NODE_BYTES };
    struct fixture *f = fixture_start(state, "Gen2Size=1GB Gen0MaxBudget=4MB");
    build_list(f, &f->roots[TABLE], LENGTH);
    assert_true(is_direct(f));
    make_garbage(f, MEGABYTES(400));
    assert_in_range(fixture_stats(f).peak_committed_bytes, 0,
                    (size_t)(usual_waste * (double)MEGABYTES(1024)) +
                        MEGABYTES(80)); /* 36 came before that mode */
    assert_true(list_is_intact(f->roots[TABLE], LENGTH));
}

/* About 48 MB are alive. With no way to use the gaps, every collection would have to compact. */
static void every_size_fills_gaps_when_room_is_short(void **state) {
    static const struct turnover tables[] = {
        {750000, 8, 56, .random = {1}}, {160000, 32, 480, .random = {2}}, {840, 30000, 84000, .random = {3}}};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        struct fixture *f = fixture_start(state, "HeapHardLimit=80MB HeapCount=2");
        struct turnover table = tables[i];
        size_t table_bytes = table.slots * (table.least_bytes + table.most_bytes) / 2;
        turn_over(f, &table, 2 * table_bytes);
        uint64_t old_collections = fixture_stats(f).collections[2];
        turn_over(f, &table, 2 * table_bytes);
        assert_true(table.direct_bytes > table.allocated_bytes / 10 * 9);
        assert_in_range(fixture_stats(f).collections[2] - old_collections, 1, 12);
    }
}

static void a_heap_that_has_shrunk_is_compacted(void **state) {
    struct fixture *f = fixture_start(state, "");
    struct turnover table = {.slots = 400000, .least_bytes = 500, .most_bytes = 1500, .random = {1}};
    turn_over(f, &table, MEGABYTES(600));
    void **slots = harrow_elements(f->roots[TABLE]);
    for (size_t i = table.slots /= 4; i < harrow_length(f->roots[TABLE]); i++)
        harrow_store(f->thread, &slots[i], NULL);
    turn_over(f, &table, MEGABYTES(900));
    assert_in_range(space_old_footprint_bytes(space_of(f->heap)), 0, MEGABYTES(320)); /* 400 were alive */
}

static void new_objects_seem_young_and_die_in_a_young_collection(void **state) {
    struct fixture *f = fixture_start(state, "");
    struct turnover table = make_direct(f);
    f->roots[SCRATCH] = new_node(f, 1);
    harrow_handle *weak = harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, new_node(f, 2));
    begin_direct_allocation(f->thread);
    harrow_handle_set(weak, new_node(f, 3));
    make_garbage(f, KILOBYTES(64));
    assert_int_equal(harrow_generation_of(f->thread, harrow_handle_get(weak)), 0);
    assert_int_equal(harrow_generation_of(f->thread, new_node(f, 4)), 0);
    assert_int_equal(harrow_generation_of(f->thread, f->roots[SCRATCH]), 2);
    for (size_t i = 0; i < table.slots; i++)
        assert_int_equal(harrow_generation_of(f->thread, ((void **)harrow_elements(f->roots[TABLE]))[i]), 2);

    collect(f, 0, HARROW_COLLECT_NON_BLOCKING);
    assert_null(harrow_handle_get(weak));
    turn_over(f, &table, MEGABYTES(100));
    assert_int_equal(table.direct_bytes, 0);
}

static void a_fixed_young_budget_is_obeyed(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=1MB DynamicAdaptationMode=0 HeapCount=2");
    struct turnover table = {.slots = 50000, .least_bytes = 1000, .most_bytes = 1000, .random = {1}};
    turn_over(f, &table, MEGABYTES(100));
    assert_int_equal(table.direct_bytes, 0);
    assert_in_range(fixture_stats(f).collections[0] * (f->server ? 2 : 1), 95, 120);
}

static void count_node(const void *object, size_t bytes, void *count) {
    (void)object;
    *(size_t *)count += bytes == NODE_BYTES;
}

static void counts_and_walks_are_exact_and_objects_stay_on_their_node(void **state) {
    enum { LENGTH = 60000, FACTOR = 4, ADDED = 10000 };
    struct fixture *f = fixture_start(state, "Verify=true");
    build_list(f, &f->roots[TABLE], LENGTH);
    promote_untraced(f->thread);
    thin_list(f, f->roots[TABLE], FACTOR);
    collect(f, 2, HARROW_COLLECT_FORCED);
    begin_direct_allocation(f->thread);
    struct space *space = space_of(f->heap);
    size_t footprint_bytes = space_old_footprint_bytes(space);
    for (size_t i = 0; i < ADDED; i++) {
        const struct region *region = region_at(space, address_of(new_node(f, i)));
        assert_int_equal(arena_index_of(space, region),
                         space->nurseries[instance_home_nursery(&f->heap->instance)].arena_index);
    }
    size_t count = 0;
    harrow_walk_heap(f->thread, count_node, &count);
    assert_int_equal(count, LENGTH / FACTOR + ADDED);
    assert_int_equal(fixture_object_bytes(f), count * NODE_BYTES);
    assert_int_equal(fixture_stats(f).allocated_bytes, (LENGTH + ADDED) * NODE_BYTES);
    assert_int_equal(space_old_footprint_bytes(space), footprint_bytes);
}

static void a_cycle_frees_what_was_young_and_only_a_dead_object_refers_to(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    marker_take_over(f);
    f->roots[TABLE] = new_node(f, 1);
    promote_untraced(f->thread);
    struct node *young = new_node(f, 2);
    harrow_store(f->thread, &((struct node *)f->roots[TABLE])->left, young);
    harrow_handle *weak = harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, young);
    f->roots[TABLE] = NULL;
    marker_start(f);
    marker_run_to(f, CYCLE_IDLE);
    assert_null(harrow_handle_get(weak));
}

/* At first the heap is too large to block by the rate that is assumed. */
static void gen2_blocks_once_a_cycle_has_shown_that_it_fits(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=1MB Gen1Size=2MB Gen2Size=256MB PauseGoal=50ms");
    struct turnover table = {.slots = 50000, .least_bytes = 500, .most_bytes = 1500, .random = {1}};
    turn_over(f, &table, MEGABYTES(100));
    assert_true(fixture_reconfigure(f, "Gen0Size=1MB Gen1Size=2MB Gen2Size=8MB PauseGoal=50ms", NULL));
    turn_over(f, &table, MEGABYTES(200));
    harrow_stats stats = fixture_stats(f);
    assert_in_range(stats.background_collections, 1, 2);
    assert_true(stats.collections[2] > stats.background_collections + 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(it_starts_and_stops_by_itself),
        ON_WORKSTATION(it_stops_in_low_latency_mode),
        ON_WORKSTATION(it_stops_when_most_bytes_die_although_many_objects_last),
        ON_WORKSTATION(garbage_that_follows_building_takes_little_memory),
        ON_BOTH_BACKENDS(every_size_fills_gaps_when_room_is_short),
        ON_BOTH_BACKENDS(a_heap_that_has_shrunk_is_compacted),
        ON_BOTH_BACKENDS(new_objects_seem_young_and_die_in_a_young_collection),
        ON_BOTH_BACKENDS(a_fixed_young_budget_is_obeyed),
        ON_EVERY_MACHINE(counts_and_walks_are_exact_and_objects_stay_on_their_node),
        ON_BOTH_BACKENDS(a_cycle_frees_what_was_young_and_only_a_dead_object_refers_to),
        ON_BOTH_BACKENDS(gen2_blocks_once_a_cycle_has_shown_that_it_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
