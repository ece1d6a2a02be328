/* Discovery and placement, on the real machine and on described ones. */
#include "numa/machine.h"

#include <numaif.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static cpu_set_t current_mask(void) {
    cpu_set_t mask;
    assert_int_equal(sched_getaffinity(0, sizeof mask, &mask), 0);
    return mask;
}

static void restore_mask(const cpu_set_t *mask) {
    assert_int_equal(sched_setaffinity(0, sizeof *mask, mask), 0);
}

static struct machine discover(void) {
    struct machine machine;
    assert_true(machine_discover(&machine, MACHINE_WHOLE));
    return machine;
}

static struct machine discover_synthetic(const char *description) {
    setenv("HWLOC_SYNTHETIC", description, 1);
    struct machine machine = discover();
    unsetenv("HWLOC_SYNTHETIC");
    assert_true(machine.is_synthetic);
    return machine;
}

static void the_real_machine_is_the_affinity_mask(void **state) {
    (void)state;
    cpu_set_t before = current_mask();
    struct machine machine = discover();
    cpu_set_t after = current_mask();
    assert_true(CPU_EQUAL(&before, &after));
    assert_false(machine.is_synthetic);
    assert_int_equal(machine.processor_count, CPU_COUNT(&before));
    for (unsigned i = 0; i < machine.processor_count; i++) {
        assert_true(CPU_ISSET(machine.processors[i].os_index, &before));
        assert_true(machine.processors[i].node < machine.node_count);
    }
    machine_release(&machine);
}

static void binding_moves_the_thread_to_that_processor_alone(void **state) {
    (void)state;
    cpu_set_t original = current_mask();
    struct machine machine = discover();
    for (unsigned i = 0; i < machine.processor_count; i++) {
        assert_true(machine_bind_this_thread(&machine, i));
        cpu_set_t bound = current_mask();
        assert_int_equal(CPU_COUNT(&bound), 1);
        assert_int_equal(sched_getcpu(), machine.processors[i].os_index);
    }
    restore_mask(&original);
    machine_release(&machine);
}

static void expect_binding_to_each_node(const struct machine *machine) {
    for (unsigned node = 0; node < machine->node_count; node++) {
        assert_true(machine_bind_this_thread(machine, 0));
        assert_true(machine_bind_this_thread_to_node(machine, node));
        cpu_set_t bound = current_mask(), expected;
        CPU_ZERO(&expected);
        for (unsigned i = 0; i < machine->processor_count; i++)
            if (machine->processors[i].node == node)
                CPU_SET(machine->processors[i].os_index, &expected);
        assert_true(CPU_EQUAL(&bound, &expected));
    }
}

static void binding_to_a_node_allows_all_its_processors_and_no_other(void **state) {
    (void)state;
    cpu_set_t original = current_mask();
    struct machine machine = discover();
    expect_binding_to_each_node(&machine);
    assert_false(machine_bind_this_thread_to_node(&machine, machine.node_count));
    /* Most machines have one node, so the last processor is given a node of its own. */
    if (machine.node_count == 1 && machine.processor_count > 1) {
        machine.processors[machine.processor_count - 1].node = machine.node_count++;
        expect_binding_to_each_node(&machine);
    }
    restore_mask(&original);
    machine_release(&machine);
}

static void a_narrow_mask_hides_the_other_processors(void **state) {
    (void)state;
    cpu_set_t original = current_mask();
    struct machine whole = discover();
    unsigned last = whole.processor_count - 1;
    assert_true(machine_bind_this_thread(&whole, last));
    struct machine narrow = discover();
    restore_mask(&original);
    assert_int_equal(narrow.processor_count, 1);
    assert_int_equal(narrow.node_count, 1);
    assert_int_equal(narrow.processors[0].os_index, whole.processors[last].os_index);
    assert_int_equal(narrow.processors[0].cache_bytes, whole.processors[last].cache_bytes);
    machine_release(&narrow);
    machine_release(&whole);
}

static void *discover_while_bound(void *machines) {
    struct machine *pair = machines;
    return machine_bind_this_thread(&pair[0], 0) && machine_discover(&pair[1], MACHINE_WHOLE) ? pair : NULL;
}

static void one_bound_thread_does_not_shrink_the_machine(void **state) {
    (void)state;
    struct machine pair[2] = {discover()};
    pthread_t thread;
    void *result = NULL;
    assert_int_equal(pthread_create(&thread, NULL, discover_while_bound, pair), 0);
    pthread_join(thread, &result);
    assert_non_null(result);
    assert_int_equal(pair[1].processor_count, pair[0].processor_count);
    machine_release(&pair[0]);
    machine_release(&pair[1]);
}

static void a_node_is_preferred_and_not_bound(void **state) {
    (void)state;
    int policy;
    if (get_mempolicy(&policy, NULL, 0, NULL, 0) != 0)
        skip(); /* the kernel or the container has no NUMA calls */
    struct machine machine = discover();
    size_t bytes = (size_t)getpagesize();
    void *page = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(machine_prefer_node(&machine, page, bytes, machine.node_count - 1));
    assert_int_equal(get_mempolicy(&policy, NULL, 0, page, MPOL_F_ADDR), 0);
    assert_int_equal(policy, MPOL_PREFERRED);
    munmap(page, bytes);
    machine_release(&machine);
}

static void a_described_machine_has_its_nodes_and_caches(void **state) {
    (void)state;
    struct machine machine = discover_synthetic("pack:4 numa:2 l3:1(size=33554432) core:16 pu:2");
    assert_int_equal(machine.processor_count, 256);
    assert_int_equal(machine.node_count, 8);
    for (unsigned i = 0; i < machine.processor_count; i++) {
        assert_int_equal(machine.processors[i].node, i / 32);
        assert_int_equal(machine.processors[i].cache_bytes, 1 << 20);
    }
    machine_release(&machine);
}

static void the_nodes_of_one_package_are_nearest_to_each_other(void **state) {
    (void)state;
    const unsigned expected[4][4] = {{0, 1, 2, 3}, {1, 0, 2, 3}, {2, 3, 0, 1}, {3, 2, 0, 1}};
    struct machine machine = discover_synthetic("pack:2 numa:2 core:2 pu:1");
    assert_int_equal(machine.node_count, 4);
    assert_memory_equal(machine.nearest_nodes, expected, sizeof expected);
    machine_release(&machine);
}

static void a_described_machine_places_nothing(void **state) {
    (void)state;
    cpu_set_t before = current_mask();
    struct machine machine = discover_synthetic("pack:2 numa:1 core:2 pu:1");
    assert_false(machine_bind_this_thread(&machine, 0));
    assert_false(machine_bind_this_thread_to_node(&machine, 0));
    assert_false(machine_prefer_node(&machine, NULL, 0, 0));
    cpu_set_t after = current_mask();
    assert_true(CPU_EQUAL(&before, &after));
    machine_release(&machine);
}

static void a_node_without_memory_is_left_out(void **state) {
    (void)state;
    setenv("HWLOC_XMLFILE", HARROW_SOURCE_DIR "/tests/numa/node_without_memory.xml", 1);
    struct machine machine = discover();
    unsetenv("HWLOC_XMLFILE");
    assert_true(machine.is_synthetic);
    assert_int_equal(machine.processor_count, 2);
    assert_int_equal(machine.node_count, 1);
    assert_int_equal(machine.node_os_indexes[0], 1);
    assert_int_equal(machine.processors[0].node, 0);
    machine_release(&machine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_real_machine_is_the_affinity_mask),
        cmocka_unit_test(binding_moves_the_thread_to_that_processor_alone),
        cmocka_unit_test(binding_to_a_node_allows_all_its_processors_and_no_other),
        cmocka_unit_test(a_narrow_mask_hides_the_other_processors),
        cmocka_unit_test(a_node_is_preferred_and_not_bound),
        cmocka_unit_test(a_described_machine_has_its_nodes_and_caches),
        cmocka_unit_test(the_nodes_of_one_package_are_nearest_to_each_other),
        cmocka_unit_test(a_described_machine_places_nothing),
        cmocka_unit_test(a_node_without_memory_is_left_out),
        /* Last: with the first thread, ThreadSanitizer starts one of its own, whose mask would count. */
        cmocka_unit_test(one_bound_thread_does_not_shrink_the_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
