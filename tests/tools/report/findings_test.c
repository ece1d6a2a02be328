/* Which measurements lead to which advice. */
#include "tools/report/findings.h"

#include "tests/support/testing.h"
#include "tools/run/results_text.h"

/* Releases `findings`. */
static void assert_only(json_object *findings, const char *settings, const char *words) {
    assert_int_equal(json_object_array_length(findings), 1);
    assert_string_equal(text_of(json_object_array_get_idx(findings, 0), "try"), settings);
    assert_says(text_of(json_object_array_get_idx(findings, 0), "text"), words);
    json_object_put(findings);
}

static void assert_log_finds(struct log_summary *log, const char *settings, const char *words) {
    json_object *findings = json_object_new_array();
    log->duration_ms = 1000;
    findings_of_log(findings, "log", log);
    assert_only(findings, settings, words);
}

#define ASSERT_LOG_FINDS(settings, words, ...)                                                               \
    assert_log_finds(&(struct log_summary){__VA_ARGS__}, settings, words)

static void assert_json_finds(void finder(json_object *, const json_object *), const char *json,
                              const char *settings, const char *words) {
    json_object *findings = json_object_new_array(), *input = json_tokener_parse(json);
    assert_non_null(input);
    finder(findings, input);
    json_object_put(input);
    assert_only(findings, settings, words);
}

static void costly_budget_is_raised(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("", "No one cause", .budgets[GEN0] = {100, 49, .budget_mib = 25});
    ASSERT_LOG_FINDS("Gen0Size=8MB", "30% of the run", .budgets[GEN0] = {100, 300, .budget_mib = 25});
    ASSERT_LOG_FINDS("", "No one cause", .budgets[GEN2] = {10, 300, 100, .has_moved = true});
    ASSERT_LOG_FINDS("Gen2Size=32MB", "large objects", .budgets[GEN2] = {10, 300, .budget_mib = 100},
                     .reasons[REASON_LARGE_ALLOCATION] = {10, 300});
}

#define DEFAULTS .are_known = true, .concurrent = true, .latency_mode = LATENCY_INTERACTIVE, .processors = 2
#define WITH(...) .settings = {DEFAULTS, __VA_ARGS__}
#define ADAPTING .max_budget_mib = {64, 64, 16384}

static void a_capped_budget_comes_before_a_costlier_one(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("Gen1Size=32MB", "gen1's", WITH(.max_budget_mib = {64, 9, 16384}),
                     .budgets = {{15, 400, .budget_mib = 120}, {10, 300, .budget_mib = 90}});
    ASSERT_LOG_FINDS("Gen0Size=32MB", "gen0's", WITH(ADAPTING),
                     .budgets = {{15, 400, .budget_mib = 120}, {10, 300, .budget_mib = 90}});
}

static void a_budget_that_the_goal_holds_down_calls_for_a_higher_goal(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("PauseGoal=400ms", "kept small", WITH(ADAPTING, .pause_goal_ms = 100),
                     .budgets[GEN0] = {50, 300, .budget_mib = 100}, .goal_bound_collections = 40);
}

static void ample_limited_or_futile_budget_is_not_raised(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("", "No one cause", .budgets[GEN0] = {10, 300, .budget_mib = 2000});
    ASSERT_LOG_FINDS("", "No one cause", WITH(ADAPTING), .budgets[GEN0] = {10, 300, .budget_mib = 80},
                     .gen0_survived_mib = 100, .tenured_mib = 50);
    ASSERT_LOG_FINDS("HeapHardLimit=128MB Gen0Size=8MB", "out of room", .peak_committed_mib = 64,
                     .budgets[GEN0] = {100, 300, .budget_mib = 25}, .reasons[REASON_NO_MEMORY] = {1, 1});
    ASSERT_LOG_FINDS("HeapHardLimit=112MB", "no room", WITH(ADAPTING, .hard_limit_mib = 56),
                     .peak_committed_mib = 54, .most_kept_mib = 30,
                     .budgets[GEN2] = {10, 300, .budget_mib = 100});
}

static void long_pause_is_explained(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("", "No one cause", WITH(.pause_goal_ms = 10), .longest = {9, .pause_ms = 19});
    ASSERT_LOG_FINDS("PauseGoal=5ms", "young", WITH(.pause_goal_ms = 10), .longest = {9, .pause_ms = 40});
    ASSERT_LOG_FINDS("PauseGoal=10ms", "young", WITH(.pause_goal_ms = 0), .longest = {9, .pause_ms = 40});
    ASSERT_LOG_FINDS("", "would not help", WITH(.pause_goal_ms = 1), .longest = {9, .pause_ms = 40});
    ASSERT_LOG_FINDS("", "one of the first", WITH(.pause_goal_ms = 10), .longest = {1, .pause_ms = 40});
    ASSERT_LOG_FINDS(
        "", "the machine held it up", WITH(.pause_goal_ms = 10), .survived_mib = 100,
        .phase_ms[PHASE_COPY] = 140,
        .longest = {9, .pause_ms = 40, .predicted_ms = 2, .phase_ms[PHASE_COPY] = 39, .survived_mib = 2});
    ASSERT_LOG_FINDS(
        "PauseGoal=5ms", "young", WITH(.pause_goal_ms = 10), .survived_mib = 100, .phase_ms[PHASE_COPY] = 140,
        .longest = {9, .pause_ms = 40, .predicted_ms = 2, .phase_ms[PHASE_COPY] = 39, .survived_mib = 30});
    ASSERT_LOG_FINDS("", "does not record", .longest = {9, .pause_ms = 40});
    ASSERT_LOG_FINDS("PauseGoal=5ms", "compacting gen2", WITH(.pause_goal_ms = 10),
                     .longest = {9, .pause_ms = 40, .generation = GEN1, .reason = REASON_COMPACTION_STEP});
    ASSERT_LOG_FINDS("", "wait for threads", .longest = {.pause_ms = 40, .phase_ms[PHASE_STOP] = 30});
    ASSERT_LOG_FINDS("", "no goal shortens", WITH(.pause_goal_ms = 10),
                     .longest = {9, .pause_ms = 40, .phase_ms[PHASE_WEAK] = 30});
    ASSERT_LOG_FINDS("Concurrent=true LatencyMode=SustainedLowLatency", "blocking", .server = true,
                     .longest = {.pause_ms = 40, .generation = GEN2, .reason = REASON_GEN2_BUDGET});
    ASSERT_LOG_FINDS("LatencyMode=SustainedLowLatency", "blocking", WITH(.pause_goal_ms = 10),
                     .longest = {.pause_ms = 40, .generation = GEN2, .reason = REASON_GEN2_BUDGET});
    ASSERT_LOG_FINDS("", "asked for",
                     .longest = {.pause_ms = 400, .generation = GEN2, .reason = REASON_INDUCED},
                     .reasons[REASON_INDUCED] = {1, 400});
}

static void stall_beyond_the_pauses_is_explained(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("", "No one cause", .stall_max_ms = 19);
    ASSERT_LOG_FINDS("", "No one cause", .stall_max_ms = 30, .longest = {.pause_ms = 19});
    ASSERT_LOG_FINDS("", "assisting", .stall_max_ms = 30, .throttle_ms = 40);
    ASSERT_LOG_FINDS("", "free processors", .stall_max_ms = 30, .throttle_ms = 1);
}

static void conserving_memory_only_rises(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("ConserveMemory=5", "60 MiB of gaps", WITH(.conserve_memory = 0), .gen2_mib = 100,
                     .gen2_free_mib = 60);
    ASSERT_LOG_FINDS("ConserveMemory=9", "gaps", WITH(.conserve_memory = 5), .gen2_mib = 100,
                     .gen2_free_mib = 60);
    ASSERT_LOG_FINDS("", "gaps", WITH(.conserve_memory = 9), .gen2_mib = 100, .gen2_free_mib = 60);
    ASSERT_LOG_FINDS("", "No one cause", .gen2_mib = 100, .gen2_free_mib = 60, .budget_mib[GEN2] = 50);
}

static void other_causes_name_their_setting(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("Verify=false", "50%", .phase_ms[PHASE_VERIFY] = 500);
    ASSERT_LOG_FINDS("Stress=off", "forced", .reasons[REASON_STRESS] = {.collections = 1});
    ASSERT_LOG_FINDS("", "HighMemoryPercent", .reasons[REASON_MEMORY_LOAD] = {.collections = 1});
    ASSERT_LOG_FINDS("Concurrent=false", "helping", .throttle_ms = 100);
    ASSERT_LOG_FINDS("Concurrent=false", "helping", .throttle_ms = 800, .server = true, .heaps = 8);
    ASSERT_LOG_FINDS("", "No one cause", .throttle_ms = 100, .server = true, .heaps = 8);
    ASSERT_LOG_FINDS("", "No one cause", .throttle_ms = 100, .allocated_mib = 100, .tenured_mib = 10);
    ASSERT_LOG_FINDS("Server=true", "40%", .phase_ms[PHASE_COPY] = 400, .counters.pauses = 100);
    ASSERT_LOG_FINDS("", "No one cause", WITH(.hard_limit_mib = 28), .phase_ms[PHASE_COPY] = 400);
    ASSERT_LOG_FINDS("", "No one cause", .phase_ms[PHASE_COPY] = 400, .counters.pauses = 10000);
    ASSERT_LOG_FINDS("", "No one cause", .phase_ms[PHASE_COPY] = 400, .server = true);
}

static void findings_of_plain_rows(json_object *findings, const json_object *rows) {
    json_object *no_knees = json_object_new_array();
    findings_of_rows(findings, rows, no_knees);
    json_object_put(no_knees);
}

#define BASELINE "{'configuration': 'base', 'verdict': 'baseline'},"

static void only_a_clear_winner_is_advised(void **state) {
    (void)state;
    assert_json_finds(findings_of_plain_rows,
                      "[" BASELINE "{'verdict': 'no clear difference', 'wall_ratio': 0.9},"
                      "{'verdict': 'faster', 'wall_ratio': 0.5, 'settings': {'A': '1', 'B': '2'}},"
                      "{'verdict': 'faster', 'wall_ratio': 0.7, 'settings': {'A': '3'}}]",
                      "A=1 B=2", "0.50 times as long as base");
    assert_json_finds(findings_of_plain_rows,
                      "[" BASELINE "{'verdict': 'no clear difference', 'wall_ratio': 0.1}]", "",
                      "Nothing was clearly faster");
    assert_json_finds(findings_of_plain_rows, "[" BASELINE "{'verdict': 'slower', 'wall_ratio': 2}]", "",
                      "slower than base");
    assert_json_finds(findings_of_plain_rows,
                      "[" BASELINE "{'configuration': 'x', 'failed': true, 'error': 'why'}]", "",
                      "x failed: why");
}

static void unclear_workloads_share_a_finding(void **state) {
    (void)state;
    assert_json_finds(findings_of_plain_rows,
                      "[{'workload': 'a', 'wall_ratio': 1}, {'workload': 'b', 'wall_ratio': 1}]", "",
                      "Nothing was clearly faster");
}

static void tuning_is_retold(void **state) {
    (void)state;
    assert_json_finds(findings_of_tuning, "{'meets_ceilings': true, 'improved': false}", "",
                      "nothing clearly better");
    assert_json_finds(findings_of_tuning, "{'meets_ceilings': false}", "", "ceilings");
    assert_json_finds(findings_of_tuning,
                      "{'meets_ceilings': true, 'improved': true, 'settings': {'A': '1'},"
                      "'baseline': {'wall_s': 2}, 'best': {'wall_s': 1}}",
                      "A=1", "from 2.000 to 1.000 s");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(costly_budget_is_raised),
        cmocka_unit_test(a_budget_that_the_goal_holds_down_calls_for_a_higher_goal),
        cmocka_unit_test(a_capped_budget_comes_before_a_costlier_one),
        cmocka_unit_test(ample_limited_or_futile_budget_is_not_raised),
        cmocka_unit_test(conserving_memory_only_rises),
        cmocka_unit_test(long_pause_is_explained),
        cmocka_unit_test(stall_beyond_the_pauses_is_explained),
        cmocka_unit_test(other_causes_name_their_setting),
        cmocka_unit_test(only_a_clear_winner_is_advised),
        cmocka_unit_test(unclear_workloads_share_a_finding),
        cmocka_unit_test(tuning_is_retold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
