/* Long chains of ephemerons make no pause long, and lose no object. Times are the simulated machine's. */
#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "tests/support/sim/pause_timing.h"
#include "tests/support/sim/stepping.h"

/* Meeting every link once takes several times the goal. */
#define HURRIED "Gen0Size=64MB Gen1Size=64MB Gen2Size=1GB PauseGoal=1ms Verify=true"
enum { LINK_COUNT = 150000, STRIDE = 7919, MOST_PAUSE_NS = 2 * NS_PER_MS };

/* Of the fixture's roots. */
enum { TABLE, FIRST, KEY, VALUE };

enum form { IN_TABLE, IN_HANDLES };

static harrow_handle *handles[LINK_COUNT];

/* Its key, followed by its value. */
static void **entry_of(struct fixture *f, size_t link) {
    return (void **)harrow_elements(f->roots[TABLE]) + 2 * (link * STRIDE % LINK_COUNT);
}

/* Link i has the value i, which leads to the next key. The links lie in no order. */
static void build_chain(struct fixture *f, enum form form, size_t garbage_bytes_each) {
    harrow_type_spec spec = {.size = sizeof spec,
                             .flags = HARROW_TYPE_ARRAY,
                             .bytes = 2 * sizeof(void *),
                             .ephemeron_offsets = &(size_t){0},
                             .ephemeron_count = 1};
    f->roots[TABLE] = harrow_new_array(f->thread, harrow_define_type(f->heap, &spec, NULL), LINK_COUNT);
    for (size_t i = 0; form == IN_HANDLES && i < LINK_COUNT; i++)
        handles[i * STRIDE % LINK_COUNT] = harrow_handle_new(f->thread, HARROW_HANDLE_DEPENDENT, NULL);
    f->roots[FIRST] = f->roots[KEY] = new_node(f, 0);
    for (size_t i = 0; i < LINK_COUNT; i++) {
        f->roots[VALUE] = new_node(f, i);
        struct node *next_key = new_node(f, 0), *value = f->roots[VALUE];
        harrow_store(f->thread, &value->left, next_key);
        if (form == IN_HANDLES) {
            harrow_handle_set(handles[i], f->roots[KEY]);
            harrow_handle_set_dependent(handles[i], value);
        } else {
            harrow_store(f->thread, entry_of(f, i), f->roots[KEY]);
            harrow_store(f->thread, entry_of(f, i) + 1, value);
        }
        f->roots[KEY] = next_key;
        make_garbage(f, garbage_bytes_each);
    }
    f->roots[KEY] = f->roots[VALUE] = NULL;
}

static void expect_links(struct fixture *f, enum form form, size_t count) {
    for (size_t i = 0; i < LINK_COUNT; i++) {
        const struct node *value =
            form == IN_HANDLES ? harrow_handle_get_dependent(handles[i]) : entry_of(f, i)[1];
        assert_true(i < count ? value && value->value == i : !value);
    }
}

/* The chain is old, and is cut after `count` links. */
static struct fixture *start_cycle(void **state, enum form form, size_t count) {
    struct fixture *f = fixture_start(state, HURRIED);
    marker_take_over(f);
    build_chain(f, form, 0);
    collect(f, 2, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_FORCED);
    struct node *last =
        form == IN_HANDLES ? harrow_handle_get_dependent(handles[count - 1]) : entry_of(f, count - 1)[1];
    harrow_store(f->thread, &last->left, NULL);
    marker_start(f);
    instance_exclusively(&f->heap->instance, add_timing, collector_of(f->heap));
    return f;
}

static void steps_follow_a_chain_and_leave_the_final_pause_only_the_dead(void **state) {
    enum { LIVE_COUNT = LINK_COUNT - 100 };
    for (enum form form = IN_TABLE; form <= IN_HANDLES; form++) {
        struct fixture *f = start_cycle(state, form, LIVE_COUNT);
        marker_run_to(f, CYCLE_SWEEPING);
        assert_int_equal(timing.pauses, 1);
        assert_in_range(timing.longest_without_verify_ns, 1, NS_PER_MS / 2);
        expect_links(f, form, LIVE_COUNT);
    }
}

/* The index has the old value, and only a root that the final pause finds leads to the key. */
static void a_value_that_is_stored_after_its_entry_was_indexed_survives(void **state) {
    enum { LIVE_COUNT = 10 };
    struct fixture *f = start_cycle(state, IN_TABLE, LIVE_COUNT);
    marker_run_to(f, CYCLE_FINISHING);
    assert_non_null(collector_of(f->heap)->cycle.marking.waiters);
    void **entry = entry_of(f, LIVE_COUNT), **last = entry_of(f, LINK_COUNT - 1);
    f->roots[KEY] = entry[0];
    harrow_store(f->thread, &entry[1], last[1]);
    marker_run_to(f, CYCLE_IDLE);
    assert_int_equal(((struct node *)entry_of(f, LIVE_COUNT)[1])->value, LINK_COUNT - 1);
}

static void an_abandoned_cycle_leaves_no_index(void **state) {
    struct fixture *f = start_cycle(state, IN_TABLE, LINK_COUNT);
    const struct trace *marking = &collector_of(f->heap)->cycle.marking;
    while (!marking->has_met_chains)
        marker_step(f);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_null(marking->waiters);
    expect_links(f, IN_TABLE, LINK_COUNT);
}

/* What is released for it cannot all be pushed. */
static void one_key_keeps_more_values_than_a_stack_holds(void **state) {
    enum { SHARED = 5, COUNT = 5000 };
    struct fixture *f = fixture_start(state, HURRIED);
    fixture_shrink_work_stacks(f);
    build_chain(f, IN_TABLE, 0);
    for (size_t i = SHARED; i < COUNT; i++) {
        harrow_store(f->thread, entry_of(f, i), *entry_of(f, SHARED));
        harrow_store(f->thread, &((struct node *)entry_of(f, i)[1])->left, NULL);
    }
    for (int generation = 0; generation <= 2; generation++) {
        collect(f, generation, HARROW_COLLECT_FORCED);
        expect_links(f, IN_TABLE, COUNT);
    }
}

/* Time that is taken for a fixed part of the pause lets gen0 grow, which makes that part longer still. */
static void young_pauses_keep_to_the_goal_while_a_chain_grows(void **state) {
    struct fixture *f = fixture_start(state, "PauseGoal=1ms Gen2Size=1GB");
    build_chain(f, IN_TABLE, 20 * NODE_BYTES); /* for the costs to be learnt */
    instance_exclusively(&f->heap->instance, add_timing, collector_of(f->heap));
    build_chain(f, IN_TABLE, 20 * NODE_BYTES);
    assert_in_range(timing.longest_without_verify_ns, 1, MOST_PAUSE_NS);
    assert_true(collector_of(f->heap)->new_weak_entries >= LINK_COUNT);
    expect_links(f, IN_TABLE, LINK_COUNT);
}

static void *outside_entries[2 * LINK_COUNT];

static void trace_outside_entries(harrow_tracer *tracer, void *object) {
    (void)object;
    harrow_trace_each(tracer, outside_entries, LINK_COUNT, 2 * sizeof(void *),
                      &(harrow_slot){.kind = HARROW_EPHEMERON_POINTER_TO_POINTER});
}

static size_t count_index_chunks(struct fixture *f) {
    size_t count = 0;
    for_each_tracer(tracer, &collector_of(f->heap)->cycle.marking) {
        for (void **chunk = (void **)tracer->waiter_chunks; chunk; chunk = *chunk)
            count++;
    }
    return count;
}

static void young_pauses_do_not_index_an_old_table_again(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=64MB");
    marker_take_over(f);
    harrow_type_spec spec = {.size = sizeof spec, .bytes = NODE_BYTES, .trace = trace_outside_entries};
    f->roots[TABLE] = harrow_new(f->thread, harrow_define_type(f->heap, &spec, NULL));
    f->roots[KEY] = new_references(f, 2 * (size_t)LINK_COUNT);
    for (size_t i = 0; i < 2 * (size_t)LINK_COUNT; i++) {
        struct node *node = new_node(f, i);
        harrow_store(f->thread, (void **)harrow_elements(f->roots[KEY]) + i, node);
        harrow_store_owned(f->thread, f->roots[TABLE], &outside_entries[i], address_of(node));
    }
    collect(f, 2, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_FORCED);
    f->roots[KEY] = NULL;
    marker_start(f);
    marker_run_to(f, CYCLE_FINISHING);
    size_t chunk_count = count_index_chunks(f);
    f->roots[KEY] = new_node(f, 0);
    harrow_store_owned(f->thread, f->roots[TABLE], outside_entries, address_of(f->roots[KEY]));
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_int_equal(marker_state(f), CYCLE_FINISHING);
    assert_int_equal(count_index_chunks(f), chunk_count);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(steps_follow_a_chain_and_leave_the_final_pause_only_the_dead),
        ON_BOTH_BACKENDS(a_value_that_is_stored_after_its_entry_was_indexed_survives),
        ON_BOTH_BACKENDS(an_abandoned_cycle_leaves_no_index),
        ON_BOTH_BACKENDS(one_key_keeps_more_values_than_a_stack_holds),
        ON_WORKSTATION(young_pauses_do_not_index_an_old_table_again),
        ON_WORKSTATION(young_pauses_keep_to_the_goal_while_a_chain_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
