/* The order of an experiment's runs, and what is made of them, with scripted times. */
#include "tools/run/experiment.h"

#include <math.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { ROUNDS = 3 };

struct script {
    double wall_s[2][ROUNDS]; /* by configuration; 0 makes the run fail */
    uint64_t checksums[2];
    char order[2 * ROUNDS + 1];
    size_t run_count;
};

static const struct configuration configurations[] = {{.name = "a"}, {.name = "b"}};

static bool follow_script(void *context, const struct series *series, struct measurement *run,
                          harrow_error *error) {
    (void)error;
    struct script *script = context;
    ptrdiff_t column = series->configuration - configurations;
    script->order[script->run_count++] = series->configuration->name[0];
    run->checksum = script->checksums[column];
    run->metrics[METRIC_WALL_S] = script->wall_s[column][series->run_count];
    return run->metrics[METRIC_WALL_S] > 0;
}

static struct experiment play(struct script *script, double time_budget_s) {
    static const struct workload workload = {.name = "scripted"};
    static const struct job job = {.workload = &workload};
    struct experiment_plan plan = {&job,
                                   1,
                                   configurations,
                                   2,
                                   .min_rounds = ROUNDS,
                                   .max_rounds = ROUNDS,
                                   .time_budget_s = time_budget_s,
                                   .measure = follow_script,
                                   .context = script};
    struct experiment experiment;
    assert_true(experiment_run(&experiment, &plan));
    return experiment;
}

static void runs_alternate_and_ratios_are_paired(void **state) {
    (void)state;
    struct script script = {.wall_s = {{1, 2, 10}, {2, 8, 5}}};
    struct experiment experiment = play(&script, INFINITY);
    assert_string_equal(script.order, "abbaab");
    assert_true(series_summary(&experiment.series[1], METRIC_WALL_S).median == 5);
    assert_true(series_time_ratio(&experiment.series[1]).median == 2); /* the medians' ratio is 2.5 */
    assert_true(fabs(experiment_time_ratio(&experiment, &configurations[1]) - 2) < 1e-9);
    experiment_release(&experiment);
}

static void spent_budget_leaves_one_whole_round(void **state) {
    (void)state;
    struct script script = {.wall_s = {{1}, {1}}};
    struct experiment experiment = play(&script, 0);
    assert_string_equal(script.order, "ab");
    experiment_release(&experiment);
}

static void failed_series_stops_and_has_no_figures(void **state) {
    (void)state;
    struct script script = {.wall_s = {{1, 0, 1}, {1, 1, 1}}};
    struct experiment experiment = play(&script, INFINITY);
    assert_string_equal(script.order, "abbab");
    assert_true(isnan(series_summary(&experiment.series[0], METRIC_WALL_S).median));
    assert_true(isnan(series_time_ratio(&experiment.series[0]).median));
    assert_string_equal(series_verdict(&experiment.series[1]), "baseline");
    experiment_release(&experiment);
}

static void differing_checksum_fails_the_series(void **state) {
    (void)state;
    struct script script = {.wall_s = {{1, 1, 1}, {1, 1, 1}}, .checksums = {7, 8}};
    struct experiment experiment = play(&script, INFINITY);
    assert_true(!experiment.series[0].failed && experiment.series[1].failed);
    experiment_release(&experiment);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_alternate_and_ratios_are_paired),
        cmocka_unit_test(spent_budget_leaves_one_whole_round),
        cmocka_unit_test(failed_series_stops_and_has_no_figures),
        cmocka_unit_test(differing_checksum_fails_the_series),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
