/* How many heaps there are, and where the kernel says that their threads may run. */
#include "tests/guest/guest.h"

#include "os/kernel_file.h"
#include "tests/support/process.h"

#include <glob.h>
#include <stdlib.h>

static const char worker_prefix[] = "(harrow-gc-", marker_prefix[] = "(harrow-marker";

struct bindings {
    unsigned count;
    unsigned processors[PROCESSOR_COUNT]; /* of each heap's thread, as bits */
};

static unsigned allowed_processors(pid_t thread) {
    cpu_set_t set;
    assert_int_equal(sched_getaffinity(thread, sizeof set, &set), 0);
    unsigned processors = 0;
    for (unsigned processor = 0; processor < PROCESSOR_COUNT; processor++)
        processors |= (unsigned)CPU_ISSET(processor, &set) << processor;
    return processors;
}

/* A thread binds itself before it first sleeps, so only those that sleep are counted. Workers have their
 * heap's number after the prefix; markers have none, and are listed as they come. */
static void add_if_named(struct bindings *bindings, const char *task, const char *prefix) {
    char line[128] = "";
    FILE *status = kernel_file_open(task, "stat");
    if (!status)
        return;
    const char *name = fgets(line, sizeof line, status) ? strstr(line, prefix) : NULL;
    fclose(status);
    if (!name || !strstr(name, ") S "))
        return;
    const char *number = name + strlen(prefix);
    unsigned long heap = *number == ')' ? bindings->count : strtoul(number, NULL, 10);
    assert_in_range(heap, 0, PROCESSOR_COUNT - 1);
    bindings->processors[heap] = allowed_processors((pid_t)strtol(line, NULL, 10));
    bindings->count++;
}

static struct bindings read_bindings(const char *prefix) {
    struct bindings bindings = {0};
    glob_t tasks;
    assert_int_equal(glob("/proc/self/task/*", 0, NULL, &tasks), 0);
    for (size_t i = 0; i < tasks.gl_pathc; i++)
        add_if_named(&bindings, tasks.gl_pathv[i], prefix);
    globfree(&tasks);
    return bindings;
}

static bool are_in_force(const void *expected) {
    struct bindings found = read_bindings(worker_prefix);
    return memcmp(&found, expected, sizeof found) == 0;
}

static void expect_bindings(void **state, const char *settings, struct bindings expected) {
    unsigned own_processors = allowed_processors(0);
    struct fixture *f = fixture_start(state, settings);
    assert_int_equal(fixture_stats(f).heaps, expected.count);
    build_list(f, &f->roots[0], MEGABYTES(8) / NODE_BYTES); /* a small heap would not keep its threads */
    collect(f, 0, HARROW_COLLECT_FORCED);                   /* so that the next is planned for a team */
    collect(f, 2, HARROW_COLLECT_FORCED);
    if (!eventually(are_in_force, &expected)) {
        struct bindings found = read_bindings(worker_prefix);
        assert_memory_equal(&found, &expected, sizeof found);
    }
    assert_int_equal(allowed_processors(0), own_processors);
}

/* One heap on each of these processors, with its thread bound there. */
static struct bindings one_on_each(unsigned processors) {
    struct bindings bindings = {0};
    for (; processors; processors &= processors - 1)
        bindings.processors[bindings.count++] = processors & -processors;
    return bindings;
}

static void each_processor_has_a_heap_and_a_bound_thread(void **state) {
    expect_bindings(state, "", one_on_each(ALL_PROCESSORS));
}

static int compare_masks(const void *left, const void *right) {
    return (int)*(const unsigned *)left - (int)*(const unsigned *)right;
}

static bool markers_are_bound(const void *expected) {
    struct bindings found = read_bindings(marker_prefix);
    qsort(found.processors, found.count, sizeof *found.processors, compare_masks);
    return memcmp(&found, expected, sizeof found) == 0;
}

static bool has_finished_a_cycle(const void *fixture) {
    return fixture_stats(fixture).background_collections > 0;
}

static void expect_markers(void **state, const char *settings, struct bindings expected) {
    enum { LENGTH = 20000 };
    struct fixture *f = fixture_start(state, settings);
    assert_true(harrow_set_latency_mode(f->heap, HARROW_LATENCY_SUSTAINED_LOW));
    build_list(f, &f->roots[0], LENGTH);
    collect(f, 2, HARROW_COLLECT_NON_BLOCKING);
    harrow_blocking_begin(f->thread);
    bool has_finished = eventually(has_finished_a_cycle, f);
    harrow_blocking_end(f->thread);
    assert_true(has_finished && list_is_intact(f->roots[0], LENGTH));
    assert_true(eventually(markers_are_bound, &expected));
}

static void each_heap_has_a_marker_that_is_bound_to_its_node(void **state) {
    expect_markers(state, "", (struct bindings){8, {0x03, 0x03, 0x0C, 0x0C, 0x30, 0x30, 0xC0, 0xC0}});
    expect_markers(state, "HeapCount=4", (struct bindings){4, {0x03, 0x0C, 0x30, 0xC0}});
    expect_markers(state, "NoAffinitize=true HeapCount=2", (struct bindings){2, {0xFF, 0xFF}});
    run_on(0x6A);
    expect_markers(state, "", (struct bindings){4, {0x02, 0x08, 0x20, 0x40}});
}

static void fewer_heaps_are_spread_over_the_nodes(void **state) {
    expect_bindings(state, "HeapCount=4", one_on_each(0x55));
}

static void unbound_threads_keep_the_affinity_mask(void **state) {
    expect_bindings(state, "NoAffinitize=true HeapCount=2", (struct bindings){2, {0xFF, 0xFF}});
    run_on(0x1C);
    expect_bindings(state, "NoAffinitize=true", (struct bindings){3, {0x1C, 0x1C, 0x1C}});
}

static void settings_choose_the_processors(void **state) {
    expect_bindings(state, "HeapAffinitizeMask=0xA6", one_on_each(0xA6));
    expect_bindings(state, "HeapAffinitizeRanges=1-3,6", one_on_each(0x4E));
}

static void the_affinity_mask_bounds_the_settings(void **state) {
    run_on(0x6A);
    expect_bindings(state, "", one_on_each(0x6A));
    expect_bindings(state, "HeapAffinitizeRanges=4-7", one_on_each(0x60));
}

static void a_cpuset_bounds_the_settings(void **state) {
    write_control(OWN_GROUP "/cpuset.cpus", "2-3,5,7");
    expect_bindings(state, "", one_on_each(0xAC));
    expect_bindings(state, "HeapAffinitizeMask=0x0F", one_on_each(0x0C));
}

static void a_quota_is_rounded_up_to_whole_heaps(void **state) {
    write_control(OWN_GROUP "/cpu.max", "350000 100000");
    expect_bindings(state, "", one_on_each(0x55));
    write_control(PARENT_GROUP "/cpu.max", "200000 100000");
    expect_bindings(state, "", one_on_each(0x11));
}

static void a_quota_of_one_processor_gives_workstation_mode(void **state) {
    (void)state;
    write_control(OWN_GROUP "/cpu.max", "100000 100000");
    harrow_config *config = harrow_config_new();
    assert_true(harrow_config_set(config, "Server", "true", NULL));
    harrow_heap *heap = harrow_create(config, NULL);
    harrow_config_free(config);
    assert_non_null(heap);
    harrow_stats stats = {.size = sizeof stats};
    harrow_get_stats(heap, &stats);
    harrow_destroy(heap);
    assert_false(stats.server);
    assert_int_equal(stats.heaps, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        IN_GUEST(each_processor_has_a_heap_and_a_bound_thread),
        IN_GUEST(each_heap_has_a_marker_that_is_bound_to_its_node),
        IN_GUEST(fewer_heaps_are_spread_over_the_nodes),
        IN_GUEST(unbound_threads_keep_the_affinity_mask),
        IN_GUEST(settings_choose_the_processors),
        IN_GUEST(the_affinity_mask_bounds_the_settings),
        IN_GUEST(a_cpuset_bounds_the_settings),
        IN_GUEST(a_quota_is_rounded_up_to_whole_heaps),
        IN_GUEST(a_quota_of_one_processor_gives_workstation_mode),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : "*");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
