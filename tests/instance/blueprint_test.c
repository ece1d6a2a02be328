/* Settings resolved against made-up machines. Budgets are held to their rules, not to the tuned figures. */
#include "instance/blueprint.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

enum { PROCESSORS = 96, NODES = 4 };

struct fixture {
    struct processor processors[PROCESSORS];
    struct machine machine;
    struct memory_status memory;
    struct settings settings;
    harrow_error error;
    struct blueprint blueprint;
};

static int make_fixture(void **state) {
    struct fixture *f = *state = calloc(1, sizeof *f);
    for (unsigned i = 0; i < PROCESSORS; i++)
        f->processors[i] = (struct processor){i, i / (PROCESSORS / NODES), 4 * MIB};
    f->machine =
        (struct machine){.processor_count = PROCESSORS, .processors = f->processors, .node_count = NODES};
    f->memory.total_bytes = 24 * GIB;
    return 0;
}

static int free_fixture(void **state) {
    struct fixture *f = *state;
    settings_release(&f->settings);
    free(f);
    return 0;
}

/* Takes "Name=Value Name=Value ...". */
static bool try_resolve(struct fixture *f, const char *requests) {
    settings_release(&f->settings);
    char name[64], value[64];
    for (int used; sscanf(requests, " %63[^=]=%63s%n", name, value, &used) == 2; requests += used)
        assert_true(settings_set(&f->settings, name, value, SOURCE_FILE, "app.json:3", &f->error));
    return blueprint_resolve(&f->blueprint, &f->settings, &f->machine, &f->memory, &f->error);
}

static const struct blueprint *resolve(struct fixture *f, const char *requests) {
    assert_true(try_resolve(f, requests));
    return &f->blueprint;
}

static void assert_refused(struct fixture *f, const char *requests, const char *named) {
    assert_false(try_resolve(f, requests));
    assert_non_null(strstr(f->error.message, "app.json:3"));
    assert_non_null(strstr(f->error.message, named));
}

static bool has_note(const struct fixture *f, const char *about) {
    for (size_t i = 0; settings_note(&f->settings, i); i++)
        if (strstr(settings_note(&f->settings, i), about))
            return true;
    return false;
}

static void assert_bounds(struct budget_bounds bounds, size_t min_bytes, size_t max_bytes) {
    assert_int_equal(bounds.min_bytes, min_bytes);
    assert_int_equal(bounds.max_bytes, max_bytes);
}

static void the_default_is_concurrent_workstation(void **state) {
    const struct blueprint *b = resolve(*state, "");
    assert_true(!b->fixed.server && b->fixed.concurrent && !b->fixed.bind_threads && !b->fixed.numa_aware);
    assert_int_equal(b->fixed.nursery_count, 1);
    assert_int_equal(b->fixed.large_object_bytes, 85000);
    assert_int_equal(b->tuning.pause_goal_ns, 10000000);
    assert_int_equal(b->tuning.latency_mode, LATENCY_INTERACTIVE);
    assert_int_equal(b->tuning.high_memory_percent, 90);
    assert_int_equal(b->hard_limit_bytes, 0);
    assert_false(has_note(*state, ""));
}

static void server_has_a_bound_heap_on_each_processor(void **state) {
    const struct blueprint *b = resolve(*state, "Server=true");
    assert_true(b->fixed.server && b->fixed.concurrent && b->fixed.bind_threads && b->fixed.numa_aware);
    assert_int_equal(b->fixed.nursery_count, PROCESSORS);
    for (unsigned heap = 0; heap < PROCESSORS; heap++)
        assert_int_equal(b->fixed.nursery_processors[heap], heap);
    assert_int_equal(b->tuning.pause_goal_ns, 50000000);
    assert_false(has_note(*state, ""));

    b = resolve(*state, "Server=true Concurrent=false NoAffinitize=true NumaAware=false");
    assert_true(!b->fixed.concurrent && !b->fixed.bind_threads && !b->fixed.numa_aware);
    assert_int_equal(b->tuning.pause_goal_ns, 0);
    assert_false(has_note(*state, ""));
}

static void heaps_are_spread_over_nodes_and_capped(void **state) {
    struct fixture *f = *state;
    const struct blueprint *b = resolve(f, "Server=true HeapCount=8");
    assert_int_equal(b->fixed.nursery_count, 8);
    for (unsigned heap = 0; heap < 8; heap++)
        assert_int_equal(f->processors[b->fixed.nursery_processors[heap]].node, heap / 2);
    f->machine.quota_processors = 3;
    assert_int_equal(resolve(f, "Server=true HeapCount=8")->fixed.nursery_count, 3);
    assert_int_equal(settings_effective(&f->settings, SETTING_HEAP_COUNT), 3);
    assert_true(has_note(f, "HeapCount"));
}

static void mask_and_ranges_use_the_systems_numbers(void **state) {
    struct fixture *f = *state;
    f->processors[0].os_index = 200;
    const struct blueprint *b = resolve(f, "Server=true HeapAffinitizeMask=0xB");
    assert_int_equal(b->fixed.nursery_count, 2);
    assert_memory_equal(b->fixed.nursery_processors, ((unsigned[]){1, 3}), 2 * sizeof(unsigned));
    b = resolve(f, "Server=true HeapAffinitizeRanges=70-71,200");
    assert_int_equal(b->fixed.nursery_count, 3);
    assert_memory_equal(b->fixed.nursery_processors, ((unsigned[]){0, 70, 71}), 3 * sizeof(unsigned));
    assert_refused(f, "Server=true HeapAffinitizeMask=1", "HeapAffinitizeMask");
    assert_refused(f, "Server=true HeapAffinitizeRanges=100-110", "HeapAffinitizeRanges");
}

static void one_usable_processor_means_workstation(void **state) {
    struct fixture *f = *state;
    assert_true(resolve(f, "Server=true HeapCount=1")->fixed.server);
    assert_false(resolve(f, "Server=true HeapAffinitizeMask=4")->fixed.server);
    f->machine.quota_processors = 1;
    assert_true(resolve(f, "Server=true")->fixed.concurrent);
    assert_int_equal(settings_effective(&f->settings, SETTING_SERVER), false);
    assert_true(has_note(f, "workstation"));
}

static void pacing_follows_concurrent_unless_given(void **state) {
    assert_int_equal(resolve(*state, "Concurrent=false")->tuning.latency_mode, LATENCY_BATCH);
    assert_int_equal(resolve(*state, "Concurrent=false LatencyMode=LowLatency")->tuning.latency_mode,
                     LATENCY_LOW);
    assert_int_equal(resolve(*state, "PauseGoal=0")->tuning.pause_goal_ns, 0);
    struct fixture *f = *state;
    resolve(f, "Concurrent=false");
    assert_int_equal(settings_effective(&f->settings, SETTING_PAUSE_GOAL), 0);
    resolve(f, "Concurrent=false PauseGoal=1ms");
    assert_int_equal(settings_effective(&f->settings, SETTING_PAUSE_GOAL), 1000000);
}

static void the_large_object_threshold_is_capped(void **state) {
    assert_int_equal(resolve(*state, "LOHThreshold=256KB")->fixed.large_object_bytes, 256 * KIB);
    assert_false(has_note(*state, "LOHThreshold"));
    assert_int_equal(resolve(*state, "LOHThreshold=1MB")->fixed.large_object_bytes, 256 * KIB);
    assert_true(has_note(*state, "LOHThreshold"));
}

static void the_limit_is_bytes_then_percent_then_cgroup(void **state) {
    struct fixture *f = *state;
    f->memory = (struct memory_status){.total_bytes = 400 * MIB, .limited_by_cgroup = true};
    assert_int_equal(resolve(f, "HeapHardLimit=50MB HeapHardLimitPercent=25")->hard_limit_bytes, 50 * MIB);
    assert_string_equal(f->blueprint.limit_setting, "HeapHardLimit");
    assert_int_equal(resolve(f, "HeapHardLimitPercent=25")->hard_limit_bytes, 100 * MIB);
    assert_string_equal(f->blueprint.limit_setting, "HeapHardLimitPercent");
    assert_int_equal(resolve(f, "")->hard_limit_bytes, 300 * MIB);
    f->memory.total_bytes = 399 * MIB;
    assert_refused(f, "HeapHardLimitPercent=1", "HeapHardLimitPercent");
    f->memory.total_bytes = 24 * MIB;
    assert_int_equal(resolve(f, "")->hard_limit_bytes, 20 * MIB);
}

static void a_small_limit_means_fewer_heaps(void **state) {
    const struct blueprint *b = resolve(*state, "Server=true HeapHardLimit=200MB");
    assert_int_equal(b->fixed.nursery_count, 12);
    assert_true(has_note(*state, "200MB"));
}

static void gen0_follows_the_cache_within_bounds(void **state) {
    struct fixture *f = *state;
    f->processors[0].cache_bytes = 0;
    size_t unknown_cache_bytes = (size_t)least_budget_bytes(&resolve(f, "")->tuning, GEN0);
    f->processors[0].cache_bytes = 4 * GIB;
    size_t huge_cache_bytes = (size_t)least_budget_bytes(&resolve(f, "")->tuning, GEN0);
    assert_in_range(unknown_cache_bytes, 64 * KIB, huge_cache_bytes - 1);
    assert_true(huge_cache_bytes < 64 * MIB);
}

static void only_a_goal_that_differs_from_the_default_is_asked_for(void **state) {
    assert_int_equal(resolve(*state, "PauseGoal=10ms")->tuning.asked_pause_goal_ns, 0);
    assert_int_equal(resolve(*state, "Server=true PauseGoal=10ms")->tuning.asked_pause_goal_ns,
                     10 * NS_PER_MS);
    assert_int_equal(pause_goal_in_force_ns(&resolve(*state, "Concurrent=false")->tuning), 0);
    assert_int_equal(pause_goal_in_force_ns(&resolve(*state, "Concurrent=false PauseGoal=10ms")->tuning),
                     10 * NS_PER_MS);
}

static void given_budgets_displace_the_defaults(void **state) {
    const struct budget_bounds *budgets =
        resolve(*state, "Gen0MaxBudget=8KB Gen1MinBudget=4GB Gen2Size=10MB Gen2MaxBudget=1MB")
            ->tuning.budgets;
    assert_bounds(budgets[GEN0], 0, 8 * KIB);
    assert_bounds(budgets[GEN1], 4 * GIB, 4 * GIB);
    assert_bounds(budgets[GEN2], 10 * MIB, 10 * MIB);
    assert_true(has_note(*state, "Gen2MaxBudget"));
    assert_refused(*state, "Gen1MinBudget=2MB Gen1MaxBudget=1MB", "Gen1MaxBudget");
}

static void the_reservation_grows_with_nodes_and_memory(void **state) {
    struct fixture *f = *state;
    assert_int_equal(resolve(f, "")->fixed.reservation_bytes, 256 * GIB);
    f->memory.total_bytes = 100 * GIB;
    assert_int_equal(resolve(f, "")->fixed.reservation_bytes, 512 * GIB);
    f->memory.total_bytes = 1024 * GIB;
    assert_int_equal(resolve(f, "")->fixed.reservation_bytes, 2048 * GIB);
    assert_int_equal(resolve(f, "HeapHardLimit=40GB")->fixed.reservation_bytes, 320 * GIB);
    assert_int_equal(resolve(f, "RegionRange=1GB")->fixed.reservation_bytes, GIB);
}

#define FIXTURE_TEST(name) cmocka_unit_test_setup_teardown(name, make_fixture, free_fixture)

static void the_three_limits_of_dotnet_are_added_up(void **state) {
    struct fixture *f = *state;
    assert_int_equal(
        resolve(f, "HeapHardLimitSOH=100MB HeapHardLimitLOH=50MB HeapHardLimitPOH=1MB")->hard_limit_bytes,
        151 * MIB);
    assert_non_null(strstr(settings_note(&f->settings, 0), "sum"));
    assert_int_equal(resolve(f, "HeapHardLimitSOHPercent=20 HeapHardLimitLOHPercent=5")->hard_limit_bytes,
                     6 * GIB);
    assert_int_equal(resolve(f, "HeapHardLimitSOH=100MB HeapHardLimit=64MB")->hard_limit_bytes, 64 * MIB);
    assert_int_equal(resolve(f, "HeapHardLimitPOH=100MB")->hard_limit_bytes, 0);
}

static void a_bad_limit_of_dotnet_is_refused_in_a_file_too(void **state) {
    struct fixture *f = *state;
    for (enum setting_id id = SETTING_HEAP_HARD_LIMIT_SOH; id <= SETTING_HEAP_HARD_LIMIT_POH_PERCENT; id++) {
        assert_false(
            settings_set(&f->settings, setting_name(id), "200XB", SOURCE_FILE, "a.json:3", &f->error));
        assert_non_null(strstr(f->error.message, setting_name(id)));
    }
    assert_refused(f, "HeapHardLimitSOH=200 HeapHardLimitLOH=100", "HeapHardLimitSOH");
    f->memory.total_bytes = 256 * MIB;
    assert_refused(f, "HeapHardLimitSOHPercent=1", "HeapHardLimitSOHPercent");
}

static void a_file_may_give_any_value_to_a_setting_that_once_had_no_effect(void **state) {
    struct fixture *f = *state;
    assert_int_equal(resolve(f, "Server=true DynamicAdaptationMode=false")->tuning.adaptive_nursery_limit, 0);
    assert_int_equal(resolve(f, "Server=true MaxHeapCount=lots")->tuning.adaptive_nursery_limit, PROCESSORS);
    assert_non_null(strstr(settings_note(&f->settings, 0), "ignored"));
}

static void huge_pages_is_a_switch_with_a_third_position(void **state) {
    assert_int_equal(resolve(*state, "HugePages=1")->fixed.huge_pages, HUGE_PAGES_ALWAYS);
    assert_int_equal(resolve(*state, "HugePages=0")->fixed.huge_pages, HUGE_PAGES_NEVER);
    assert_int_equal(resolve(*state, "HugePages=AUTO")->fixed.huge_pages, HUGE_PAGES_WHERE_DENSE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_default_is_concurrent_workstation),
        FIXTURE_TEST(the_three_limits_of_dotnet_are_added_up),
        FIXTURE_TEST(a_bad_limit_of_dotnet_is_refused_in_a_file_too),
        FIXTURE_TEST(a_file_may_give_any_value_to_a_setting_that_once_had_no_effect),
        FIXTURE_TEST(huge_pages_is_a_switch_with_a_third_position),
        FIXTURE_TEST(server_has_a_bound_heap_on_each_processor),
        FIXTURE_TEST(heaps_are_spread_over_nodes_and_capped),
        FIXTURE_TEST(mask_and_ranges_use_the_systems_numbers),
        FIXTURE_TEST(one_usable_processor_means_workstation),
        FIXTURE_TEST(pacing_follows_concurrent_unless_given),
        FIXTURE_TEST(the_large_object_threshold_is_capped),
        FIXTURE_TEST(the_limit_is_bytes_then_percent_then_cgroup),
        FIXTURE_TEST(a_small_limit_means_fewer_heaps),
        FIXTURE_TEST(gen0_follows_the_cache_within_bounds),
        FIXTURE_TEST(given_budgets_displace_the_defaults),
        FIXTURE_TEST(only_a_goal_that_differs_from_the_default_is_asked_for),
        FIXTURE_TEST(the_reservation_grows_with_nodes_and_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
