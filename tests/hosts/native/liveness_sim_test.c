/* Situations in which collections could be held off for good, or start when they must not; and who is held
 * meanwhile. */
#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "instance/timer_thread.h"
#include "tests/support/child.h"
#include "tests/support/logged.h"
#include "tests/support/process.h"
#include "tests/support/sim/stepping.h"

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
    thread_id thread;
    assert_int_equal(thread_start(&thread, read_the_other_heap, &bystander), 0);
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
    thread_id thread;
    assert_int_equal(thread_start(&thread, dawdle, &bystander), 0);
    while (!bystander.is_attached)
        sleep_ns(NS_PER_MS);
    for (int i = 0; i < 9; i++)
        new_bytes(f, LARGE_BYTES);
    marker_step(f);
    bystander.must_stop = true;
    fixture_join(f, thread);
    assert_int_equal(marker_state(f), CYCLE_SWEEPING);
}

static void an_overrun_ends_a_region_that_holds_up_a_cycle(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=256KB Gen2Size=1GB");
    marker_take_over(f);
    marker_start(f);
    assert_int_equal(harrow_begin_no_gc_region(f->thread, MEGABYTES(1)), HARROW_NO_GC_OK);
    for (int i = 0; i < 4; i++)
        new_bytes(f, KILOBYTES(600));
    assert_int_equal(harrow_end_no_gc_region(f->thread), HARROW_NO_GC_OVERRUN);
}

static void *collect_gen0_as_a_control_request_does(void *argument) {
    struct bystander *bystander = argument;
    instance_collect(&bystander->heap->instance, (struct request){GEN0, REASON_INDUCED, .may_give_up = true});
    bystander->must_stop = true;
    return NULL;
}

static bool has_returned(const void *bystander) {
    return ((const struct bystander *)bystander)->must_stop;
}

/* The test's thread reaches no safepoint meanwhile. */
static void an_overdue_collection_is_no_more_patient_than_the_request(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=1MB Gen1Size=1MB HighMemoryPercent=100%");
    for (size_t i = 0; i < 2; i++) {
        build_list(f, &f->roots[i], KILOBYTES(600) / NODE_BYTES);
        collect(f, 0, HARROW_COLLECT_FORCED);
    }
    struct bystander bystander = {.heap = f->heap};
    thread_id thread;
    assert_int_equal(thread_start(&thread, collect_gen0_as_a_control_request_does, &bystander), 0);
    bool has_given_up = eventually(has_returned, &bystander);
    fixture_join(f, thread);
    assert_true(has_given_up);
    assert_int_equal(fixture_stats(f).collections[1], 0);
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_int_equal(fixture_stats(f).collections[1], 1);
}

/* ---- Stalls ---- */

static const uint64_t lateness_ns = 50 * (uint64_t)NS_PER_MS;

/* As the timer or a marker does: on a thread that is not the program's. */
static void *collect_from_outside(void *heap) {
    instance_collect(&((harrow_heap *)heap)->instance, (struct request){GEN2, .reason = REASON_INDUCED});
    return NULL;
}

static bool is_asked_to_stop(const void *thread) {
    return load_relaxed(&((const harrow_thread *)thread)->state.stop_requested);
}

static bool holds_a_thread(const void *collector) {
    return load_relaxed(&((const struct collector *)collector)->held_count);
}

/* Returns for how long this thread was in its safepoint. */
static uint64_t stop_late(struct fixture *f, bool awaits_another) {
    thread_id leader;
    assert_int_equal(thread_start(&leader, collect_from_outside, f->heap), 0);
    assert_true(eventually(is_asked_to_stop, f->thread));
    assert_true(!awaits_another || eventually(holds_a_thread, collector_of(f->heap)));
    sleep_ns(lateness_ns);
    uint64_t stopped_ns = now_ns();
    harrow_safepoint(f->thread);
    uint64_t felt_ns = now_ns() - stopped_ns;
    fixture_join(f, leader);
    return felt_ns;
}

static uint64_t logged_stall_ns(FILE *log) {
    json_object *event = log_next_event(log);
    assert_non_null(event);
    double stall_ms = json_object_get_double(event_field(event, "stall_max_ms"));
    json_object_put(event);
    assert_int_equal(fclose(log), 0);
    return (uint64_t)(stall_ms * NS_PER_MS);
}

static uint64_t most_held_ns(struct fixture *f) {
    return load_relaxed(&collector_of(f->heap)->utilisation.most_held_ns[WINDOW_100_MS]);
}

static void waiting_for_a_running_thread_is_no_stall_of_its(void **state) {
    FILE *log;
    struct fixture *f = fixture_start_logged(state, "", &log);
    uint64_t felt_ns = stop_late(f, false);
    assert_true(fixture_stats(f).pause_max_ns >= lateness_ns);
    assert_in_range(fixture_stats(f).stall_max_ns, 1, felt_ns);
    assert_in_range(most_held_ns(f), 1, felt_ns);
    timer_thread_stop(&f->heap->instance);
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_true(logged_stall_ns(log) <= felt_ns);
}

static void *poll_until_stopped(void *argument) {
    struct bystander *bystander = argument;
    harrow_thread *thread = harrow_attach(bystander->heap, HARROW_ATTACH_EXACT);
    for (bystander->is_attached = true; !bystander->must_stop; sleep_ns(NS_PER_MS))
        harrow_safepoint(thread);
    harrow_detach(thread);
    return NULL;
}

static void it_is_a_stall_of_a_thread_that_has_stopped(void **state) {
    FILE *log;
    struct fixture *f = fixture_start_logged(state, "", &log);
    struct bystander bystander = {.heap = f->heap};
    thread_id thread;
    assert_int_equal(thread_start(&thread, poll_until_stopped, &bystander), 0);
    while (!bystander.is_attached)
        sleep_ns(NS_PER_MS);
    stop_late(f, true);
    bystander.must_stop = true;
    fixture_join(f, thread);
    assert_true(fixture_stats(f).stall_max_ns >= lateness_ns);
    assert_true(most_held_ns(f) >= lateness_ns);
    assert_true(logged_stall_ns(log) >= lateness_ns);
}

static void a_pause_stalls_its_leader_but_no_blocked_thread(void **state) {
    struct fixture *f = fixture_start(state, "");
    thread_id leader;
    harrow_blocking_begin(f->thread);
    assert_int_equal(thread_start(&leader, collect_from_outside, f->heap), 0);
    fixture_join(f, leader);
    harrow_blocking_end(f->thread);
    harrow_stats before = fixture_stats(f);
    assert_int_equal(before.pauses, 1);
    assert_int_equal(before.stall_max_ns, 0);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_true(fixture_stats(f).stall_max_ns >= fixture_stats(f).pause_total_ns - before.pause_total_ns);
}

/* ---- Collections that must not start ---- */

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
    thread_id thread;
};

/* Runs between the region's own collection and the raising of its budgets. */
static void let_a_thread_run_out_of_budget(const harrow_collection_info *info, void *data) {
    struct latecomer *latecomer = data;
    if (strcmp(info->reason, "no_gc_region") != 0 ||
        thread_start(&latecomer->thread, spend_the_budget, latecomer->f))
        return;
    assert_true(eventually(holds_a_thread, collector_of(latecomer->f->heap)));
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
        ON_BOTH_BACKENDS(an_overrun_ends_a_region_that_holds_up_a_cycle),
        ON_WORKSTATION(an_overdue_collection_is_no_more_patient_than_the_request),
        ON_WORKSTATION(waiting_for_a_running_thread_is_no_stall_of_its),
        ON_WORKSTATION(it_is_a_stall_of_a_thread_that_has_stopped),
        ON_WORKSTATION(a_pause_stalls_its_leader_but_no_blocked_thread),
        ON_WORKSTATION(a_budget_spent_just_before_a_no_gc_region_does_not_end_it),
        ON_WORKSTATION(a_callback_that_would_wait_for_itself_is_told_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
