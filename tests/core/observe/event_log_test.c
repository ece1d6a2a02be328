/* The event log has a line of JSON for each collection, and agrees with the counters. */
#include "tests/support/logged.h"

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
    assert_true(event_number(event_field(event, "before_bytes"), "gen0") > KILOBYTES(100));
    assert_int_equal(event_number(event_field(event, "after_bytes"), "gen0"), 0);
    assert_int_equal(event_number(event_field(event, "after_bytes"), "gen1"), 1000 * NODE_BYTES);
    assert_int_equal(event_number(event, "allocated_bytes"), fixture_stats(f).allocated_bytes);
    json_object_put(event);
    assert_null(log_next_event(log));
    fclose(log);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(the_lines_add_up_to_the_counters),
        ON_BOTH_BACKENDS(a_line_says_what_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
