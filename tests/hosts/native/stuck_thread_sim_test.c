/* A thread that holds up a collection is named, and the collection goes on once it gives way. */
#include "tests/support/child.h"
#include "tests/support/fixture.h"
#include "tests/support/process.h"
#include "tests/support/semaphore.h"

#include <stdio.h>
#include <unistd.h>

struct laggard {
    harrow_heap *heap;
    struct semaphore attached;
    pid_t os_id;
};

/* In the child, standard error is a file. */
static bool has_been_warned(const void *unused) {
    (void)unused;
    return lseek(STDERR_FILENO, 0, SEEK_CUR) > 0;
}

static void *wait_outside_a_blocking_region(void *argument) {
    struct laggard *laggard = argument;
    laggard->os_id = thread_system_number();
    harrow_thread *thread = harrow_attach(laggard->heap, HARROW_ATTACH_EXACT);
    semaphore_post(&laggard->attached);
    eventually(has_been_warned, NULL);
    harrow_detach(thread);
    return NULL;
}

static void collect_beside_a_laggard(void **state) {
    struct fixture *f = fixture_start(state, "");
    struct laggard laggard = {.heap = f->heap};
    thread_id thread;
    assert_true(helper_thread_start(&thread, "laggard", wait_outside_a_blocking_region, &laggard));
    semaphore_wait(&laggard.attached);
    collect(f, 0, HARROW_COLLECT_FORCED);
    fixture_join(f, thread);

    char warning[512] = "", name[64];
    assert_true(pread(STDERR_FILENO, warning, sizeof warning - 1, 0) >= 0);
    snprintf(name, sizeof name, "thread %d (laggard) to reach a safepoint", laggard.os_id);
    assert_says(warning, name);
    assert_int_equal(fixture_stats(f).collections[0], 1);
}

static void a_thread_that_reaches_no_safepoint_is_named(void **state) {
    struct child_outcome child = run_in_child(collect_beside_a_laggard, state);
    assert_says(child.errors, "harrow_blocking_begin");
    assert_int_equal(child.status, 0);
}

int main(void) {
    /* The host stops the threads in the same way for both backends. */
    const struct CMUnitTest tests[] = {ON_WORKSTATION(a_thread_that_reaches_no_safepoint_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
