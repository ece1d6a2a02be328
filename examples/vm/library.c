/* The entry points of vm.h. Each enters the heap and leaves it again, also after an error. So between calls
 * the host's thread holds up no collection, and it never has to attach or detach. */
#include "machine.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local jmp_buf *on_failure;
static _Thread_local char error[512];

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error, sizeof error, format, arguments);
    va_end(arguments);
    longjmp(*on_failure, 1);
}

const char *vm_error(void) {
    return error;
}

static bool refuse(const char *reason) {
    snprintf(error, sizeof error, "%s", reason);
    return false;
}

typedef void task(struct vm *vm, void *argument);

/* A failure ends the coroutines that were under way, back to the one that this call began in. */
static bool attempt(struct vm *vm, task *work, void *argument) {
    const struct stack *const stack = vm->stack;
    value *const top = vm->top;
    const unsigned c_depth = vm->c_depth;
    const bool was_finalizing = vm->is_finalizing;
    jmp_buf here, *const outer = on_failure;
    on_failure = &here;
    if (setjmp(here) == 0) {
        work(vm, argument);
        on_failure = outer;
        return true;
    }
    on_failure = outer;
    while (stack && vm->stack != stack)
        coroutine_finish(vm, NIL);
    vm->top = top, vm->c_depth = c_depth, vm->is_finalizing = was_finalizing;
    return false;
}

static bool inside(struct vm *vm, task *work, void *argument) {
    memory_entry entry;
    if (!memory_enter(vm, &entry))
        return refuse(memory_error());
    bool is_done = attempt(vm, work, argument);
    memory_leave(vm, &entry);
    return is_done;
}

static void prepare(struct vm *vm, void *unused) {
    (void)unused;
    memory_prepare(vm);
    vm->finalizers = table_new(vm, WEAK_KEY_ENTRIES);
    coroutines_open(vm);
}

struct vm *vm_open(vm_host *host, void *data) {
    struct vm *vm = calloc(1, sizeof *vm);
    if (!vm || !memory_open(vm)) {
        refuse(vm ? memory_error() : "out of memory");
        free(vm);
        return NULL;
    }
    vm->host = host, vm->host_data = data;
    if (inside(vm, prepare, NULL))
        return vm;
    vm_close(vm);
    return NULL;
}

void vm_close(struct vm *vm) {
    memory_close(vm);
    for (size_t i = 0; i < MAX_SLOTS; i++)
        free(vm->functions[i]), free(vm->names[i]);
    free(vm);
}

static void run_source(struct vm *vm, void *source) {
    push(vm, compile(vm, source));
    push(vm, NIL);
    call_from_c(vm);
    vm->top--;
}

bool vm_run(struct vm *vm, const char *source) {
    return inside(vm, run_source, (void *)source);
}

struct request {
    const char *name;
    double argument, *result;
};

static void call_global(struct vm *vm, void *argument) {
    const struct request *request = argument;
    push(vm, global_value(vm, request->name));
    push(vm, from_foreign_number(request->argument));
    call_from_c(vm);
    *request->result = number(*--vm->top);
}

bool vm_call(struct vm *vm, const char *name, double argument, double *result) {
    return inside(vm, call_global, &(struct request){name, argument, result});
}

void vm_collect(struct vm *vm) {
    memory_collect(vm);
}
