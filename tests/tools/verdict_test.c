/* How often an experiment is right about a difference, on simulated runs as noisy as a shared machine's. */
#include "tests/support/random.h"
#include "tests/support/testing.h"
#include "tools/run/experiment.h"

#include <math.h>
#include <string.h>

enum { TRIES = 400 };

static const struct configuration configurations[] = {{.name = "a"}, {.name = "b"}};

struct simulation {
    struct random random;
    double slowdown;
};

/* Up to 15% either way, and one run in 20 takes half as long again. */
static bool run_noisily(void *context, const struct series *series, struct measurement *run,
                        harrow_error *error) {
    (void)error;
    struct simulation *simulation = context;
    double noise = 0.85 + 0.3 * (double)random_below(&simulation->random, 1000) / 1000;
    run->metrics[METRIC_WALL_S] = noise * (random_one_in(&simulation->random, 20) ? 1.5 : 1) *
                                  (series == series->baseline ? 1 : simulation->slowdown);
    return true;
}

static unsigned count_verdicts(double slowdown, const char *verdict) {
    struct simulation simulation = {{1}, slowdown};
    struct experiment_plan plan = {&(struct job){0},
                                   1,
                                   configurations,
                                   2,
                                   .min_rounds = 6,
                                   .max_rounds = 30,
                                   .time_budget_s = INFINITY,
                                   .compared = METRIC_WALL_S,
                                   .measure = run_noisily,
                                   .context = &simulation};
    unsigned count = 0;
    for (int i = 0; i < TRIES; i++) {
        struct experiment experiment;
        assert_true(experiment_run(&experiment, &plan));
        count += strcmp(series_verdict(&experiment.series[1]), verdict) == 0;
        experiment_release(&experiment);
    }
    return count;
}

static void equals_show_no_clear_difference(void **state) {
    (void)state;
    assert_in_range(count_verdicts(1, "no clear difference"), TRIES * 95 / 100, TRIES);
}

static void a_difference_of_30_percent_is_found(void **state) {
    (void)state;
    assert_in_range(count_verdicts(1.3, "slower"), TRIES * 97 / 100, TRIES);
    assert_in_range(count_verdicts(1 / 1.3, "faster"), TRIES * 97 / 100, TRIES);
}

/* Logarithms of -0.1, 0 and 0.1 have a standard error of 0.1 / sqrt(3), and t is 4.30. */
static void the_interval_is_students(void **state) {
    (void)state;
    struct interval interval = ratio_interval((double[]){exp(0.1), 1, exp(-0.1)}, 3);
    assert_true(fabs(log(interval.high) - 0.2483) < 1e-3 && fabs(log(interval.low) + 0.2483) < 1e-3);
    assert_int_equal(interval_difference(ratio_interval((double[]){5}, 1)), DIFFERENCE_UNCLEAR);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equals_show_no_clear_difference),
        cmocka_unit_test(a_difference_of_30_percent_is_found),
        cmocka_unit_test(the_interval_is_students),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
