/* Threads that stop on another stack than their own: a fiber's, which a root callback reports, or a signal's.
 */
#include "os/pages.h"
#include "tests/hosts/native/wrappers.h"
#include "tests/support/child.h"
#include "tests/support/process.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

enum { FIBER_COUNT = 4, STACK_BYTES = 256 << 10, TURN_COUNT = 6, NODES_PER_TURN = 2000 };

struct fiber {
    ucontext_t context; /* holds its registers while it is suspended */
    _Alignas(16) char stack[STACK_BYTES];
    harrow_handle *weak_list;
    bool is_intact;
};

struct scheduler {
    struct fixture *fixture;
    ucontext_t context;
    struct fiber fibers[FIBER_COUNT], *running;
};

/* makecontext passes no pointers. */
static struct scheduler *scheduler;

static void report_fibers(harrow_root_visitor *visitor, void *fibers) {
    for (struct fiber *fiber = fibers; fiber < (struct fiber *)fibers + FIBER_COUNT; fiber++) {
        harrow_visit_conservatively(visitor, &fiber->context, sizeof fiber->context);
        harrow_visit_conservatively(visitor, fiber->stack, sizeof fiber->stack);
    }
}

/* Only a local holds the list, through collections on this fiber, on the others and on the thread's stack. */
static void run_fiber(void) {
    struct fixture *f = scheduler->fixture;
    struct fiber *self = scheduler->running;
    struct node *list = NULL;
    for (size_t length = 0, turn = 0;; turn++) {
        for (int i = 0; i < NODES_PER_TURN; i++) {
            struct node *node = new_node(f, ++length);
            node->left = list;
            list = node;
        }
        harrow_handle_set(self->weak_list, list);
        harrow_collect(f->thread, (int)(turn % 3), HARROW_COLLECT_COMPACTING);
        self->is_intact = harrow_handle_get(self->weak_list) == list && list_is_intact(list, length);
        swapcontext(&self->context, &scheduler->context);
    }
}

static void prepare_fiber(struct fixture *f, struct fiber *fiber) {
    fiber->weak_list = harrow_handle_new(f->thread, HARROW_HANDLE_SHORT_WEAK, NULL);
    assert_int_equal(getcontext(&fiber->context), 0);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = sizeof fiber->stack};
    makecontext(&fiber->context, run_fiber, 0);
}

static void give_turn(struct fiber *fiber) {
    scheduler->running = fiber;
    assert_int_equal(swapcontext(&scheduler->context, &fiber->context), 0);
    assert_true(fiber->is_intact);
}

static void locals_of_fibers_are_roots_while_they_are_reported(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=256KB");
    fixture_reattach(f, HARROW_ATTACH_CONSERVATIVE); /* for the registers of the fiber that runs */
    scheduler = calloc(1, sizeof *scheduler);
    scheduler->fixture = f;
    struct fiber *fibers = scheduler->fibers;
    for (size_t i = 0; i < FIBER_COUNT; i++)
        prepare_fiber(f, &fibers[i]);
    assert_true(harrow_add_root_callback(f->thread, report_fibers, fibers));
    for (int turn = 0; turn < TURN_COUNT; turn++) {
        for (size_t i = 0; i < FIBER_COUNT; i++)
            give_turn(&fibers[i]);
        collect(f, 2, HARROW_COLLECT_COMPACTING);
    }

    fixture_reattach(f, HARROW_ATTACH_EXACT);
    harrow_remove_root_callback(f->thread, report_fibers, fibers);
    collect(f, 2, HARROW_COLLECT_FORCED);
    for (size_t i = 0; i < FIBER_COUNT; i++)
        assert_null(harrow_handle_get(fibers[i].weak_list));
    free(scheduler);
}

/* ---- One call on another stack ---- */

static struct excursion {
    struct fixture *fixture;
    void (*body)(struct fixture *);
    char *stack;
    ucontext_t there, back;
} excursion;

static void run_body(void) {
    excursion.body(excursion.fixture);
}

static void call_on_fiber(void) {
    assert_int_equal(getcontext(&excursion.there), 0);
    excursion.there.uc_stack = (stack_t){.ss_sp = excursion.stack, .ss_size = STACK_BYTES};
    excursion.there.uc_link = &excursion.back;
    makecontext(&excursion.there, run_body, 0);
    assert_int_equal(swapcontext(&excursion.back, &excursion.there), 0);
}

static void report_stack(harrow_root_visitor *visitor, void *stack) {
    harrow_visit_conservatively(visitor, stack, STACK_BYTES);
}

static void call_on_reported_fiber(void) {
    assert_true(harrow_add_root_callback(excursion.fixture->thread, report_stack, excursion.stack));
    call_on_fiber();
    harrow_remove_root_callback(excursion.fixture->thread, report_stack, excursion.stack);
}

static void handle_signal(int number) {
    (void)number;
    run_body();
}

static void call_on_signal_stack(void) {
    if (UNDER_TSAN) /* which allows no malloc in a handler */
        skip();
    stack_t previous;
    assert_int_equal(sigaltstack(&(stack_t){.ss_sp = excursion.stack, .ss_size = STACK_BYTES}, &previous), 0);
    assert_int_equal(
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle_signal, .sa_flags = SA_ONSTACK}, NULL),
        0);
    assert_int_equal(raise(SIGUSR1), 0);
    assert_int_equal(sigaltstack(&previous, NULL), 0);
}

static OPAQUE void call_while_holding_a_node(void (*call)(void)) {
    harrow_handle *weak;
    void *volatile node = new_watched_node(excursion.fixture, &weak);
    wipe_stack();
    call();
    assert_ptr_equal(harrow_handle_get(weak), node);
}

/* The stack ends at a page that cannot be read. */
static void go_on_excursion(struct fixture *f, void (*call)(void), void (*body)(struct fixture *)) {
    char *stack = pages_reserve_closed(HUGE_PAGE_BYTES);
    assert_true(pages_open(stack, STACK_BYTES));
    excursion = (struct excursion){f, body, .stack = stack};
    call_while_holding_a_node(call);
    pages_unpoison(stack, STACK_BYTES);
    pages_release(stack, HUGE_PAGE_BYTES);
}

static struct fixture *start_conservative(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    fixture_reattach(f, HARROW_ATTACH_CONSERVATIVE);
    return f;
}

static void collect_while_holding_a_node(struct fixture *f) {
    harrow_handle *weak;
    void *volatile node = new_watched_node(f, &weak);
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    assert_ptr_equal(harrow_handle_get(weak), node);
}

static void block_through_wrappers(struct fixture *f) {
    assert_true(survives_returning_wrappers(f, MOST_WRAPPED_OBJECTS, NULL));
}

static void a_stop_on_a_fiber_loses_no_root_of_either_stack(void **state) {
    go_on_excursion(start_conservative(state), call_on_reported_fiber, collect_while_holding_a_node);
}

static void a_blocking_region_on_a_fiber_loses_no_root_of_either_stack(void **state) {
    go_on_excursion(start_conservative(state), call_on_reported_fiber, block_through_wrappers);
}

static void a_stop_on_a_signal_stack_loses_no_root_of_either_stack(void **state) {
    go_on_excursion(start_conservative(state), call_on_signal_stack, collect_while_holding_a_node);
    go_on_excursion(start_conservative(state), call_on_signal_stack, block_through_wrappers);
}

static void a_stack_within_the_threads_own_hides_no_frame_below_it(void **state) {
    if (UNDER_ASAN) /* which would take the array for one frame's */
        skip();
    void (*const calls[])(void) = {call_on_reported_fiber, call_on_signal_stack};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        _Alignas(16) char stack[STACK_BYTES] = {0};
        excursion =
            (struct excursion){start_conservative(state), collect_while_holding_a_node, .stack = stack};
        call_while_holding_a_node(calls[i]);
    }
}

static void collect_as_a_finalizer(harrow_thread *thread, void *object, void *f) {
    (void)thread, (void)object;
    collect_while_holding_a_node(f);
}

static void dispose_of_an_object(struct fixture *f) {
    harrow_type_spec spec = {.size = sizeof spec,
                             .name = "resource",
                             .bytes = sizeof(struct node),
                             .finalizer = collect_as_a_finalizer,
                             .finalizer_data = f};
    assert_true(harrow_dispose(f->thread, harrow_new(f->thread, harrow_define_type(f->heap, &spec, NULL))));
}

static void an_exact_thread_need_not_report_the_fiber_on_which_it_disposes(void **state) {
    go_on_excursion(fixture_start(state, "Verify=true"), call_on_fiber, dispose_of_an_object);
}

static void collect_on_an_unknown_stack(void **state) {
    go_on_excursion(start_conservative(state), call_on_fiber, collect_while_holding_a_node);
}

static void a_fiber_that_nobody_reports_ends_the_process(void **state) {
    struct child_outcome outcome = run_in_child(collect_on_an_unknown_stack, state);
    assert_int_equal(WTERMSIG(outcome.status), SIGABRT);
    assert_says(outcome.errors, "a stack that no root callback reports");
}

/* Its frame is larger than what a region copies of a fiber. */
static OPAQUE __attribute__((no_sanitize("address"))) void call_deep_down(void (*body)(struct fixture *),
                                                                          struct fixture *f) {
    volatile char padding[96 << 10];
    padding[0] = 0;
    body(f);
    (void)padding[0];
}

static void block_deep_down(struct fixture *f) {
    harrow_handle *weak;
    void *volatile node = new_watched_node(f, &weak);
    call_deep_down(block_through_wrappers, f);
    assert_ptr_equal(harrow_handle_get(weak), node);
}

static void begin_region(struct fixture *f) {
    harrow_blocking_begin(f->thread);
}

static void return_from_deep_down(struct fixture *f) {
    call_deep_down(begin_region, f);
    collect_on_another_thread(f->heap);
    harrow_blocking_end(f->thread);
}

static void return_past_the_copy(void **state) {
    go_on_excursion(start_conservative(state), call_on_reported_fiber, return_from_deep_down);
}

static void a_deep_fiber_may_block(void **state) {
    go_on_excursion(start_conservative(state), call_on_reported_fiber, block_deep_down);
}

static void a_return_past_a_fibers_copy_ends_the_process(void **state) {
    if (!pages_copy_readable(&(char){0}, (uintptr_t)state, 1)) /* then a region holds the whole heap */
        skip();
    struct child_outcome outcome = run_in_child(return_past_the_copy, state);
    assert_int_equal(WTERMSIG(outcome.status), SIGABRT);
    assert_says(outcome.errors, "use harrow_call_blocked");
}

static void only_the_written_part_of_a_stack_is_scanned(void **state) {
    (void)state;
    enum { BYTES = 8 << 20, UNMAPPED_BYTES = 1 << 20, WRITTEN_FROM = 7 << 20 };
    char *stack = pages_reserve(BYTES);
    assert_int_equal(munmap(stack, UNMAPPED_BYTES), 0);
    stack[WRITTEN_FROM] = 1;
    assert_ptr_equal(pages_first_written((uintptr_t)stack, (uintptr_t)stack + BYTES), stack + WRITTEN_FROM);
    pages_release(stack + UNMAPPED_BYTES, BYTES - UNMAPPED_BYTES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(locals_of_fibers_are_roots_while_they_are_reported),
        ON_BOTH_BACKENDS(a_stop_on_a_fiber_loses_no_root_of_either_stack),
        ON_BOTH_BACKENDS(a_blocking_region_on_a_fiber_loses_no_root_of_either_stack),
        ON_BOTH_BACKENDS(a_stop_on_a_signal_stack_loses_no_root_of_either_stack),
        ON_BOTH_BACKENDS(a_stack_within_the_threads_own_hides_no_frame_below_it),
        ON_WORKSTATION(an_exact_thread_need_not_report_the_fiber_on_which_it_disposes),
        ON_WORKSTATION(a_fiber_that_nobody_reports_ends_the_process),
        ON_WORKSTATION(a_deep_fiber_may_block),
        ON_WORKSTATION(a_return_past_a_fibers_copy_ends_the_process),
        cmocka_unit_test(only_the_written_part_of_a_stack_is_scanned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
