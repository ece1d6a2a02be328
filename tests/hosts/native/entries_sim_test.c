/* A runtime that is a library: its host's threads enter and leave, and never detach. */
#include "hosts/native/native.h"
#include "tests/support/child.h"
#include "tests/support/fixture.h"
#include "tests/support/semaphore.h"
#include "tests/support/watch.h"

static struct fixture *start_outside(void **state, const char *settings) {
    struct fixture *f = fixture_start(state, settings);
    harrow_detach(f->thread);
    f->thread = NULL;
    return f;
}

static void sleep_after_a_burst(void **state) {
    struct fixture *f = start_outside(state, "");
    harrow_entry entry;
    f->thread = harrow_enter(f->heap, HARROW_ATTACH_CONSERVATIVE, &entry);
    build_list(f, &f->roots[0], MEGABYTES(100) / NODE_BYTES);
    void *volatile stale = f->roots[0];
    f->roots[0] = NULL;
    harrow_leave(&entry);
    sleep_ns(12 * (uint64_t)NS_PER_S);
    assert_non_null(stale);
    assert_in_range(fixture_stats(f).committed_bytes, 0, MEGABYTES(8));
}

static void a_host_that_sleeps_gets_its_memory_back_and_no_warning(void **state) {
    struct child_outcome child = run_in_child(sleep_after_a_burst, state);
    assert_string_equal(child.errors, "");
    assert_int_equal(child.status, 0);
}

static void call_back_into_the_runtime(void *argument) {
    struct fixture *f = argument;
    harrow_entry entry, innermost;
    harrow_frame frame;
    assert_false(f->thread->is_running);
    assert_ptr_equal(harrow_enter(f->heap, HARROW_ATTACH_EXACT, &entry), f->thread);
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    harrow_enter(f->heap, HARROW_ATTACH_EXACT, &innermost); /* as if a longjmp had passed these two */
    harrow_push_frame(f->thread, &frame, f->roots, 1);
    harrow_leave(&entry);
    harrow_leave(&entry);
    assert_true(!f->thread->is_running && !f->thread->state.frames);
    instance_collect(&f->heap->instance, (struct request){GEN2, REASON_INDUCED, .compaction = COMPACT_SMALL});
}

static void entries_nest_through_a_blocking_region_and_keep_the_outer_roots(void **state) {
    struct fixture *f = start_outside(state, "Verify=true");
    for (unsigned round = 0; round < 2; round++) {
        harrow_entry entry;
        f->thread = harrow_enter(f->heap, HARROW_ATTACH_CONSERVATIVE, &entry);
        struct node *node = new_node(f, 42);
        harrow_handle *weak = new_handle(f, HARROW_HANDLE_LONG_WEAK, node);
        harrow_call_blocked(f->thread, call_back_into_the_runtime, f);
        assert_true(harrow_handle_get(weak) == node && node->value == 42 && f->thread->is_running);
        harrow_leave(&entry);
        assert_false(f->thread->is_running);
    }
}

struct host_thread {
    struct fixture *f;
    struct semaphore *has_left, *may_end;
};

static void *call_once_and_wait(void *argument) {
    const struct host_thread *host = argument;
    harrow_entry entry;
    harrow_new(harrow_enter(host->f->heap, HARROW_ATTACH_CONSERVATIVE, &entry), host->f->node_type);
    harrow_leave(&entry);
    semaphore_post(host->has_left);
    semaphore_wait(host->may_end);
    return NULL;
}

/* Some end before it, some while it is being destroyed, and some afterwards. */
static void a_heap_can_be_destroyed_while_threads_are_outside_it(void **state) {
    enum { THREADS = 6 };
    for (unsigned round = 0; round < 40; round++) {
        struct semaphore has_left = {0}, may_end = {0};
        struct host_thread host = {start_outside(state, ""), &has_left, &may_end};
        thread_id threads[THREADS];
        for (size_t i = 0; i < THREADS; i++) {
            assert_int_equal(thread_start(&threads[i], call_once_and_wait, &host), 0);
            semaphore_wait(&has_left);
        }
        for (size_t i = 0; i < THREADS - 2; i++)
            semaphore_post(&may_end);
        sleep_ns(round * (uint64_t)NS_PER_US);
        fixture_start(state, "");
        semaphore_post(&may_end), semaphore_post(&may_end);
        for (size_t i = 0; i < THREADS; i++)
            fixture_join(host.f, threads[i]);
    }
}

static void *claim_as_own(void *exit) {
    assert_false(thread_exit_claim_own(exit));
    return NULL;
}

/* What a late destructor relies on, when the heap has freed its attachment or given the address to another.
 */
static void an_ending_thread_is_cleaned_up_after_once(void **state) {
    struct thread_exit exit;
    thread_id other;
    assert_true(thread_exit_list(&exit));
    assert_int_equal(thread_start(&other, claim_as_own, &exit), 0);
    fixture_join(fixture_start(state, ""), other);
    assert_true(thread_exit_claim(&exit));
    assert_false(thread_exit_claim_own(&exit));
}

/* ---- Misuse ---- */

static enum { ALLOCATE_OUTSIDE, LEAVE_OUT_OF_ORDER, LEAVE_BLOCKED, DESTROY_INSIDE, MISUSE_COUNT } misuse;

static void misuse_an_entry(void **state) {
    struct fixture *f = start_outside(state, "");
    harrow_entry outer, inner;
    harrow_thread *thread = harrow_enter(f->heap, HARROW_ATTACH_EXACT, &outer);
    harrow_enter(f->heap, HARROW_ATTACH_EXACT, &inner);
    if (misuse == LEAVE_BLOCKED)
        harrow_blocking_begin(thread);
    if (misuse == DESTROY_INSIDE)
        harrow_destroy(f->heap);
    harrow_leave(&outer);
    if (misuse == LEAVE_OUT_OF_ORDER)
        harrow_leave(&inner);
    harrow_new(thread, f->node_type);
}

static void a_misuse_ends_the_process_with_its_name(void **state) {
    static const char *const words[] = {"or after harrow_leave", "after an outer entry",
                                        "inside a blocking region that began", "before harrow_leave"};
    for (misuse = ALLOCATE_OUTSIDE; misuse < MISUSE_COUNT; misuse++) {
        struct child_outcome child = run_in_child(misuse_an_entry, state);
        assert_says(child.errors, words[misuse]);
        assert_int_not_equal(child.status, 0);
    }
}

static void calls_without_an_error_argument_say_why_they_failed(void **state) {
    struct fixture *f = fixture_start(state, "");
    assert_null(harrow_attach(f->heap, HARROW_ATTACH_EXACT));
    assert_says(harrow_last_error(NULL), "attached to the heap already");
    assert_false(harrow_set_latency_mode(f->heap, HARROW_LATENCY_NO_GC_REGION));
    assert_says(harrow_last_error(NULL), "not a latency mode");
    assert_int_equal(harrow_end_no_gc_region(f->thread), HARROW_NO_GC_NOT_STARTED);
    assert_says(harrow_last_error(f->thread), "never begun");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(a_host_that_sleeps_gets_its_memory_back_and_no_warning),
        ON_BOTH_BACKENDS(entries_nest_through_a_blocking_region_and_keep_the_outer_roots),
        ON_WORKSTATION(a_heap_can_be_destroyed_while_threads_are_outside_it),
        ON_WORKSTATION(an_ending_thread_is_cleaned_up_after_once),
        ON_WORKSTATION(a_misuse_ends_the_process_with_its_name),
        ON_WORKSTATION(calls_without_an_error_argument_say_why_they_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
