/* Fibers keep references on stacks of their own, which a root callback reports. */
#include "tests/support/fixture.h"

#include <stdlib.h>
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

int main(void) {
    const struct CMUnitTest tests[] = {ON_BOTH_BACKENDS(locals_of_fibers_are_roots_while_they_are_reported)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
