/* A young collection that meets far more work than was predicted stops copying, and leaves the rest in place.
 */
#include "core/collect/state.h"
#include "core/collect/steering.h"
#include "hosts/native/native.h"
#include "os/sim/simulation.h"
#include "tests/support/random.h"
#include "tests/support/sim/stepping.h"
#include "tests/support/watch.h"

#define SETTINGS "Verify=true Gen0Size=64MB Gen1Size=64MB Gen2Size=1GB "

enum { TABLE, OTHER };
enum { NODE_COUNT = 300000, PINNED_PERIOD = 50000, GARBAGE_BYTES = 80 };

static uint64_t paused_work(enum work_kind kind) {
    return simulation_figures()->work_counts[true][kind];
}

static struct node **nodes_of(struct fixture *f) {
    return harrow_elements(f->roots[TABLE]);
}

/* Nothing has survived so far, so that every region will be copied. */
static struct fixture *start(void **state, const char *settings) {
    struct fixture *f = fixture_start(state, settings);
    marker_take_over(f);
    f->roots[TABLE] = new_references(f, NODE_COUNT);
    make_garbage(f, MEGABYTES(20));
    collect(f, 1, HARROW_COLLECT_FORCED);
    return f;
}

/* Nodes amid garbage, in an old table, that refer to earlier ones at random. */
static void add_nodes(struct fixture *f, size_t from, size_t to) {
    struct random random = {from};
    for (size_t i = from; i < to; i++) {
        new_bytes(f, GARBAGE_BYTES);
        struct node *node = new_node(f, i);
        harrow_store(f->thread, &nodes_of(f)[i], node);
        node->left = nodes_of(f)[random_below(&random, i + 1)];
        harrow_store(f->thread, &nodes_of(f)[random_below(&random, i + 1)]->right, node);
        if (i % PINNED_PERIOD == 0)
            new_handle(f, HARROW_HANDLE_PINNED, node);
    }
}

static void check_nodes(struct fixture *f) {
    for (size_t i = 0; i < NODE_COUNT; i++) {
        const struct node *node = nodes_of(f)[i];
        assert_int_equal(node->value, i);
        assert_ptr_equal(node->left, nodes_of(f)[node->left->value]);
        assert_true(!node->right || node->right == nodes_of(f)[node->right->value]);
    }
}

static void set_cost(enum work_kind kind, double cost_ns) {
    struct simulation_spec spec = *simulation_spec();
    spec.costs_ns[kind] = cost_ns;
    simulation_change_costs(&spec);
}

/* Returns how many objects it left in place. */
static uint64_t collect_counting(struct fixture *f, int generation, unsigned flags) {
    uint64_t before = paused_work(WORK_KEPT_OBJECT);
    collect(f, generation, flags);
    return paused_work(WORK_KEPT_OBJECT) - before;
}

static void the_rest_stays_and_is_counted(void **state) {
    for (int shrinks = 0; shrinks <= 1; shrinks++) {
        struct fixture *f = start(state, SETTINGS "PauseGoal=4ms");
        uint64_t bytes = fixture_object_bytes(f);
        if (shrinks)
            fixture_shrink_work_stacks(f);
        add_nodes(f, 0, NODE_COUNT / 2);
        assert_true(collect_counting(f, 0, HARROW_COLLECT_FORCED) > 0 || shrinks);
        assert_int_equal(harrow_generation_of(f->thread, nodes_of(f)[NODE_COUNT / 2 - 1]), 1);
        add_nodes(f, NODE_COUNT / 2, NODE_COUNT);
        collect(f, 1, HARROW_COLLECT_FORCED);
        assert_int_equal(fixture_object_bytes(f), bytes + (size_t)NODE_COUNT * NODE_BYTES);
        check_nodes(f);
    }
}

/* What stays then enters gen2 while a cycle marks, and is all that refers to an old list. */
static void the_rest_stays_during_a_cycle(void **state) {
    struct fixture *f = start(state, SETTINGS "PauseGoal=10s");
    build_list(f, &f->roots[OTHER], 3);
    make_old(f);
    harrow_handle *list = watch(f, f->roots[OTHER]);
    f->roots[OTHER] = NULL;
    marker_start(f);
    add_nodes(f, 0, NODE_COUNT);
    harrow_store(f->thread, &nodes_of(f)[NODE_COUNT - 1]->right, harrow_handle_get(list));
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_true(fixture_reconfigure(f, SETTINGS "PauseGoal=2ms", NULL));
    uint64_t before = paused_work(WORK_COPIED_OBJECT);
    marker_run_to(f, CYCLE_IDLE);
    assert_true(paused_work(WORK_COPIED_OBJECT) - before < NODE_COUNT);
    assert_true(list_is_intact(harrow_handle_get(list), 3));
    nodes_of(f)[NODE_COUNT - 1]->right = NULL;
    check_nodes(f);
}

static void copying_goes_on_without_a_goal_or_when_asked_for(void **state) {
    struct fixture *f = start(state, SETTINGS "PauseGoal=none");
    add_nodes(f, 0, NODE_COUNT);
    assert_in_range(collect_counting(f, 0, HARROW_COLLECT_FORCED), 0, NODE_COUNT / PINNED_PERIOD);
    f = start(state, SETTINGS "PauseGoal=4ms");
    add_nodes(f, 0, NODE_COUNT);
    assert_in_range(collect_counting(f, 0, HARROW_COLLECT_COMPACTING), 0, NODE_COUNT / PINNED_PERIOD);
}

/* Each survivor would keep a region, and no time would be won. */
static void copying_goes_on_if_the_time_went_on_cards(void **state) {
    struct fixture *f = start(state, SETTINGS "PauseGoal=100us");
    for (size_t i = 0; i < NODE_COUNT; i++) {
        if (i % 10000 == 0)
            make_garbage(f, KILOBYTES(500)), f->roots[OTHER] = new_node(f, i);
        harrow_store(f->thread, &nodes_of(f)[i], f->roots[OTHER]);
    }
    double usual_ns = simulation_spec()->costs_ns[WORK_CARD];
    set_cost(WORK_CARD, 10000);
    assert_int_equal(collect_counting(f, 0, HARROW_COLLECT_FORCED), 0);
    set_cost(WORK_CARD, usual_ns);
    for (size_t i = 0; i < NODE_COUNT; i++)
        assert_int_equal(nodes_of(f)[i]->value, i - i % 10000);
}

/* The deadline then finds objects waiting in the ring. */
static void dense_regions_that_are_late_lose_nothing(void **state) {
    struct fixture *f = start(state, "Verify=true Gen0Size=16MB Gen1Size=64MB PauseGoal=4ms");
    double usual_ns = simulation_spec()->costs_ns[WORK_KEPT_OBJECT];
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < NODE_COUNT; i++)
            harrow_store(f->thread, &nodes_of(f)[i], new_node(f, i));
        set_cost(WORK_KEPT_OBJECT, round ? 1000 : usual_ns);
        assert_true(collect_counting(f, 0, HARROW_COLLECT_FORCED) > NODE_COUNT / 2 || round == 0);
    }
    set_cost(WORK_KEPT_OBJECT, usual_ns);
    assert_int_equal(fixture_stats(f).generation_bytes[1], (size_t)2 * NODE_COUNT * NODE_BYTES);
}

/* Although the cards take some of the blame. */
static void the_cost_is_believed_at_once(void **state) {
    struct fixture *f = start(state, SETTINGS "PauseGoal=4ms");
    for (int round = 0; round < 20; round++) {
        for (size_t i = 0; i < 100; i++)
            make_garbage(f, KILOBYTES(20)), harrow_store(f->thread, &nodes_of(f)[i], new_bytes(f, 8000));
        collect(f, 0, HARROW_COLLECT_FORCED);
    }
    add_nodes(f, 0, NODE_COUNT / 4);
    set_cost(WORK_KEPT_OBJECT, 100);
    set_cost(WORK_COPIED_OBJECT, 100);
    double before_ns = collector_budgets(collector_of(f->heap)).costs.of[COST_COPY];
    assert_true(collect_counting(f, 0, HARROW_COLLECT_FORCED) > NODE_COUNT / 16);
    assert_true(collector_budgets(collector_of(f->heap)).costs.of[COST_COPY] > 2 * before_ns);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_MACHINE(the_rest_stays_and_is_counted),
        ON_BOTH_BACKENDS(the_rest_stays_during_a_cycle),
        ON_WORKSTATION(copying_goes_on_without_a_goal_or_when_asked_for),
        ON_BOTH_BACKENDS(copying_goes_on_if_the_time_went_on_cards),
        ON_WORKSTATION(dense_regions_that_are_late_lose_nothing),
        ON_WORKSTATION(the_cost_is_believed_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
