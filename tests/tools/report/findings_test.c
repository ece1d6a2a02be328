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
    ASSERT_LOG_FINDS("", "No one cause", .reasons[REASON_GEN0_BUDGET] = {100, 49, 25, 0});
    ASSERT_LOG_FINDS("Gen0Size=8MB", "30% of the run", .reasons[REASON_GEN0_BUDGET] = {100, 300, 25, 0});
    ASSERT_LOG_FINDS("Gen1Size=32MB", "gen1's", .reasons[REASON_GEN1_BUDGET] = {10, 300, 90, 0});
    ASSERT_LOG_FINDS("Gen2Size=128MB", "large objects",
                     .reasons[REASON_LARGE_ALLOCATION] = {10, 300, 100, 0});
}

static void a_budget_that_the_goal_holds_down_calls_for_a_higher_goal(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("PauseGoal=48ms", "kept small", .reasons[REASON_GEN1_BUDGET] = {50, 300, 100, 40});
}

static void ample_or_limited_budget_is_not_raised(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("", "No one cause", .reasons[REASON_GEN0_BUDGET] = {10, 300, 2000, 0});
    ASSERT_LOG_FINDS(
        "HeapHardLimit=128MB", "out of room", .peak_committed_mib = 64,
        .reasons = {[REASON_GEN0_BUDGET] = {100, 300, 25, 0}, [REASON_NO_MEMORY] = {1, 1, 0, 0}});
}

static void long_pause_is_explained(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("", "No one cause", .longest = {.pause_ms = 19});
    ASSERT_LOG_FINDS("PauseGoal=5ms", "young", .longest = {.pause_ms = 40});
    ASSERT_LOG_FINDS("PauseGoal=5ms", "compacting gen2",
                     .longest = {.pause_ms = 40, .generation = GEN1, .reason = REASON_COMPACTION_STEP});
    ASSERT_LOG_FINDS("", "wait for threads", .longest = {.pause_ms = 40, .phase_ms[PHASE_STOP] = 30});
    ASSERT_LOG_FINDS("Concurrent=true LatencyMode=SustainedLowLatency", "blocking", .server = true,
                     .longest = {.pause_ms = 40, .generation = GEN2, .reason = REASON_GEN2_BUDGET});
    ASSERT_LOG_FINDS("Concurrent=true LatencyMode=SustainedLowLatency", "blocking",
                     .longest = {.pause_ms = 40, .generation = GEN2, .reason = REASON_GEN2_BUDGET});
    ASSERT_LOG_FINDS("", "asked for",
                     .longest = {.pause_ms = 400, .generation = GEN2, .reason = REASON_INDUCED},
                     .reasons[REASON_INDUCED] = {1, 400, 0, 0});
}

static void stall_beyond_the_pauses_is_explained(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("", "No one cause", .stall_max_ms = 19);
    ASSERT_LOG_FINDS("", "No one cause", .stall_max_ms = 30, .longest = {.pause_ms = 19});
    ASSERT_LOG_FINDS("PauseGoal=5ms", "assisting", .stall_max_ms = 30, .throttle_ms = 40);
    ASSERT_LOG_FINDS("", "free processors", .stall_max_ms = 30, .throttle_ms = 1);
}

static void other_causes_name_their_setting(void **state) {
    (void)state;
    ASSERT_LOG_FINDS("Verify=false", "50%", .phase_ms[PHASE_VERIFY] = 500);
    ASSERT_LOG_FINDS("Stress=off", "forced", .reasons[REASON_STRESS] = {.collections = 1});
    ASSERT_LOG_FINDS("ConserveMemory=5", "HighMemoryPercent",
                     .reasons[REASON_MEMORY_LOAD] = {.collections = 1});
    ASSERT_LOG_FINDS("ConserveMemory=5", "60 MiB of gaps", .gen2_mib = 100, .gen2_free_mib = 60);
    ASSERT_LOG_FINDS("Concurrent=false", "helping", .throttle_ms = 100);
    ASSERT_LOG_FINDS("Concurrent=false", "helping", .throttle_ms = 800, .server = true, .heaps = 8);
    ASSERT_LOG_FINDS("", "No one cause", .throttle_ms = 100, .server = true, .heaps = 8);
    ASSERT_LOG_FINDS("Server=true", "40%", .phase_ms[PHASE_COPY] = 400, .counters.pauses = 100);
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
        cmocka_unit_test(ample_or_limited_budget_is_not_raised),
        cmocka_unit_test(long_pause_is_explained),
        cmocka_unit_test(stall_beyond_the_pauses_is_explained),
        cmocka_unit_test(other_causes_name_their_setting),
        cmocka_unit_test(only_a_clear_winner_is_advised),
        cmocka_unit_test(unclear_workloads_share_a_finding),
        cmocka_unit_test(tuning_is_retold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
