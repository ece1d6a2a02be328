/* Attaching, detaching, safepoints and blocking regions. Where one is broken, a collection never ends. */
#include "hosts/native/native.h"
#include "tests/hosts/native/wrappers.h"
#include "tests/support/child.h"
#include "tests/support/process.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

struct guest {
    pthread_t id;
    const struct fixture *f;
    atomic_bool is_ready, may_leave;
    bool kept_its_node;
};

static void wait_for(atomic_bool *flag) {
    while (!atomic_load(flag))
        sched_yield();
}

static void start_guest(struct guest *guest, const struct fixture *f, void *(*body)(void *)) {
    *guest = (struct guest){.f = f};
    assert_int_equal(pthread_create(&guest->id, NULL, body, guest), 0);
}

static void collect_beside(void **state, void *(*body)(void *)) {
    struct fixture *f = fixture_start(state, "Verify=true");
    struct guest guest;
    start_guest(&guest, f, body);
    wait_for(&guest.is_ready);
    for (int generation = 0; generation <= 2; generation++)
        collect(f, generation, HARROW_COLLECT_COMPACTING);
    atomic_store(&guest.may_leave, true);
    fixture_join(f, guest.id);
    assert_true(guest.kept_its_node);
}

static void *block_twice_over(void *argument) {
    struct guest *guest = argument;
    harrow_thread *thread = harrow_attach(guest->f->heap, HARROW_ATTACH_CONSERVATIVE);
    struct node *node = harrow_new(thread, guest->f->node_type);
    node->value = 1;
    harrow_blocking_begin(thread);
    harrow_blocking_begin(thread);
    harrow_blocking_end(thread);
    atomic_store(&guest->is_ready, true);
    wait_for(&guest->may_leave);
    harrow_blocking_end(thread);
    guest->kept_its_node = list_is_intact(node, 1);
    harrow_detach(thread);
    return NULL;
}

static void collections_go_on_during_a_blocking_region(void **state) {
    collect_beside(state, block_twice_over);
}

static void a_region_entered_through_wrappers_loses_no_root(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    fixture_reattach(f, HARROW_ATTACH_CONSERVATIVE);
    assert_true(survives_returning_wrappers(f, 1, NULL));
    assert_true(survives_returning_wrappers(f, MOST_WRAPPED_OBJECTS, NULL));
}

struct job {
    const struct fixture *f;
    struct node *result;
    harrow_handle *weak;
};

static void *produce_result(void *argument) {
    struct job *job = argument;
    harrow_thread *thread = harrow_attach(job->f->heap, HARROW_ATTACH_EXACT);
    job->result = harrow_new(thread, job->f->node_type);
    job->weak = harrow_handle_new(thread, HARROW_HANDLE_SHORT_WEAK, job->result);
    harrow_collect(thread, 2, HARROW_COLLECT_FORCED);
    harrow_detach(thread);
    return NULL;
}

/* As in a join or a future: the reference is in no copy of the stack. */
static void what_another_thread_stores_in_a_blocked_threads_local_is_kept(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    fixture_reattach(f, HARROW_ATTACH_CONSERVATIVE);
    struct job job = {.f = f};
    pthread_t id;
    harrow_blocking_begin(f->thread);
    CHECK(pthread_create(&id, NULL, produce_result, &job) == 0 && pthread_join(id, NULL) == 0);
    harrow_blocking_end(f->thread);
    assert_ptr_equal(harrow_handle_get(job.weak), job.result);
}

static void *hoard;

/* An emulator keeps the limit to itself. */
static bool data_can_be_refused(void) {
    struct rlimit limit, lowered;
    assert_int_equal(getrlimit(RLIMIT_DATA, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_DATA, &(struct rlimit){1, limit.rlim_max}), 0);
    assert_int_equal(getrlimit(RLIMIT_DATA, &lowered), 0);
    assert_int_equal(setrlimit(RLIMIT_DATA, &limit), 0);
    return lowered.rlim_cur == 1;
}

/* With no more data allowed, takes all that malloc still has in pieces that a copy could use. */
static void set_memory_refused(bool is_refused) {
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_DATA, &limit), 0);
    limit.rlim_cur = is_refused ? 1 : limit.rlim_max;
    assert_int_equal(setrlimit(RLIMIT_DATA, &limit), 0);
    for (void **piece; is_refused && (piece = malloc(256)); hoard = piece)
        *piece = hoard;
    for (void *next; !is_refused && hoard; hoard = next) {
        next = *(void **)hoard;
        free(hoard);
    }
}

static void a_region_loses_no_root_with_no_memory_for_a_copy(void **state) {
    if (UNDER_SANITIZER || !data_can_be_refused()) /* a sanitizer's malloc would end the process */
        skip();
    struct fixture *f = fixture_start(state, "Verify=true");
    fixture_reattach(f, HARROW_ATTACH_CONSERVATIVE);
    assert_true(survives_returning_wrappers(f, 1, set_memory_refused));
    assert_true(survives_returning_wrappers(f, MOST_WRAPPED_OBJECTS, set_memory_refused));
}

static const struct fixture *blocked_fixture;

static void collect_in_nested_regions(void *unused) {
    (void)unused;
    harrow_blocking_begin(blocked_fixture->thread);
    harrow_safepoint_slow(blocked_fixture->thread);
    harrow_blocking_end(blocked_fixture->thread);
    collect_on_another_thread(blocked_fixture->heap);
}

static void a_blocked_call_keeps_locals_and_its_argument_without_a_copy(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    fixture_reattach(f, HARROW_ATTACH_CONSERVATIVE);
    blocked_fixture = f;
    harrow_handle *weak_local, *weak_argument;
    void *local = new_watched_node(f, &weak_local);
    harrow_call_blocked(f->thread, collect_in_nested_regions, new_watched_node(f, &weak_argument));
    assert_ptr_equal(harrow_handle_get(weak_local), local);
    assert_non_null(harrow_handle_get(weak_argument));
    assert_int_equal(f->thread->stack.copy.count, 0);
}

static void end_a_region_that_never_began(void **state) {
    harrow_blocking_end(fixture_start(state, "")->thread);
}

static void an_end_without_a_beginning_is_told_so(void **state) {
    struct child_outcome outcome = run_in_child(end_a_region_that_never_began, state);
    assert_int_equal(WTERMSIG(outcome.status), SIGABRT);
    assert_says(outcome.errors, "outside a blocking region");
}

static void *poll_in_a_loop(void *argument) {
    struct guest *guest = argument;
    harrow_thread *thread = harrow_attach(guest->f->heap, HARROW_ATTACH_EXACT);
    struct node *node = harrow_new(thread, guest->f->node_type);
    node->value = 1;
    harrow_frame frame;
    harrow_push_frame(thread, &frame, (void *)&node, 1);
    atomic_store(&guest->is_ready, true);
    while (!atomic_load(&guest->may_leave))
        harrow_safepoint(thread);
    guest->kept_its_node = list_is_intact(node, 1) && harrow_generation_of(thread, node) == 2;
    harrow_pop_frame(thread, &frame);
    harrow_detach(thread);
    return NULL;
}

static void a_safepoint_lets_a_collection_run(void **state) {
    collect_beside(state, poll_in_a_loop);
}

static void *end_while_attached(void *argument) {
    struct guest *guest = argument;
    harrow_thread *thread = harrow_attach(guest->f->heap, HARROW_ATTACH_CONSERVATIVE);
    guest->kept_its_node = harrow_new(thread, guest->f->node_type) != NULL;
    return NULL;
}

static void a_thread_that_ends_is_detached(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    struct guest guest;
    start_guest(&guest, f, end_while_attached);
    fixture_join(f, guest.id);
    assert_true(guest.kept_its_node);
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void *come_and_go(void *argument) {
    struct guest *guest = argument;
    guest->kept_its_node = true;
    for (int visit = 0; visit < 100; visit++) {
        harrow_thread *thread = harrow_attach(guest->f->heap, HARROW_ATTACH_CONSERVATIVE);
        struct node *node = harrow_new(thread, guest->f->node_type);
        node->value = 1;
        harrow_collect(thread, visit % 3, HARROW_COLLECT_FORCED);
        guest->kept_its_node &= list_is_intact(node, 1);
        harrow_detach(thread);
    }
    return NULL;
}

static void threads_come_and_go_amid_collections(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    struct guest guests[3];
    for (size_t i = 0; i < COUNT_OF(guests); i++)
        start_guest(&guests[i], f, come_and_go);
    for (size_t i = 0; i < COUNT_OF(guests); i++)
        fixture_join(f, guests[i].id);
    for (size_t i = 0; i < COUNT_OF(guests); i++)
        assert_true(guests[i].kept_its_node);
    assert_int_equal(fixture_stats(f).collections[0], 300);
}

static void a_thread_attaches_once_at_a_time(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    assert_null(harrow_attach(f->heap, HARROW_ATTACH_CONSERVATIVE));
    build_list(f, &f->roots[0], 3);
    fixture_reattach(f, HARROW_ATTACH_EXACT);
    collect(f, 0, HARROW_COLLECT_FORCED);
    assert_true(list_is_intact(f->roots[0], 3));
}

static void the_inline_state_is_never_near_the_start_of_a_page(void **state) {
    enum { TRIES = 200 };
    struct fixture *f = fixture_start(state, "Verify=true");
    void *spacers[TRIES];
    size_t lowest_offset = SIZE_MAX;
    for (size_t i = 0; i < TRIES; i++) {
        harrow_detach(f->thread);
        spacers[i] = malloc(2000); /* so that each try gets another address */
        f->thread = harrow_attach(f->heap, HARROW_ATTACH_EXACT);
        size_t offset = (uintptr_t)f->thread % 4096;
        lowest_offset = offset < lowest_offset ? offset : lowest_offset;
    }
    for (size_t i = 0; i < TRIES; i++)
        free(spacers[i]);
    assert_in_range(lowest_offset, 512, 4095);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(collections_go_on_during_a_blocking_region),
        ON_BOTH_BACKENDS(a_region_entered_through_wrappers_loses_no_root),
        ON_BOTH_BACKENDS(a_region_loses_no_root_with_no_memory_for_a_copy),
        ON_BOTH_BACKENDS(what_another_thread_stores_in_a_blocked_threads_local_is_kept),
        ON_BOTH_BACKENDS(a_blocked_call_keeps_locals_and_its_argument_without_a_copy),
        ON_WORKSTATION(an_end_without_a_beginning_is_told_so),
        ON_BOTH_BACKENDS(a_safepoint_lets_a_collection_run),
        ON_BOTH_BACKENDS(a_thread_that_ends_is_detached),
        ON_BOTH_BACKENDS(threads_come_and_go_amid_collections),
        ON_BOTH_BACKENDS(a_thread_attaches_once_at_a_time),
        ON_BOTH_BACKENDS(the_inline_state_is_never_near_the_start_of_a_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
