/* After a fork, parent and child each have a whole heap, and go on collecting it. */
#include "tests/support/child.h"
#include "tests/support/fixture.h"
#include "tests/support/process.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LIST_LENGTH = 20000, CHILD_TIMEOUT_S = 60 };

static const char settings[] = "Gen0Size=256KB Gen2Size=1MB LatencyMode=SustainedLowLatency";

static void count_call(harrow_thread *thread, void *object, void *count) {
    (void)thread, (void)object;
    atomic_fetch_add((atomic_int *)count, 1);
}

/* Needs each of the heap's threads: the workers, the marker and the finalizer. */
static void use_heap(struct fixture *f) {
    atomic_int finalized = 0;
    harrow_type_spec spec = {.size = sizeof spec,
                             .name = "mortal",
                             .bytes = sizeof(harrow_object),
                             .finalizer = count_call,
                             .finalizer_data = &finalized};
    assert_non_null(harrow_new(f->thread, harrow_define_type(f->heap, &spec, NULL)));
    build_list(f, &f->roots[1], LIST_LENGTH);
    collect(f, 2, HARROW_COLLECT_NON_BLOCKING);
    make_garbage(f, MEGABYTES(1));
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    harrow_wait_for_finalizers(f->thread);
    assert_int_equal(finalized, 1);
    assert_true(list_is_intact(f->roots[0], LIST_LENGTH));
    assert_true(list_is_intact(f->roots[1], LIST_LENGTH));
}

static void go_on_in_child(void **state) {
    struct fixture *f = *state;
    alarm(CHILD_TIMEOUT_S);
    assert_true(list_is_intact(f->roots[0], LIST_LENGTH));
    if (UNDER_TSAN)
        return; /* it cannot start threads after a fork */
    use_heap(f);
    fixture_finish(state);
}

static void fork_and_go_on(void **state) {
    struct child_outcome child = run_in_child(go_on_in_child, state);
    if (child.status != 0)
        fail_msg("the child ended with status %#x: %s", child.status, child.errors);
    use_heap(*state);
}

static struct fixture *start_with_list(void **state) {
    struct fixture *f = fixture_start(state, settings);
    build_list(f, &f->roots[0], LIST_LENGTH);
    use_heap(f);
    return f;
}

static void both_sides_go_on(void **state) {
    start_with_list(state);
    fork_and_go_on(state);
}

static void both_sides_go_on_from_a_background_cycle(void **state) {
    struct fixture *f = start_with_list(state);
    for (int i = 0; i < 5; i++) {
        collect(f, 2, HARROW_COLLECT_NON_BLOCKING);
        fork_and_go_on(state);
    }
}

static void fork_in_child(void **state) {
    alarm(CHILD_TIMEOUT_S);
    fork_and_go_on(state);
}

static void a_child_can_fork_at_once(void **state) {
    if (UNDER_TSAN)
        skip(); /* it cannot start threads after a fork */
    start_with_list(state);
    assert_int_equal(run_in_child(fork_in_child, state).status, 0);
}

struct neighbours {
    const struct fixture *fixture;
    atomic_bool must_stop;
};

static void *allocate_until_stopped(void *argument) {
    struct neighbours *neighbours = argument;
    struct fixture own = {.heap = neighbours->fixture->heap, .node_type = neighbours->fixture->node_type};
    own.thread = harrow_attach(own.heap, HARROW_ATTACH_EXACT);
    harrow_frame frame;
    harrow_push_frame(own.thread, &frame, own.roots, 1);
    bool is_intact = true;
    while (is_intact && !neighbours->must_stop) {
        build_list(&own, &own.roots[0], LIST_LENGTH);
        harrow_handle_free(
            harrow_handle_new(own.thread, HARROW_HANDLE_STRONG, new_bytes(&own, MEGABYTES(5))));
        is_intact = list_is_intact(own.roots[0], LIST_LENGTH);
    }
    harrow_pop_frame(own.thread, &frame);
    harrow_detach(own.thread);
    if (!is_intact)
        abort();
    return NULL;
}

static void other_threads_are_left_behind(void **state) {
    struct fixture *f = start_with_list(state);
    struct neighbours neighbours = {.fixture = f};
    pthread_t threads[2];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, allocate_until_stopped, &neighbours), 0);
    use_heap(f);
    for (int i = 0; i < (UNDER_SANITIZER ? 3 : 20); i++)
        fork_and_go_on(state);
    neighbours.must_stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        fixture_join(f, threads[i]);
}

static void *fork_repeatedly(void *heap) {
    harrow_thread *thread = harrow_attach(heap, HARROW_ATTACH_EXACT);
    for (int i = 0; i < (UNDER_SANITIZER ? 10 : 200); i++) {
        pid_t child = fork();
        if (child == 0)
            raise(SIGKILL); /* no sanitizer's exit code may run */
        harrow_blocking_begin(thread);
        waitpid(child, NULL, 0);
        harrow_blocking_end(thread);
    }
    harrow_detach(thread);
    return NULL;
}

/* A thread that waited to run in one heap while it still held the other stopped would deadlock. */
static void threads_fork_at_once_beside_two_heaps(void **state) {
    harrow_heap *older = harrow_create(NULL, NULL);
    assert_non_null(older);
    struct fixture *f = start_with_list(state);
    pthread_t threads[4];
    harrow_blocking_begin(f->thread);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, fork_repeatedly, i % 2 ? older : f->heap), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    harrow_destroy(older);
    harrow_blocking_end(f->thread);
    use_heap(f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(both_sides_go_on),
        ON_WORKSTATION(both_sides_go_on_from_a_background_cycle),
        ON_BOTH_BACKENDS(a_child_can_fork_at_once),
        ON_BOTH_BACKENDS(other_threads_are_left_behind),
        ON_BOTH_BACKENDS(threads_fork_at_once_beside_two_heaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
