/* Situations in which collections could be held off for good, or start when they must not. */
#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "tests/support/child.h"
#include "tests/support/stepping.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGE_BYTES = 1 << 20 };

static void expect_clean_exit(struct fixture *f, pid_t child) {
    int status = -1;
    harrow_blocking_begin(f->thread);
    assert_int_equal(waitpid(child, &status, 0), child);
    harrow_blocking_end(f->thread);
    assert_int_equal(status, 0);
}

#ifndef __SANITIZE_THREAD__ /* which allows no new thread after a fork */
static void a_child_forked_while_marking_finishes_the_cycle(void **state) {
    struct fixture *f = fixture_start(state, "LatencyMode=SustainedLowLatency Gen2Size=8MB");
    build_list(f, &f->roots[0], 1000000);
    collect(f, 2, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_NON_BLOCKING);
    pid_t child = fork();
    if (child == 0) {
        uint64_t before = fixture_stats(f).collections[2];
        for (int i = 0; i < 20000 && fixture_stats(f).collections[2] < before + 2; i++)
            new_bytes(f, LARGE_BYTES / 8);
        _exit(fixture_stats(f).collections[2] < before + 2);
    }
    expect_clean_exit(f, child);
}
#endif

struct bystander {
    harrow_heap *heap, *other_heap;
    atomic_bool is_attached, must_stop;
};

static void *read_the_other_heap(void *argument) {
    struct bystander *bystander = argument;
    harrow_thread *thread = harrow_attach(bystander->heap, HARROW_ATTACH_EXACT);
    for (bystander->is_attached = true; !bystander->must_stop; harrow_safepoint(thread))
        harrow_get_stats(bystander->other_heap, &(harrow_stats){.size = sizeof(harrow_stats)});
    harrow_detach(thread);
    return NULL;
}

static void fork_stops_a_thread_that_reads_another_heap(void **state) {
    struct fixture *f = fixture_start(state, "");
    harrow_blocking_begin(f->thread);
    struct bystander bystander = {.heap = f->heap, .other_heap = harrow_create(NULL, NULL)};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, read_the_other_heap, &bystander), 0);
    while (!bystander.is_attached)
        sleep_ns(NS_PER_MS);
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        expect_clean_exit(f, child);
    }
    bystander.must_stop = true;
    fixture_join(f, thread);
    harrow_destroy(bystander.other_heap);
    harrow_blocking_end(f->thread);
}

static void start_as_the_timer_does(void *instance) {
    instance_collect_locked(
        instance, (struct request){GEN2, REASON_IDLE, .may_be_background = true, .may_give_up = true});
}

/* It reaches a safepoint only when a collection has waited for longer than the timer would. */
static void *dawdle(void *argument) {
    struct bystander *bystander = argument;
    harrow_thread *thread = harrow_attach(bystander->heap, HARROW_ATTACH_EXACT);
    bystander->is_attached = true;
    for (unsigned waits = 0; !bystander->must_stop; sleep_ns(NS_PER_MS)) {
        waits = load_relaxed(&thread->state.stop_requested) ? waits + 1 : 0;
        if (waits > 200)
            harrow_safepoint(thread);
    }
    harrow_detach(thread);
    return NULL;
}

static void an_idle_cycle_insists_once_the_program_allocates(void **state) {
    struct fixture *f = fixture_start(state, "Gen2Size=8MB");
    marker_take_over(f);
    instance_exclusively(&f->heap->instance, start_as_the_timer_does, &f->heap->instance);
    marker_run_to(f, CYCLE_FINISHING);
    struct bystander bystander = {.heap = f->heap};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, dawdle, &bystander), 0);
    while (!bystander.is_attached)
        sleep_ns(NS_PER_MS);
    for (int i = 0; i < 9; i++)
        new_bytes(f, LARGE_BYTES);
    marker_step(f);
    bystander.must_stop = true;
    fixture_join(f, thread);
    assert_int_equal(marker_state(f), CYCLE_SWEEPING);
}

static void *spend_the_budget(void *argument) {
    const struct fixture *f = argument;
    harrow_thread *thread = harrow_attach(f->heap, HARROW_ATTACH_EXACT);
    for (size_t i = 0; i < MEGABYTES(1) / NODE_BYTES; i++)
        harrow_new(thread, f->node_type);
    harrow_detach(thread);
    return NULL;
}

struct latecomer {
    struct fixture *f;
    pthread_t thread;
};

/* Runs between the region's own collection and the raising of its budgets. */
static void let_a_thread_run_out_of_budget(const harrow_collection_info *info, void *data) {
    struct latecomer *latecomer = data;
    if (strcmp(info->reason, "no_gc_region") != 0 ||
        pthread_create(&latecomer->thread, NULL, spend_the_budget, latecomer->f))
        return;
    while (!lock_has_sleepers(&collector_of(latecomer->f->heap)->lock))
        sleep_ns(NS_PER_MS);
}

static void a_budget_spent_just_before_a_no_gc_region_does_not_end_it(void **state) {
    struct latecomer latecomer = {.f = fixture_start(state, "Gen0Size=256KB")};
    harrow_on_collection(latecomer.f->heap, let_a_thread_run_out_of_budget, &latecomer);
    assert_int_equal(harrow_begin_no_gc_region(latecomer.f->thread, MEGABYTES(16)), HARROW_NO_GC_OK);
    fixture_join(latecomer.f, latecomer.thread);
    assert_int_equal(harrow_end_no_gc_region(latecomer.f->thread), HARROW_NO_GC_OK);
    harrow_on_collection(latecomer.f->heap, NULL, NULL);
}

static void steer(const harrow_collection_info *info, void *heap) {
    (void)info;
    harrow_reconfigure(heap, NULL, NULL);
}

static void steer_from_the_callback(void **state) {
    struct fixture *f = fixture_start(state, "");
    harrow_on_collection(f->heap, steer, f->heap);
    collect(f, 0, HARROW_COLLECT_FORCED);
}

static void a_callback_that_would_wait_for_itself_is_told_so(void **state) {
    struct child_outcome outcome = run_in_child(steer_from_the_callback, state);
    assert_int_equal(WTERMSIG(outcome.status), SIGABRT);
    assert_non_null(strstr(outcome.errors, "the collection callback made a call"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
#ifndef __SANITIZE_THREAD__
        ON_WORKSTATION(a_child_forked_while_marking_finishes_the_cycle),
#endif
        ON_WORKSTATION(fork_stops_a_thread_that_reads_another_heap),
        ON_WORKSTATION(an_idle_cycle_insists_once_the_program_allocates),
        ON_WORKSTATION(a_budget_spent_just_before_a_no_gc_region_does_not_end_it),
        ON_WORKSTATION(a_callback_that_would_wait_for_itself_is_told_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
