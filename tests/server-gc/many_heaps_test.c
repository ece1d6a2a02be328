/* What 64 heaps cost a program that needs little, and a collection whose helpers do not come. */
#include "tests/support/logged.h"
#include "tests/support/process.h"

#include "os/kernel_file.h"

#include <glob.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { HEAP_COUNT = 64, LIST_LENGTH = UNDER_SANITIZER ? 2000 : 20000, STALL_POLL_US = 1000 };

static void use_64_processors(void **state) {
    ((struct fixture *)*state)->topology = "package:2 numa:2 core:8 pu:2";
}

/* Returns how many there are. */
static size_t find_collector_threads(pid_t ids[HEAP_COUNT]) {
    glob_t tasks;
    assert_int_equal(glob("/proc/self/task/*", 0, NULL, &tasks), 0);
    size_t count = 0;
    for (size_t i = 0; i < tasks.gl_pathc && count < HEAP_COUNT; i++) {
        char name[32] = "";
        FILE *file = kernel_file_open(tasks.gl_pathv[i], "comm");
        if (!file)
            continue;
        if (fgets(name, sizeof name, file) && strstr(name, "harrow-gc-"))
            ids[count++] = (pid_t)strtol(strrchr(tasks.gl_pathv[i], '/') + 1, NULL, 10);
        fclose(file);
    }
    globfree(&tasks);
    return count;
}

/* The kernel lists a thread for a moment after it has been joined. */
static bool collector_threads_are_gone(const void *unused) {
    (void)unused;
    pid_t ids[HEAP_COUNT];
    return find_collector_threads(ids) == 0;
}

/* The workers of a forced collection, the leader first. Release them with json_object_put. */
static json_object *workers_of_collection(struct fixture *f, FILE *log, int generation) {
    for (json_object *earlier; (earlier = log_next_event(log_caught_up(f, log)));)
        json_object_put(earlier);
    collect(f, generation, HARROW_COLLECT_FORCED);
    json_object *event = log_next_event(log_caught_up(f, log)),
                *workers = json_object_get(event_field(event, "workers"));
    json_object_put(event);
    return workers;
}

static void sixty_four_heaps_start_within_64_megabytes(void **state) {
    if (UNDER_SANITIZER)
        skip();
    use_64_processors(state);
    struct fixture *f = fixture_start(state, "");
    pid_t ids[HEAP_COUNT];
    assert_int_equal(fixture_stats(f).heaps, HEAP_COUNT);
    assert_int_equal(find_collector_threads(ids), 0);
    assert_in_range(process_resident_bytes(), 0, MEGABYTES(64));

    /* Enough for the full collection to wake every thread. */
    build_list(f, &f->roots[0], MEGABYTES(9) / NODE_BYTES);
    collect(f, 0, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_int_equal(find_collector_threads(ids), HEAP_COUNT);
    assert_in_range(process_resident_bytes(), 0, MEGABYTES(64));
}

/* ---- Stalled threads ---- */

static atomic_size_t stalled_count;
static atomic_bool stalls_are_over;

static void stall(int signal_number) {
    (void)signal_number;
    atomic_fetch_add(&stalled_count, 1);
    while (!atomic_load(&stalls_are_over))
        usleep(STALL_POLL_US);
    atomic_fetch_sub(&stalled_count, 1);
}

static bool stalled_count_is(const void *count) {
    return atomic_load(&stalled_count) == *(const size_t *)count;
}

static void assert_collection_does_without(size_t absent_count, struct fixture *f, FILE *log,
                                           int generation) {
    for (size_t i = 0; i < FIXTURE_ROOT_COUNT; i++)
        build_list(f, &f->roots[i], LIST_LENGTH / FIXTURE_ROOT_COUNT);
    json_object *workers = workers_of_collection(f, log, generation);
    assert_int_equal(json_object_array_length(workers), fixture_stats(f).heaps);
    size_t idle_count = 0;
    for (size_t i = 0; i < json_object_array_length(workers); i++)
        idle_count += event_number(json_object_array_get_idx(workers, i), "traced_bytes") == 0;
    json_object_put(workers);
    assert_true(idle_count >= absent_count);
    for (size_t i = 0; i < FIXTURE_ROOT_COUNT; i++)
        assert_true(list_is_intact(f->roots[i], LIST_LENGTH / FIXTURE_ROOT_COUNT));
}

/* Stalls one more each time, until the leader is alone. Verify calls on all four for any collection. */
static void the_others_take_a_stalled_threads_share(void **state) {
    FILE *log;
    assert_true(eventually(collector_threads_are_gone, NULL));
    struct fixture *f = fixture_start_logged(state, "Verify=true RetainVM=true", &log);
    collect(f, 0,
            HARROW_COLLECT_FORCED); /* which starts the threads; the timer could only end them by trimming */
    pid_t ids[HEAP_COUNT];
    size_t thread_count = find_collector_threads(ids);
    assert_int_equal(thread_count, fixture_stats(f).heaps);
    /* One of the two signals that collector threads do not block. */
    assert_int_equal(sigaction(SIGBUS, &(struct sigaction){.sa_handler = stall}, NULL), 0);
    for (size_t count = 1; count <= thread_count; count++) {
        assert_int_equal(tgkill(getpid(), ids[count - 1], SIGBUS), 0);
        assert_true(eventually(stalled_count_is, &count));
        for (int generation = 0; generation <= 2; generation++)
            assert_collection_does_without(count - 1, f, log, generation); /* the leader stands in for one */
    }
    atomic_store(&stalls_are_over, true);
    assert_true(eventually(stalled_count_is, &(size_t){0}));
    assert_collection_does_without(0, f, log, 2);
    fclose(log);
}

static int end_stalls_and_finish(void **state) {
    atomic_store(&stalls_are_over, true);
    return fixture_finish(state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_SERVER(sixty_four_heaps_start_within_64_megabytes),
        cmocka_unit_test_setup_teardown(the_others_take_a_stalled_threads_share, fixture_on_server,
                                        end_stalls_and_finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
