/* Memory and CPU limits, read from made-up /proc and /sys trees. */
#include "os/cgroup.h"
#include "os/memory_status.h"
#include "tests/support/file_tree.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>

#define GIB ((size_t)1 << 30)

static int make_root(void **state) {
    file_tree_make(state);
    put(*state, "proc/meminfo", "MemTotal:   8388608 kB\nMemFree:   1024 kB\nMemAvailable:   6291456 kB\n");
    return 0;
}

static const char *join_v2(void **state) {
    put(*state, "proc/self/cgroup", "0::/pod/app\n");
    put(*state, "proc/self/mountinfo",
        "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 20 0:26 / /cg rw shared:9 - cgroup2 cgroup2 rw\n");
    return *state;
}

/* As in a container: v2 is mounted too but has no controllers, and each v1 mount shows only our own group. */
static const char *join_v1(void **state) {
    put(*state, "proc/self/cgroup", "0::/\n5:cpuset:/other\n4:memory:/box/7\n3:cpuacct,cpu:/box/7\n");
    put(*state, "proc/self/mountinfo",
        "30 20 0:26 / /unified rw - cgroup2 cgroup2 rw\n"
        "31 20 0:27 /box/7 /memory ro - cgroup cgroup rw,memory\n"
        "32 20 0:28 /box/7 /cpu ro - cgroup cgroup rw,cpuacct,cpu\n"
        "33 20 0:29 / /cpuset ro - cgroup cgroup rw,cpuset\n");
    return *state;
}

static void assert_limited(const char *root, size_t total_bytes, size_t used_bytes) {
    struct memory_status status = memory_status_read(root);
    assert_true(status.limited_by_cgroup);
    assert_int_equal(status.total_bytes, total_bytes);
    assert_int_equal(status.used_bytes, used_bytes);
}

static void assert_unlimited(const char *root) {
    struct memory_status status = memory_status_read(root);
    assert_false(status.limited_by_cgroup);
    assert_int_equal(status.total_bytes, 8 * GIB);
    assert_int_equal(status.used_bytes, 2 * GIB);
    assert_int_equal(cgroup_read_quota_processors(root), 0);
}

static void without_cgroups_the_machine_counts(void **state) {
    assert_unlimited(*state);
}

static void without_proc_the_size_is_still_known(void **state) {
    char empty[PATH_MAX];
    snprintf(empty, sizeof empty, "%s/nothing", (char *)*state);
    assert_true(memory_status_read(empty).total_bytes > 0);
}

static void v2_max_is_no_limit(void **state) {
    const char *root = join_v2(state);
    put(root, "cg/pod/app/memory.max", "max\n");
    put(root, "cg/pod/app/cpu.max", "max 100000\n");
    assert_unlimited(root);
}

static void v1_huge_and_negative_are_no_limit(void **state) {
    const char *root = join_v1(state);
    put(root, "memory/memory.limit_in_bytes", "9223372036854771712\n");
    put(root, "cpu/cpu.cfs_quota_us", "-1\n");
    put(root, "cpu/cpu.cfs_period_us", "100000\n");
    assert_unlimited(root);
    assert_int_equal(cgroup_read_memory(root).limit_bytes, SIZE_MAX);
}

static void a_limit_above_physical_memory_does_not_bind(void **state) {
    const char *root = join_v2(state);
    put(root, "cg/pod/app/memory.max", "17179869184\n");
    assert_unlimited(root);
}

static void v2_usage_leaves_out_file_cache_and_is_read_afresh(void **state) {
    const char *root = join_v2(state);
    put(root, "cg/pod/app/memory.max", "9000\n");
    put(root, "cg/pod/app/memory.current", "5000\n");
    put(root, "cg/pod/app/memory.stat", "anon 3000\nfile 2000\ninactive_file 1000\nactive_file 500\n");
    assert_limited(root, 9000, 3500);
    put(root, "cg/pod/app/memory.current", "1200\n");
    assert_limited(root, 9000, 0);
}

static void the_tightest_group_gives_limit_and_usage(void **state) {
    const char *root = join_v2(state);
    put(root, "cg/pod/memory.max", "7000\n");
    put(root, "cg/pod/memory.current", "6000\n");
    put(root, "cg/pod/app/memory.max", "9000\n");
    put(root, "cg/pod/app/memory.current", "1000\n");
    assert_limited(root, 7000, 6000);
    put(root, "cg/pod/app/memory.max", "2000\n");
    assert_limited(root, 2000, 1000);
}

static void v1_gives_limit_usage_and_quota(void **state) {
    const char *root = join_v1(state);
    put(root, "memory/memory.limit_in_bytes", "9000\n");
    put(root, "memory/memory.usage_in_bytes", "5000\n");
    put(root, "memory/memory.stat", "inactive_file 1\ntotal_inactive_file 1000\ntotal_active_file 500\n");
    put(root, "cpu/cpu.cfs_quota_us", "50000\n");
    put(root, "cpu/cpu.cfs_period_us", "100000\n");
    assert_limited(root, 9000, 3500);
    assert_int_equal(cgroup_read_quota_processors(root), 1);
}

static void v1_honours_a_parent_that_is_out_of_sight(void **state) {
    const char *root = join_v1(state);
    put(root, "memory/memory.limit_in_bytes", "9223372036854771712\n");
    put(root, "memory/memory.stat", "hierarchical_memory_limit 4000\n");
    assert_limited(root, 4000, 0);
}

static void the_tightest_quota_is_rounded_up(void **state) {
    const char *root = join_v2(state);
    put(root, "cg/pod/app/cpu.max", "800000 100000\n");
    assert_int_equal(cgroup_read_quota_processors(root), 8);
    put(root, "cg/pod/cpu.max", "125000 50000\n");
    assert_int_equal(cgroup_read_quota_processors(root), 3);
}

static void escaped_mounts_match_and_similar_ones_do_not(void **state) {
    put(*state, "proc/self/cgroup", "junk\n0::/a\\x2db/app\n");
    put(*state, "proc/self/mountinfo",
        "30 20 0:26 /a\\134x2db /my\\040cg rw - cgroup2 none rw\n"
        "31 20 0:26 /a /wrong rw - cgroup2 none rw\ncut short\n");
    put(*state, "my cg/app/memory.max", "4000\n");
    assert_limited(*state, 4000, 0);
}

#define TREE_TEST(name) cmocka_unit_test_setup_teardown(name, make_root, file_tree_remove)

static void every_ancestor_and_memory_high_bound_the_margin(void **state) {
    const char *root = join_v2(state);
    put(root, "cg/pod/app/memory.max", "600\n");
    put(root, "cg/pod/app/memory.current", "100\n");
    put(root, "cg/pod/memory.max", "1000\n");
    put(root, "cg/pod/memory.current", "950\n");
    assert_limited(root, 600, 100);
    assert_int_equal(memory_status_read(root).margin.available_bytes, 50);
    put(root, "cg/pod/app/memory.high", "120\n");
    assert_limited(root, 600, 100);
    assert_int_equal(memory_status_read(root).margin.available_bytes, 20);
}

static void a_group_in_the_usual_place_needs_no_list_of_mounts(void **state) {
    const char *root = *state;
    put(root, "proc/self/cgroup", "0::/pod/app\n");
    put(root, "sys/fs/cgroup/pod/memory.max", "1073741824\n");
    assert_int_equal(cgroup_read_memory(root).limit_bytes, SIZE_MAX);
    put(root, "sys/fs/cgroup/pod/app/cgroup.procs", "");
    assert_int_equal(cgroup_read_memory(root).limit_bytes, GIB);

    put(root, "proc/self/cgroup", "0::/\n3:cpu:/\n");
    put(root, "sys/fs/cgroup/cpu/cgroup.procs", "");
    put(root, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "250000\n");
    put(root, "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cgroup_read_quota_processors(root), 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TREE_TEST(without_cgroups_the_machine_counts),
        TREE_TEST(every_ancestor_and_memory_high_bound_the_margin),
        TREE_TEST(without_proc_the_size_is_still_known),
        TREE_TEST(a_group_in_the_usual_place_needs_no_list_of_mounts),
        TREE_TEST(v2_max_is_no_limit),
        TREE_TEST(v1_huge_and_negative_are_no_limit),
        TREE_TEST(a_limit_above_physical_memory_does_not_bind),
        TREE_TEST(v2_usage_leaves_out_file_cache_and_is_read_afresh),
        TREE_TEST(the_tightest_group_gives_limit_and_usage),
        TREE_TEST(v1_gives_limit_usage_and_quota),
        TREE_TEST(v1_honours_a_parent_that_is_out_of_sight),
        TREE_TEST(the_tightest_quota_is_rounded_up),
        TREE_TEST(escaped_mounts_match_and_similar_ones_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
