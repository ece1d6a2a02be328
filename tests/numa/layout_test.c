/* The real machine's layout, read from made-up /sys trees. */
#include "numa/layout.h"
#include "tests/support/file_tree.h"

#include <stdio.h>

enum { PROCESSOR_COUNT = 12, NODE_COUNT = 3 };

static void put_numbered(const char *root, const char *kind, unsigned number, const char *name,
                         const char *text) {
    char path[128];
    (void)snprintf(path, sizeof path, "sys/devices/system/%s/%s%u/%s", kind, kind, number, name);
    put(root, path, text);
}

/* As on most servers, the second threads of all cores are numbered after the first. Node 1 is not online. */
static const char *three_nodes(void **state) {
    static const unsigned numbers[] = {0, 2, 3};
    static const char *const members[] = {"0-1,6-7\n", "2-3,8-9\n", "4-5,10-11\n"};
    static const char *const distances[] = {"10 30 20\n", "30 10 15\n", "20 15 10\n"};
    const char *root = *state;
    put(root, "sys/devices/system/node/online", "0,2-3\n");
    for (unsigned node = 0; node < NODE_COUNT; node++) {
        put_numbered(root, "node", numbers[node], "cpulist", members[node]);
        put_numbered(root, "node", numbers[node], "distance", distances[node]);
    }
    for (unsigned processor = 0; processor < PROCESSOR_COUNT; processor++) {
        char siblings[16];
        (void)snprintf(siblings, sizeof siblings, "%u,%u\n", processor % 6, processor % 6 + 6);
        put_numbered(root, "cpu", processor, "topology/thread_siblings_list", siblings);
        put_numbered(root, "cpu", processor, "cache/index2/size", "1024K\n");
        put_numbered(root, "cpu", processor, "cache/index2/shared_cpu_list", siblings);
        put_numbered(root, "cpu", processor, "cache/index3/size", "8192K\n");
        put_numbered(root, "cpu", processor, "cache/index3/shared_cpu_list", members[processor % 6 / 2]);
    }
    return root;
}

static struct machine read_machine(const char *root, unsigned mask, enum machine_detail detail) {
    struct processor_set allowed = {0};
    for (unsigned processor = 0; processor < PROCESSOR_COUNT; processor++)
        if (mask >> processor & 1)
            processor_set_add(&allowed, processor);
    struct machine machine = {0};
    assert_true(machine_read_layout(&machine, root, &allowed, detail));
    assert_int_equal(machine.processor_count, __builtin_popcount(mask));
    return machine;
}

static void processors_are_in_order_of_node_and_core(void **state) {
    const unsigned order[] = {0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11}, nearest[] = {0, 2, 1, 1, 2, 0, 2, 1, 0};
    struct machine machine = read_machine(three_nodes(state), 0xFFF, MACHINE_WHOLE);
    for (unsigned i = 0; i < PROCESSOR_COUNT; i++) {
        assert_int_equal(machine.processors[i].os_index, order[i]);
        assert_int_equal(machine.processors[i].node, i / 4);
        assert_int_equal(machine.processors[i].cache_bytes, 2 << 20);
    }
    assert_memory_equal(machine.node_os_indexes, ((unsigned[]){0, 2, 3}), sizeof(unsigned[NODE_COUNT]));
    assert_memory_equal(machine.nearest_nodes, nearest, sizeof nearest);
    machine_release(&machine);
}

static void expect_nodes_of_first_threads(const char *root, const unsigned expected[NODE_COUNT]) {
    struct machine machine = read_machine(root, 0x15, MACHINE_WHOLE);
    assert_int_equal(machine.node_count, 2);
    for (unsigned i = 0; i < NODE_COUNT; i++)
        assert_int_equal(machine.node_os_indexes[machine.processors[i].node], expected[i]);
    machine_release(&machine);
}

static void a_node_without_usable_memory_gives_way_to_the_nearest(void **state) {
    const char *root = three_nodes(state);
    put(root, "sys/devices/system/node/has_memory", "0,3\n");
    expect_nodes_of_first_threads(root, (unsigned[]){0, 3, 3});
    put(root, "proc/self/status", "Name:\ttest\nMems_allowed:\t05\nMems_allowed_list:\t0,2\n");
    expect_nodes_of_first_threads(root, (unsigned[]){0, 2, 2});
}

static void an_outline_has_one_node_and_the_first_cache(void **state) {
    struct machine machine = read_machine(three_nodes(state), 0x0FC, MACHINE_OUTLINE);
    assert_int_equal(machine.node_count, 1);
    assert_int_equal(machine.processors[0].os_index, 2);
    assert_int_equal(machine.processors[0].cache_bytes, 2 << 20);
    machine_release(&machine);
}

static void without_sys_there_is_one_node(void **state) {
    struct machine machine = read_machine(*state, 0x7, MACHINE_WHOLE);
    assert_int_equal(machine.node_count, 1);
    assert_int_equal(machine.processors[2].os_index, 2);
    assert_int_equal(machine.processors[2].cache_bytes, 0);
    machine_release(&machine);
}

#define TREE_TEST(test) cmocka_unit_test_setup_teardown(test, file_tree_make, file_tree_remove)

int main(void) {
    const struct CMUnitTest tests[] = {
        TREE_TEST(processors_are_in_order_of_node_and_core),
        TREE_TEST(a_node_without_usable_memory_gives_way_to_the_nearest),
        TREE_TEST(an_outline_has_one_node_and_the_first_cache),
        TREE_TEST(without_sys_there_is_one_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
