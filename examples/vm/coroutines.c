/* Coroutines, and their stacks.
 *
 * The running stack is a root, so the interpreter writes to it with no barrier. Any other is a part of its
 * coroutine, and dies with it. One barrier for the whole stack makes up for those writes when it stops. */
#include "machine.h"

#include <string.h>

static struct coroutine *running(const struct vm *vm) {
    return to_object(vm->running);
}

/* ---- Stacks ---- */

static struct call *end_of_stack(const struct coroutine *coroutine) {
    return (struct call *)((char *)coroutine->stack + coroutine->stack_bytes);
}

/* Taking memory for a stack may collect, so the coroutine is read from its root afterwards. */
static struct coroutine *give_first_stack(struct vm *vm, const value *root) {
    struct stack *stack = memory_new_stack(vm, MIN_STACK_BYTES);
    struct coroutine *coroutine = to_object(*root);
    coroutine->stack = stack, coroutine->stack_bytes = MIN_STACK_BYTES;
    stack->top = stack->values, stack->calls = end_of_stack(coroutine);
    return coroutine;
}

/* There is no safepoint between the copy and the last pointer's change. */
void coroutine_grow(struct vm *vm) {
    size_t bytes = running(vm)->stack_bytes;
    if (bytes >= MAX_STACK_BYTES)
        fail("calls are nested too deeply");
    struct stack *old = vm->stack, *fresh = memory_new_stack(vm, 2 * bytes);
    struct coroutine *coroutine = running(vm);
    const struct call *from = end_of_stack(coroutine);
    coroutine->stack = vm->stack = fresh, coroutine->stack_bytes = 2 * bytes;
    memcpy(fresh->values, old->values, (size_t)(vm->top - old->values) * sizeof(value));
    vm->top = fresh->values + (vm->top - old->values);
    for (fresh->calls = end_of_stack(coroutine); from-- > old->calls;)
        *--fresh->calls = (struct call){from->code, from->next, fresh->values + (from->locals - old->values)};
    for (struct upvalue *open = to_object(coroutine->open_upvalues); open; open = to_object(open->next))
        open->place = fresh->values + (open->place - old->values);
    memory_free_stack(vm, old, bytes);
}

/* ---- Switching. Nothing here is a safepoint, so a collection always finds one stack running. ---- */

static void start(struct vm *vm, value next, value message) {
    vm->running = next;
    running(vm)->is_running = true;
    vm->stack = running(vm)->stack, vm->top = vm->stack->top;
    push(vm, message);
}

static void suspend(struct vm *vm) {
    vm->stack->top = vm->top;
    running(vm)->is_running = false;
    memory_note_written(vm, running(vm));
}

static void return_to_resumer(struct vm *vm, value message) {
    value resumer = running(vm)->resumer;
    memory_store(vm, &running(vm)->resumer, NIL);
    start(vm, resumer, message);
}

void coroutine_resume(struct vm *vm) {
    value next = vm->top[-2], message = vm->top[-1];
    struct coroutine *coroutine = object(next, COROUTINE);
    if (!coroutine->stack || coroutine->resumer)
        fail("a coroutine that %s cannot be resumed", coroutine->stack ? "is under way" : "has finished");
    vm->top -= 2;
    suspend(vm);
    memory_store(vm, &coroutine->resumer, vm->running);
    start(vm, next, message);
}

void coroutine_yield(struct vm *vm) {
    if (running(vm)->is_for_c)
        fail("a yield is outside any coroutine");
    value message = *--vm->top;
    suspend(vm);
    return_to_resumer(vm, message);
}

/* The stack is freed at once, which leaves nothing to release when the coroutine dies. */
void coroutine_finish(struct vm *vm, value result) {
    struct coroutine *coroutine = running(vm);
    upvalues_close(vm, vm->stack->values);
    memory_free_stack(vm, coroutine->stack, coroutine->stack_bytes);
    coroutine->stack = NULL, coroutine->stack_bytes = 0, coroutine->is_running = false;
    return_to_resumer(vm, result);
}

/* ---- Making ---- */

void coroutines_open(struct vm *vm) {
    vm->running = from_object(memory_new_struct(vm, COROUTINE), COROUTINE);
    give_first_stack(vm, &vm->running);
    start(vm, vm->running, NIL);
}

/* The first value that it is resumed with becomes the closure's argument. */
void coroutine_new(struct vm *vm) {
    static const struct instruction code[] = {{OP_CALL, 1}, {OP_FINISH, 0}};
    object(vm->top[-1], CLOSURE);
    push(vm, from_object(memory_new_struct(vm, COROUTINE), COROUTINE));
    struct coroutine *coroutine = give_first_stack(vm, &vm->top[-1]);
    struct stack *stack = coroutine->stack;
    *--stack->calls = (struct call){code, code, stack->values};
    memory_store_in_stack(vm, coroutine, stack->top++, vm->top[-2]);
    vm->top--, vm->top[-1] = *vm->top;
}
