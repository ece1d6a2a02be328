/* The order of nodes by their distances, and the order in which places on those nodes are visited. */
#include "numa/distances.h"

#include "core/heap/places.h"
#include "tests/support/testing.h"

#include <stdlib.h>

enum { NODES = 4, MOST_PLACES = 40 };

/* From node 0 the numbers run against the distances, and from node 2 two nodes are equally far. The way back
 * is not always as long, and node 3 claims to be farther from itself than from any other. */
static unsigned uneven_distance(const struct machine *machine, unsigned from, unsigned to) {
    static const unsigned distances[NODES][NODES] = {
        {10, 40, 30, 20}, {20, 10, 40, 30}, {30, 20, 10, 30}, {40, 20, 30, 50}};
    (void)machine;
    return distances[from][to];
}

static const unsigned uneven_order[NODES * NODES] = {0, 3, 2, 1, 1, 0, 3, 2, 2, 1, 3, 0, 3, 1, 2, 0};

static unsigned unknown_distance(const struct machine *machine, unsigned from, unsigned to) {
    (void)machine, (void)from, (void)to;
    return 0;
}

static void expect_order(node_distance *distance, const unsigned *expected) {
    struct machine machine = {.node_count = NODES};
    assert_true(machine_order_nodes(&machine, distance));
    assert_memory_equal(machine.nearest_nodes, expected, sizeof(unsigned[NODES][NODES]));
    free(machine.nearest_nodes);
}

static void a_node_comes_first_and_then_the_others_by_distance(void **state) {
    (void)state;
    expect_order(uneven_distance, uneven_order);
}

static void nodes_that_are_equally_far_follow_in_turn(void **state) {
    (void)state;
    unsigned expected[NODES * NODES];
    for (unsigned i = 0; i < NODES * NODES; i++)
        expected[i] = (i / NODES + i % NODES) % NODES;
    expect_order(unknown_distance, expected);
}

/* Within a node, a place is nearer the fewer of its number's high bits differ from those of home. */
static void expect_visits_by_distance(const struct places *places, unsigned home) {
    const unsigned *nodes = &uneven_order[place_arena(places, home) * NODES];
    unsigned visits = 0, least_remoteness = 0;
    for_each_nearest(index, places, home) {
        assert_in_range(index, 0, places->count - 1);
        assert_true(visits++ || index == home);
        unsigned node_rank = 0;
        while (nodes[node_rank] != place_arena(places, index))
            node_rank++;
        unsigned remoteness = node_rank * 2 * MOST_PLACES + (index ^ home);
        assert_true(remoteness >= least_remoteness);
        least_remoteness = remoteness + 1;
    }
    assert_int_equal(visits, places->count);
}

/* The nodes differ in size. With few places some have none, and with many the places go round again. */
static void every_place_is_visited_once_and_the_nearest_first(void **state) {
    (void)state;
    const unsigned arenas[] = {0, 0, 0, 1, 2, 2, 2, 2, 2, 3, 3};
    for (unsigned count = 1; count <= MOST_PLACES; count++) {
        for (unsigned home = 0; home < count; home++) {
            expect_visits_by_distance(&(struct places){count, arenas, COUNT_OF(arenas), NODES, uneven_order},
                                      home);
            expect_visits_by_distance(&(struct places){count, .arena_count = 1}, home);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_comes_first_and_then_the_others_by_distance),
        cmocka_unit_test(nodes_that_are_equally_far_follow_in_turn),
        cmocka_unit_test(every_place_is_visited_once_and_the_nearest_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
