/* Harrow's threads get the processors and the scheduling that the process had, whoever makes them start. */
#include "tests/support/child.h"
#include "tests/support/fixture.h"
#include "tests/support/process.h"

#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static struct scheduling {
    cpu_set_t processors;
    int nice, policy;
} original;

static struct scheduling scheduling_of(pid_t id) {
    struct scheduling scheduling = {.nice = getpriority(PRIO_PROCESS, (id_t)id),
                                    .policy = sched_getscheduler(id)};
    assert_int_equal(sched_getaffinity(id, sizeof scheduling.processors, &scheduling.processors), 0);
    return scheduling;
}

static void demote_this_thread(int more_nice) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(setpriority(PRIO_PROCESS, (id_t)gettid(), original.nice + more_nice), 0);
    assert_int_equal(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}), 0);
}

/* Checks each of Harrow's threads. `names` must be among them. */
static void expect_original_scheduling(const char *const *names) {
    char all_names[1024] = "";
    glob_t tasks;
    assert_int_equal(glob("/proc/self/task/*/comm", 0, NULL, &tasks), 0);
    for (size_t i = 0; i < tasks.gl_pathc; i++) {
        char name[32] = "";
        FILE *file = fopen(tasks.gl_pathv[i], "r");
        if (file && fgets(name, sizeof name, file) && strstr(name, "harrow-")) {
            struct scheduling found =
                scheduling_of((pid_t)strtol(tasks.gl_pathv[i] + strlen("/proc/self/task/"), NULL, 10));
            if (found.nice != original.nice || found.policy != original.policy ||
                !CPU_EQUAL(&found.processors, &original.processors))
                fail_msg("nice %d, policy %d and %d processors in %s", found.nice, found.policy,
                         CPU_COUNT(&found.processors), name);
            strncat(all_names, name, sizeof all_names - strlen(all_names) - 1);
        }
        assert_true(!file || fclose(file) == 0);
    }
    globfree(&tasks);
    for (; *names; names++)
        assert_says(all_names, *names);
}

static void finalize_nothing(harrow_thread *thread, void *object, void *data) {
    (void)thread, (void)object, (void)data;
}

static void start_late_threads(harrow_heap *heap, harrow_thread *thread) {
    harrow_type_spec spec = {
        .size = sizeof spec, .name = "resource", .bytes = sizeof(struct node), .finalizer = finalize_nothing};
    assert_non_null(harrow_new(thread, harrow_define_type(heap, &spec, NULL)));
    harrow_collect(thread, 2, HARROW_COLLECT_FORCED);
    harrow_wait_for_finalizers(thread);
    harrow_collect(thread, 2, HARROW_COLLECT_NON_BLOCKING);
}

static void *start_them_when_demoted(void *heap) {
    demote_this_thread(5);
    start_late_threads(heap, harrow_attach(heap, HARROW_ATTACH_EXACT));
    return NULL;
}

static void start_without_privilege(void **state) {
    assert_int_equal(setrlimit(RLIMIT_NICE, &(struct rlimit){0, 0}), 0);
    assert_true(getuid() != 0 || setuid(NOBODY) == 0);
    original = scheduling_of(getpid());
    struct fixture *f = fixture_start(state, "LatencyMode=SustainedLowLatency");
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, start_them_when_demoted, f->heap), 0);
    fixture_join(f, thread);
    expect_original_scheduling((const char *[]){"harrow-marker", "harrow-final", "harrow-timer", NULL});
}

static void expect_success(void (*body)(void **), void **state) {
    struct child_outcome outcome = run_in_child(body, state);
    assert_string_equal(outcome.errors, "");
    assert_int_equal(outcome.status, 0);
}

static void late_threads_take_nothing_from_the_thread_that_needs_them(void **state) {
    expect_success(start_without_privilege, state);
}

static void *create_when_demoted(void *state) {
    demote_this_thread(0);
    fixture_start(state, "EventLog=/dev/null Verify=true");
    struct fixture *f = *(void **)state;
    collect(f, 0, HARROW_COLLECT_FORCED); /* Verify calls on all workers */
    harrow_detach(f->thread);
    return NULL;
}

static void create_on_another_thread(void **state) {
    original = scheduling_of(getpid());
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, create_when_demoted, state), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    expect_original_scheduling((const char *[]){"harrow-gc-3", "harrow-log", "harrow-timer", NULL});
}

static void first_threads_take_nothing_from_the_thread_that_makes_the_heap(void **state) {
    expect_success(create_on_another_thread, state);
}

static void start_again_in_the_child(void **state) {
    struct fixture *f = *state;
    demote_this_thread(0);
    start_late_threads(f->heap, f->thread);
    expect_original_scheduling(
        (const char *[]){"harrow-gc-", "harrow-marker", "harrow-final", "harrow-timer", NULL});
}

static void a_forked_child_starts_them_as_its_parent_would(void **state) {
    if (UNDER_TSAN) /* which allows no new thread after a fork */
        skip();
    original = scheduling_of(getpid());
    fixture_start(state, "LatencyMode=SustainedLowLatency Verify=true");
    expect_success(start_again_in_the_child, state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(late_threads_take_nothing_from_the_thread_that_needs_them),
        ON_SERVER(first_threads_take_nothing_from_the_thread_that_makes_the_heap),
        ON_SERVER(a_forked_child_starts_them_as_its_parent_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
