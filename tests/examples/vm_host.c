/* A host of examples/vm, which vm_library_slow_test.sh builds with AddressSanitizer. If a poll, a blocking
 * region or a harrow_leave is missing, a collection here waits for ever. */
#include "../../examples/vm/vm.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t __sanitizer_get_current_allocated_bytes(void);

#define EXPECT(condition) expect(condition, #condition, __LINE__)

static void expect(bool is_true, const char *text, int line) {
    if (is_true)
        return;
    fprintf(stderr, "vm_host.c:%d: not true: %s (the last error: %s)\n", line, text, vm_error());
    _Exit(1);
}

static struct vm *open_with(const char *source, vm_host *host, void *data) {
    struct vm *vm = vm_open(host, data);
    EXPECT(vm && vm_run(vm, source));
    return vm;
}

static double call(struct vm *vm, const char *name, double argument) {
    double result = 0;
    EXPECT(vm_call(vm, name, argument, &result));
    return result;
}

static void on_another_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, function, argument) && !pthread_join(thread, NULL));
}

static void *collect(void *vm) {
    vm_collect(vm);
    return NULL;
}

/* ---- Stacks ---- */

enum { STACK_BYTES = 32 << 10, STACK_COUNT = 300 };

/* Each stack grows to STACK_BYTES, and holds its own coroutine. */
static const char deep_stacks[] =
    "(set dive (fn (depth) (if (< depth 1) (yield 0) (dive (- depth 1)))))"
    "(set deep (fn () (let it (coroutine (fn (itself) (dive 500))) (resume it it) it)))"
    "(set keep (fn (n) (while (< 0 n) (set kept (tuple (deep) kept)) (set n (- n 1))) 0))"
    "(set drop (fn (n) (while (< 0 n) (deep) (host 0) (set n (- n 1))) 0))";

static void a_dropped_coroutine_frees_its_stack(void) {
    struct vm *vm = open_with(deep_stacks, NULL, NULL);
    call(vm, "keep", STACK_COUNT);
    vm_collect(vm);
    size_t before_bytes = __sanitizer_get_current_allocated_bytes();
    EXPECT(vm_run(vm, "(set kept (at kept 0)) (collect)"));
    EXPECT(__sanitizer_get_current_allocated_bytes() + (size_t)STACK_COUNT * 9 / 10 * STACK_BYTES <
           before_bytes);
    EXPECT(vm_run(vm, "(resume kept 0)"));
    call(vm, "keep", 3); /* for vm_close to free, or LeakSanitizer to find */
    vm_close(vm);
}

static double note_peak(struct vm *vm, double argument, void *data) {
    size_t *peak_bytes = data, bytes = __sanitizer_get_current_allocated_bytes();
    (void)vm;
    *peak_bytes = bytes > *peak_bytes ? bytes : *peak_bytes;
    return argument;
}

/* The coroutines themselves take less than the smallest Gen0Size that the script sets. */
static void dropped_stacks_bring_on_collections(void) {
    size_t peak_bytes = 0;
    struct vm *vm = open_with(deep_stacks, note_peak, &peak_bytes);
    size_t before_bytes = __sanitizer_get_current_allocated_bytes();
    call(vm, "drop", 3 * STACK_COUNT);
    EXPECT(peak_bytes < before_bytes + (size_t)STACK_COUNT * STACK_BYTES);
    vm_close(vm);
}

/* ---- Polls ---- */

struct collector {
    struct vm *vm;
    atomic_bool may_stop;
};

static void *keep_collecting(void *argument) {
    struct collector *collector = argument;
    while (!atomic_load(&collector->may_stop))
        vm_collect(collector->vm);
    return NULL;
}

/* Each spins, without allocating, until another thread's collection has cleared a weak value. It returns 0 if
 * that came too early to prove anything. `held` is above the top of the stack as it was last saved. */
static void a_poll_lets_another_thread_collect(const char *name) {
    static const char source[] =
        "(set weak (weak-values))"
        "(set arm (fn () (set box (tuple 7)) (put weak 1 (tuple 1))))"
        "(set loop (fn (n) (arm) (+ 0 (+ 0 (+ 0 (+ 0 (+ 0 (+ 0 (let held box (set box nil)"
        "  (while (get weak 1) (set n 1)) (* n (at held 0)))))))))))"
        "(set fork (fn (depth held)"
        "  (if (get weak 1) (if (< depth 1) 1 (do (fork (- depth 1) held) (fork (- depth 1) held) (at held "
        "0))) 0)))"
        "(set recursion (fn (n) (arm) (fork 100 box)))";
    struct collector collector = {open_with(source, NULL, NULL), false};
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, keep_collecting, &collector));
    double result = 0;
    while (result == 0)
        result = call(collector.vm, name, 0);
    EXPECT(result == 7);
    atomic_store(&collector.may_stop, true);
    pthread_join(thread, NULL);
    vm_close(collector.vm);
}

/* ---- Entries ---- */

/* The sum of 1 to n. Each term waits in an object, in a coroutine, while the host works out the rest. */
static const char sum[] = "(set sum (fn (n) (if (< n 1) 0 (resume (coroutine (fn (box)"
                          "  (let rest (host (- n 1)) (+ rest (at box 0))))) (tuple n)))))";

static void *count(void *vm) {
    call(vm, "count", 1);
    return NULL;
}

static void machines_are_apart_and_move_between_threads(void) {
    enum { MACHINES = 4 };
    struct vm *machines[MACHINES];
    for (size_t i = 0; i < MACHINES; i++)
        machines[i] = open_with(
            "(set box (tuple 0)) (set count (fn (n) (at (set box (tuple (+ n (at box 0)))) 0)))", NULL, NULL);
    for (size_t i = 0; i < MACHINES; i++) {
        call(machines[i], "count", (double)i);
        on_another_thread(collect, machines[i]);
        on_another_thread(count, machines[i]);
    }
    for (size_t i = 0; i < MACHINES; i++) {
        EXPECT(call(machines[i], "count", 0) == (double)i + 1);
        vm_close(machines[i]);
    }
}

struct request {
    struct vm *vm;
    double number;
};

static void *call_sum(void *argument) {
    struct request *request = argument;
    request->number = call(request->vm, "sum", request->number);
    return NULL;
}

/* Goes on in either machine, on this thread or another, after a collection and a call that fails. */
static double go_on(struct vm *vm, double argument, void *machines) {
    struct request request = {((struct vm **)machines)[(int)argument / 3 % 2], argument};
    on_another_thread(collect, vm);
    EXPECT(!vm_run(vm, "(resume (coroutine (fn (x) (at x 0))) nil)") &&
           strstr(vm_error(), "expected a tuple"));
    if ((int)argument % 4)
        call_sum(&request);
    else
        on_another_thread(call_sum, &request);
    return request.number;
}

static void the_host_calls_back_in(void) {
    struct vm *machines[2];
    for (size_t i = 0; i < 2; i++)
        machines[i] = open_with(sum, go_on, machines);
    EXPECT(call(machines[0], "sum", 14) == 105);
    vm_close(machines[0]), vm_close(machines[1]);
}

static double call_without_end(struct vm *vm, double argument, void *refusals) {
    *(int *)refusals += !vm_call(vm, "sum", 1, &argument) && strstr(vm_error(), "nested too deeply");
    return 0;
}

static void a_failure_leaves_the_machine_usable(void) {
    static const char *const cases[][2] = {
        {"(at (tuple 1) 1)", "out of range"},
        {"(print (+ 1", "ends inside a form"},
        {"(yield 1)", "outside any coroutine"},
        {"(let it (coroutine (fn (x) (resume x x))) (resume it it))", "is under way"},
        {"(let it (coroutine (fn (x) x)) (resume it 0) (resume it 0))", "has finished"},
        {"(set f (fn () (f))) (f)", "nested too deeply"},
        {"(finalize (table) (fn (x) (yield x))) (collect)", "outside any coroutine"},
        {"(finalize (table) (fn (x) (+ x x))) (collect)", "expected a number"},
        {"(resume (coroutine (fn (n) (set next (fn (by) (set n (+ n by)))) (f))) 40)", "nested too deeply"}};
    int refusals = 0;
    struct vm *vm = open_with(sum, call_without_end, &refusals);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        EXPECT(!vm_run(vm, cases[i][0]) && strstr(vm_error(), cases[i][1]));
        on_another_thread(collect, vm);
    }
    EXPECT(call(vm, "next", 2) == 42); /* the failure closed its upvalue */
    EXPECT(call(vm, "sum", 1) == 1 && refusals == 1);
    vm_close(vm);
}

int main(void) {
    a_dropped_coroutine_frees_its_stack();
    dropped_stacks_bring_on_collections();
    a_poll_lets_another_thread_collect("loop");
    a_poll_lets_another_thread_collect("recursion");
    machines_are_apart_and_move_between_threads();
    the_host_calls_back_in();
    a_failure_leaves_the_machine_usable();
    return 0;
}
