/* The event log has a line of JSON for each collection, and agrees with the counters. */
#include "os/spool.h"
#include "tests/support/child.h"
#include "tests/support/logged.h"

#include <string.h>
#include <unistd.h>

static void the_lines_add_up_to_the_counters(void **state) {
    FILE *log;
    struct fixture *f =
        fixture_start_logged(state, "Gen0Size=64KB Gen1Size=256KB Gen2Size=1MB Concurrent=false", &log);
    for (int round = 0; round < 8; round++)
        build_list(f, &f->roots[0], 50000);

    uint64_t collections[3] = {0};
    double pause_total_ms = 0;
    for (json_object *event; (event = log_next_event(log)); json_object_put(event)) {
        uint64_t generation = event_number(event, "generation");
        for (uint64_t counted = 0; counted < 3; counted++)
            collections[counted] += counted <= generation;
        char reason[32];
        snprintf(reason, sizeof reason, "gen%d_budget", (int)generation);
        /* An untraced promotion takes gen1 along, even if only gen0's budget is spent. */
        bool took_gen1_along = generation == 1 && json_object_get_boolean(event_field(event, "tenured"));
        if (!took_gen1_along || strcmp(event_text(event, "reason"), "gen0_budget") != 0)
            assert_string_equal(event_text(event, "reason"), reason);
        assert_int_equal(event_number(event, "index"), collections[0]);
        assert_string_equal(event_text(event, "backend"), f->server ? "server" : "workstation");
        pause_total_ms += json_object_get_double(event_field(event, "pause_ms"));
    }
    harrow_stats stats = fixture_stats(f);
    assert_true(collections[2] > 0);
    assert_memory_equal(collections, stats.collections, sizeof collections);
    assert_in_range((uint64_t)(pause_total_ms * 1e6), stats.pause_total_ns - 1, stats.pause_total_ns + 1);
    fclose(log);
}

static void a_line_says_what_survived(void **state) {
    FILE *log;
    struct fixture *f = fixture_start_logged(state, "Gen0Size=8MB", &log);
    build_list(f, &f->roots[0], 1000);
    make_garbage(f, KILOBYTES(100));
    collect(f, 0, HARROW_COLLECT_FORCED);

    json_object *event = log_next_event(log);
    assert_string_equal(event_text(event, "reason"), "induced");
    assert_non_null(event_field(json_object_array_get_idx(event_field(event, "pauses"), 0), "predicted_ms"));
    assert_true(event_number(event_field(event, "before_bytes"), "gen0") > KILOBYTES(100));
    assert_int_equal(event_number(event_field(event, "after_bytes"), "gen0"), 0);
    assert_int_equal(event_number(event_field(event, "after_bytes"), "gen1"), 1000 * NODE_BYTES);
    assert_int_equal(event_number(event, "allocated_bytes"), fixture_stats(f).allocated_bytes);
    json_object_put(event);
    assert_null(log_next_event(log));
    fclose(log);
}

/* Returns the end that can be read. */
static int start_logging_to_a_pipe(void **state) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    char settings[128];
    snprintf(settings, sizeof settings, "Gen0Size=32KB EventLog=/proc/self/fd/%d", ends[1]);
    fixture_start(state, settings);
    close(ends[1]);
    return ends[0];
}

static void collect_into_a_closed_pipe(void **state) {
    close(start_logging_to_a_pipe(state));
    struct fixture *f = *state;
    for (int i = 0; i < 3; i++)
        collect(f, 0, HARROW_COLLECT_FORCED);
    fixture_finish(state);
}

static void a_closed_pipe_ends_the_log_and_not_the_program(void **state) {
    struct child_outcome outcome = run_in_child(collect_into_a_closed_pipe, state);
    assert_int_equal(outcome.status, 0);
    assert_string_equal(outcome.errors, "harrow: the event log ends here: Broken pipe\n");
}

/* A line has more than 500 bytes, so these are more than the pipe and the backlog hold. */
static void collect_into_a_stalled_pipe(void **state) {
    enum { COLLECTIONS = 2 * SPOOL_BACKLOG_BYTES / 500 };
    FILE *log = fdopen(start_logging_to_a_pipe(state), "r");
    while (fixture_stats(*state).collections[0] < COLLECTIONS)
        make_garbage(*state, KILOBYTES(256));
    for (uint64_t index = 1; index <= COLLECTIONS / 8; index++) {
        json_object *event = log_next_event(log);
        assert_int_equal(event_number(event, "index"), index);
        json_object_put(event);
    }
}

static void a_stalled_pipe_holds_up_no_collection(void **state) {
    struct child_outcome outcome = run_in_child(collect_into_a_stalled_pipe, state);
    assert_int_equal(outcome.status, 0);
    assert_non_null(strstr(outcome.errors, "lines are being dropped"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(the_lines_add_up_to_the_counters),
        ON_BOTH_BACKENDS(a_line_says_what_survived),
        ON_WORKSTATION(a_closed_pipe_ends_the_log_and_not_the_program),
        ON_WORKSTATION(a_stalled_pipe_holds_up_no_collection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
