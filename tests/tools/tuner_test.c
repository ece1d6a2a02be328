/* The search, on made-up programs whose costs follow from the settings. No clock is involved. */
#include "tests/support/testing.h"
#include "tools/tune/tuner.h"

#include <math.h>

struct program {
    double seconds_per_log_distance; /* from its best gen0 budget, which is 64 MB */
    bool fails_in_server_mode;
    double spent_s;
};

static bool resolve(void *context, const struct changes *changes, struct blueprint *blueprint) {
    (void)context;
    struct settings settings = {0};
    harrow_error error;
    assert_true(settings_set(&settings, "Gen0Size", "256KB", SOURCE_FILE, "start", &error));
    for (size_t i = 0; i < changes->count; i++)
        assert_true(settings_set(&settings, changes->assignments[i].name, changes->assignments[i].value,
                                 SOURCE_OVERRIDE, "move", &error));
    struct machine machine = {2, (struct processor[]){{0, 0, 0}, {1, 0, 0}}, .node_count = 1};
    assert_true(blueprint_resolve(blueprint, &settings, &machine,
                                  &(struct memory_status){.total_bytes = MEGABYTES(65536)}, &error));
    settings_release(&settings);
    return true;
}

static bool measure(void *context, const struct changes *changes, double timeout_s, struct measurement *run,
                    double *elapsed_s, harrow_error *error) {
    (void)error;
    struct program *program = context;
    struct blueprint blueprint;
    resolve(NULL, changes, &blueprint);
    double gen0_mib = least_budget_bytes(&blueprint.tuning, GEN0) / (double)MEGABYTES(1);
    double wall_s = 1 + program->seconds_per_log_distance * fabs(log2(gen0_mib / 64));
    *run = (struct measurement){.metrics = {[METRIC_WALL_S] = wall_s, [METRIC_MAX_RSS_MIB] = 10 + gen0_mib}};
    program->spent_s += *elapsed_s = fmin(wall_s, timeout_s);
    return wall_s <= timeout_s && !(blueprint.fixed.server && program->fails_in_server_mode);
}

static struct search search_for(struct aim aim, struct program *program, double time_budget_s) {
    struct search search = {aim, time_budget_s, resolve, measure, .context = program};
    assert_true(tuner_search(&search, NULL));
    return search;
}

static void assert_only_gen0_is_changed(const struct search *search, const char *size) {
    assert_int_equal(search->best.count, 1);
    assert_string_equal(search->best.assignments[0].name, "Gen0Size");
    assert_string_equal(search->best.assignments[0].value, size);
}

static void it_finds_the_best_budget_past_candidates_that_fail(void **state) {
    (void)state;
    struct search search =
        search_for((struct aim){.goal = GOAL_THROUGHPUT}, &(struct program){0.2, true, 0}, 1000);
    assert_only_gen0_is_changed(&search, "64MB");
}

static void a_ceiling_comes_before_the_goal(void **state) {
    (void)state;
    struct search search =
        search_for((struct aim){GOAL_THROUGHPUT, .max_rss_mib = 30}, &(struct program){0.2, false, 0}, 1000);
    assert_only_gen0_is_changed(&search, "16MB");
}

static void where_nothing_matters_nothing_is_changed(void **state) {
    (void)state;
    struct search search = search_for((struct aim){.goal = GOAL_THROUGHPUT}, &(struct program){0}, 1000);
    assert_true(search.tried_count > 5 && search.best.count == 0);
}

static void it_leaves_time_to_confirm(void **state) {
    (void)state;
    struct program program = {0.2, false, 0};
    struct search search = search_for((struct aim){.goal = GOAL_THROUGHPUT}, &program, 30);
    assert_true(search.best.count > 0 && program.spent_s < 16);
}

/* Server mode halves its time, and background collection adds a quarter but keeps its pauses to the goal. */
static bool measure_modes(void *context, const struct changes *changes, double timeout_s,
                          struct measurement *run, double *elapsed_s, harrow_error *error) {
    (void)timeout_s, (void)error;
    struct blueprint blueprint;
    resolve(context, changes, &blueprint);
    double goal_ms = (double)pause_goal_in_force_ns(&blueprint.tuning) / 1e6;
    *elapsed_s = (blueprint.fixed.server ? 1 : 2) * (blueprint.fixed.concurrent ? 1.25 : 1);
    *run = (struct measurement){
        .metrics = {[METRIC_WALL_S] = *elapsed_s,
                    [METRIC_PAUSE_MAX_MS] = blueprint.fixed.concurrent && goal_ms ? goal_ms : 400}};
    return true;
}

static struct blueprint best_mode_for(struct aim aim) {
    struct search search = {aim, 1000, resolve, measure_modes, .context = NULL};
    struct blueprint blueprint;
    assert_true(tuner_search(&search, NULL));
    resolve(NULL, &search.best, &blueprint);
    return blueprint;
}

static void it_tries_server_mode_without_background_collection(void **state) {
    (void)state;
    struct blueprint best = best_mode_for((struct aim){.goal = GOAL_THROUGHPUT});
    assert_true(best.fixed.server && !best.fixed.concurrent);
}

static void a_pause_ceiling_is_met_in_server_mode(void **state) {
    (void)state;
    struct blueprint best = best_mode_for((struct aim){GOAL_THROUGHPUT, .max_pause_ms = 20});
    assert_true(best.fixed.server && best.fixed.concurrent);
    assert_in_range(best.tuning.pause_goal_ns, 1, 20 * NS_PER_MS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_finds_the_best_budget_past_candidates_that_fail),
        cmocka_unit_test(a_ceiling_comes_before_the_goal),
        cmocka_unit_test(where_nothing_matters_nothing_is_changed),
        cmocka_unit_test(it_leaves_time_to_confirm),
        cmocka_unit_test(it_tries_server_mode_without_background_collection),
        cmocka_unit_test(a_pause_ceiling_is_met_in_server_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
