/* How a run reports: its JSON, its exit, and the check of its checksum. */
#include "tools/run/measure.h"
#include "tools/run/process.h"

#include <harrow/heap.h>
#include <math.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void json_keeps_every_figure(void **state) {
    (void)state;
    struct measurement written = {.server = true, .heaps = 4, .checksum = UINT64_MAX - 1, .allocations = 9};
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        written.metrics[metric] = metric == METRIC_LATENCY_MAX_US ? NAN : metric + 0.25;
    json_object *object = json_object_new_object();
    measurement_write_json(&written, object);

    struct measurement read;
    harrow_error error;
    assert_true(measurement_parse(&read, json_object_to_json_string(object), &error));
    assert_true(read.server && read.heaps == 4 && read.checksum == UINT64_MAX - 1 && read.allocations == 9);
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        assert_true(metric == METRIC_LATENCY_MAX_US ? isnan(read.metrics[metric])
                                                    : read.metrics[metric] == written.metrics[metric]);

    json_object_object_del(object, "wall_s");
    assert_false(measurement_parse(&read, json_object_to_json_string(object), &error));
    assert_string_equal(error.message, "the result has no wall_s");
    json_object_put(object);
}

static void other_text_is_no_measurement(void **state) {
    (void)state;
    const char *texts[] = {"", "hello", "[1]", "{}", "{\"backend\":", "{\"backend\":1,\"checksum\":2}"};
    struct measurement read;
    harrow_error error;
    for (size_t i = 0; i < sizeof texts / sizeof texts[0]; i++)
        assert_false(measurement_parse(&read, texts[i], &error));
}

static bool run_shell(char *script, struct process_output *output, harrow_error *error) {
    struct launch launch = {(char *[]){"/bin/sh", "-c", script, NULL}, (char *[]){NULL}, 600};
    return process_run(&launch, output, &(struct process_usage){0}, error);
}

static void process_tells_how_it_ended(void **state) {
    (void)state;
    struct process_output output;
    harrow_error error;
    assert_true(run_shell("echo out; echo err >&2", &output, &error));
    assert_string_equal(output.text, "out");
    assert_false(run_shell("printf 'a\\nb\\n' >&2; exit 3", &output, &error));
    assert_string_equal(error.message, "exit status 3: b");
    assert_false(run_shell("kill -KILL $$", &output, &error));
    assert_non_null(strstr(error.message, "signal 9"));
}

static void wrong_checksum_fails_the_run(void **state) {
    (void)state;
    struct measurement run;
    harrow_error error;
    harrow_heap *heap = harrow_create(NULL, &error);
    assert_non_null(heap);
    struct workload altered = trees_workload;
    struct job job = {&altered, SIZE_SMALL, .threads = 3, .scale = 1, .repeat = 1, .name = "trees"};
    assert_true(measure_job(heap, &job, &run, &error));
    altered.checksums.one_thread[SIZE_SMALL] = 1;
    assert_false(measure_job(heap, &job, &run, &error));
    assert_string_equal(error.message, "wrong checksum: got 00000000004ffcbe, expected 0000000000000001");
    harrow_destroy(heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_keeps_every_figure),
        cmocka_unit_test(other_text_is_no_measurement),
        cmocka_unit_test(process_tells_how_it_ended),
        cmocka_unit_test(wrong_checksum_fails_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
