/* The event log has a line of JSON for each collection, and agrees with the counters. */
#include "os/spool.h"
#include "os/wait.h"
#include "tests/support/child.h"
#include "tests/support/logged.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static void the_lines_add_up_to_the_counters(void **state) {
    FILE *log;
    struct fixture *f =
        fixture_start_logged(state, "Gen0Size=64KB Gen1Size=256KB Gen2Size=1MB Concurrent=false", &log);
    for (int round = 0; round < 8; round++)
        build_list(f, &f->roots[0], 50000);

    uint64_t collections[3] = {0};
    double pause_total_ms = 0;
    for (json_object *event; (event = log_next_event(log_caught_up(f, log))); json_object_put(event)) {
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

    json_object *event = log_next_event(log_caught_up(f, log));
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

static void a_stalled_pipe_drops_lines_and_the_program_goes_on(void **state) {
    struct child_outcome outcome = run_in_child(collect_into_a_stalled_pipe, state);
    assert_int_equal(outcome.status, 0);
    assert_non_null(strstr(outcome.errors, "lines are being dropped"));
}

/* ---- Several heaps, and slow files ---- */

static char folder[PATH_MAX];
static uint64_t next_write_delay_ns; /* atomic */

/* The logs' threads write through this. A delay only makes sure that lines are waiting; no test times it. */
ssize_t writev(int fd, const struct iovec *iovec, int count) {
    uint64_t delay_ns = exchange_ordered(&next_write_delay_ns, 0);
    if (delay_ns)
        sleep_ns(delay_ns);
    return syscall(SYS_writev, fd, iovec, count);
}

static int enter_folder(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "%s/harrow-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_folder(void **state) {
    (void)state;
    return rmdir(folder);
}

static harrow_heap *heap_logging_to(const char *path) {
    harrow_config *config = harrow_config_new();
    assert_true(harrow_config_set(config, "EventLog", path, NULL));
    assert_true(harrow_config_set(config, "RegionRange", "256MB", NULL));
    harrow_heap *heap = harrow_create(config, NULL);
    harrow_config_free(config);
    assert_non_null(heap);
    return heap;
}

static void collect_times(harrow_heap *heap, int count) {
    harrow_thread *thread = harrow_attach(heap, HARROW_ATTACH_EXACT);
    while (count--)
        harrow_collect(thread, 0, HARROW_COLLECT_FORCED);
    harrow_detach(thread);
}

/* That heap's lines are all there, in order, and the last tells when it ended. */
static void expect_lines(const char *path, uint64_t heap_number, uint64_t count) {
    FILE *log = fopen(path, "re");
    assert_non_null(log);
    uint64_t seen = 0;
    for (json_object *event; (event = log_next_event(log)); json_object_put(event)) {
        json_object *number = json_object_object_get(event, "heap_number");
        if ((number ? json_object_get_uint64(number) : 1) != heap_number)
            continue;
        assert_int_equal(event_number(event, "index"), ++seen);
        assert_int_equal(json_object_object_get(event, "end_ms") != NULL, seen == count);
    }
    assert_int_equal(seen, count);
    fclose(log);
}

static void expect_and_remove(const char *path, uint64_t heap_number, uint64_t count) {
    expect_lines(path, heap_number, count);
    assert_int_equal(unlink(path), 0);
}

/* Two live at once, and the third after them. They collect 3, 2 and 1 times. */
static void run_three_heaps(const char *path, const char *other_name) {
    harrow_heap *first = heap_logging_to(path), *second = heap_logging_to(other_name);
    collect_times(first, 2);
    collect_times(second, 2);
    collect_times(first, 1);
    harrow_destroy(first);
    harrow_destroy(second);
    harrow_heap *third = heap_logging_to(path);
    collect_times(third, 1);
    harrow_destroy(third);
}

static void write_stale_log(const char *path) {
    FILE *file = fopen(path, "we");
    fputs("of an earlier run\n", file);
    fclose(file);
}

static void each_heap_has_a_file_of_its_own(void **state) {
    (void)state;
    write_stale_log("gc.jsonl");
    write_stale_log("gc.heap2.jsonl");
    run_three_heaps("gc.jsonl", "./gc.jsonl");
    expect_and_remove("gc.jsonl", 1, 3);
    expect_and_remove("gc.heap2.jsonl", 2, 2);
    expect_and_remove("gc.heap3.jsonl", 3, 1);
}

static bool inodes_have_generations(void) {
    long generation;
    int descriptor = open(".", O_RDONLY | O_CLOEXEC),
        result = ioctl(descriptor, FS_IOC_GETVERSION, &generation);
    close(descriptor);
    return result == 0;
}

/* On ext4 and XFS the new file gets the inode of the one just deleted, often within one tick of the clock. */
static void a_new_file_is_not_taken_for_a_deleted_log(void **state) {
    (void)state;
    enum { LONGEST_TICK_NS = 10 * NS_PER_MS };
    bool has_generations = inodes_have_generations();
    for (int round = 0; round < 40; round++) {
        harrow_destroy(heap_logging_to("again"));
        assert_int_equal(unlink("again"), 0);
        if (!has_generations)
            sleep_ns(2 * LONGEST_TICK_NS); /* only the times of birth tell the files apart */
        write_stale_log("again");
        harrow_heap *heap = heap_logging_to("again");
        collect_times(heap, 1);
        harrow_destroy(heap);
        expect_and_remove("again", 1, 1);
    }
}

static void heaps_share_a_file_that_is_named_like_standard_output(void **state) {
    (void)state;
    char path[64];
    int descriptor = open("output", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    run_three_heaps(path, path);
    close(descriptor);
    expect_lines("output", 1, 3);
    expect_lines("output", 2, 2);
    expect_and_remove("output", 3, 1);
}

static void collect_once_in_a_new_heap(void **state) {
    (void)state;
    harrow_heap *heap = heap_logging_to("both");
    collect_times(heap, 1);
    harrow_destroy(heap);
}

static void a_log_that_another_process_writes_is_left_alone(void **state) {
    harrow_heap *heap = heap_logging_to("both");
    collect_times(heap, 2);
    assert_int_equal(run_in_child(collect_once_in_a_new_heap, state).status, 0);
    harrow_destroy(heap);
    expect_and_remove("both", 1, 2);
    expect_and_remove("both.heap2", 2, 1);
}

/* Longer than a pipe is waited for. */
enum { LONG_DELAY_NS = 1500 * NS_PER_MS };

static void exit_while_the_first_log_is_behind(void **state) {
    (void)state;
    static harrow_heap *first, *second;
    first = heap_logging_to("first"), second = heap_logging_to("second");
    collect_times(second, 1);
    store_ordered(&next_write_delay_ns, LONG_DELAY_NS);
    collect_times(first, 5);
    exit(0);
}

static void every_log_is_finished_at_exit(void **state) {
    assert_int_equal(run_in_child(exit_while_the_first_log_is_behind, state).status, 0);
    expect_and_remove("first", 1, 5);
    expect_and_remove("second", 1, 1);
}

/* A line has more than 500 bytes. */
enum { OVERFLOWING_LINES = SPOOL_BACKLOG_BYTES / 500 };

static void a_regular_file_loses_nothing_however_far_behind(void **state) {
    (void)state;
    harrow_heap *heap = heap_logging_to("slow");
    store_ordered(&next_write_delay_ns, LONG_DELAY_NS);
    collect_times(heap, OVERFLOWING_LINES);
    harrow_destroy(heap);
    expect_and_remove("slow", 1, OVERFLOWING_LINES);
}

static size_t no_ending(uint64_t age_ns, char ending[SPOOL_ENDING_BYTES]) {
    (void)age_ns, (void)ending;
    return 0;
}

/* Each line is several writes long, and they come far faster than the pipe takes them. */
static void a_pipe_that_is_read_gets_every_line_of_two_heaps_whole(void **state) {
    (void)state;
    enum { LINE_BYTES = 3 * PIPE_BUF + 1, LINES = 3 * SPOOL_BACKLOG_BYTES / LINE_BYTES };
    static char line[LINE_BYTES];
    int ends[2], status, counts[2] = {0};
    assert_int_equal(pipe(ends), 0);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        snprintf(line, sizeof line, "/proc/self/fd/%d", ends[1]);
        struct spool *spools[] = {spool_open(line, "a", no_ending, 0), spool_open(line, "b", no_ending, 0)};
        for (int i = 0; i < 2 * LINES; i++)
            spool_add(spools[i % 2], memset(line, i % 2, sizeof line), sizeof line);
        exit(0);
    }
    close(ends[1]);
    FILE *pipe_end = fdopen(ends[0], "r");
    for (; fread(line, sizeof line, 1, pipe_end); counts[*line != 0]++)
        assert_memory_equal(line, line + 1, sizeof line - 1);
    fclose(pipe_end);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(counts[0], LINES);
    assert_int_equal(counts[1], LINES);
}

static void exit_with_standard_error_unread(void **state) {
    (void)state;
    static harrow_heap *heap;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    dup2(ends[1], STDERR_FILENO);
    fprintf(stderr, "%*s", fcntl(ends[1], F_GETPIPE_SZ), "full");
    collect_times(heap = heap_logging_to("/proc/self/fd/2"), OVERFLOWING_LINES);
    exit(0);
}

static void a_pipe_that_is_never_read_does_not_keep_the_program_from_ending(void **state) {
    assert_int_equal(run_in_child(exit_with_standard_error_unread, state).status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(the_lines_add_up_to_the_counters),
        ON_BOTH_BACKENDS(a_line_says_what_survived),
        ON_WORKSTATION(a_closed_pipe_ends_the_log_and_not_the_program),
        ON_WORKSTATION(a_stalled_pipe_drops_lines_and_the_program_goes_on),
        cmocka_unit_test(each_heap_has_a_file_of_its_own),
        cmocka_unit_test(a_new_file_is_not_taken_for_a_deleted_log),
        cmocka_unit_test(heaps_share_a_file_that_is_named_like_standard_output),
        cmocka_unit_test(a_log_that_another_process_writes_is_left_alone),
        cmocka_unit_test(every_log_is_finished_at_exit),
        cmocka_unit_test(a_regular_file_loses_nothing_however_far_behind),
        cmocka_unit_test(a_pipe_that_is_read_gets_every_line_of_two_heaps_whole),
        cmocka_unit_test(a_pipe_that_is_never_read_does_not_keep_the_program_from_ending),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
