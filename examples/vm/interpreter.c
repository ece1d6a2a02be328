/* Runs bytecode. A call's frame is the closure, its arguments and its temporaries, on a coroutine's stack. */
#include "machine.h"

/* A call needs room for its values, a few more for C code to push, and the record of it and of its caller. */
enum { CALL_BYTES = (MAX_LOCALS + 8) * sizeof(value) + 2 * sizeof(struct call) };

static inline value *item(value any, value index) {
    struct tuple *tuple = object(any, TUPLE);
    if (!(number(index) >= 0 && number(index) < tuple->header.length))
        fail("an index is out of range");
    return &tuple->items[(uint32_t)number(index)];
}

/* Moves the values above `from` into a new object. */
static inline void pop_into(value *items, const value *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        items[i] = from[i];
}

/* Lets another thread's collection go ahead. Code that runs for long must jump back or call, so those two
 * poll. Nothing else would stop a loop or a recursion that does not allocate. */
static inline void poll_at(struct vm *vm, value *top) {
    vm->top = top;
    memory_poll(vm);
}

static inline enum opcode stop(struct vm *vm, value *top, struct call *caller, struct call call,
                               enum opcode opcode) {
    vm->top = top;
    vm->stack->calls = caller - 1;
    caller[-1] = call;
    return opcode;
}

/* Runs up to a primitive that is worth no place in the loop, or a call that needs a larger stack. */
static enum opcode run(struct vm *vm) {
    struct call call = *vm->stack->calls, *caller = vm->stack->calls + 1;
    for (value *top = vm->top;;) {
        const struct instruction *at = call.next++;
        switch (at->opcode) {
        case OP_SLOT:
            *top++ = vm->slots[at->operand];
            break;
        case OP_SET_SLOT:
            vm->slots[at->operand] = top[-1];
            break;
        case OP_LOCAL:
            *top++ = call.locals[at->operand];
            break;
        case OP_SET_LOCAL:
            call.locals[at->operand] = top[-1];
            break;
        case OP_CAPTURED:
            *top++ = ((struct closure *)to_object(call.locals[-1]))->captured[at->operand];
            break;
        case OP_UPVALUE:
            vm->top = top;
            *top++ = upvalue_at(vm, &call.locals[at->operand]);
            break;
        case OP_GET_UPVALUE:
            top[-1] = *((struct upvalue *)to_object(top[-1]))->place;
            break;
        case OP_SET_UPVALUE:
            top--, upvalue_set(vm, to_object(*top), top[-1]);
            break;
        case OP_CLOSE:
            upvalues_close(vm, &call.locals[at->operand]);
            break;
        case OP_JUMP_BACK:
            poll_at(vm, top);
            call.next = call.code + at->operand;
            break;
        case OP_JUMP:
            call.next = call.code + at->operand;
            break;
        case OP_JUMP_UNLESS:
            if (*--top == NIL)
                call.next = call.code + at->operand;
            break;
        case OP_DROP:
            top--;
            break;
        case OP_DROP_UNDER:
            top--, top[-1] = *top;
            break;
        case OP_CALL: {
            if ((char *)caller - (char *)top < CALL_BYTES)
                return stop(vm, top, caller, call, OP_CALL);
            poll_at(vm, top);
            const struct function *function =
                ((struct closure *)object(top[-1 - at->operand], CLOSURE))->function;
            if (function->parameter_count != at->operand)
                fail("a function takes %u arguments, not %u", function->parameter_count, at->operand);
            *--caller = call;
            call = (struct call){function->code, function->code, top - at->operand};
            break;
        }
        case OP_RETURN:
            call.locals[-1] = top[-1];
            top = call.locals;
            call = *caller++;
            break;
        case OP_CLOSURE: {
            vm->top = top;
            struct closure *closure = memory_new(vm, CLOSURE, vm->functions[at->operand]->captured_count);
            closure->function = vm->functions[at->operand];
            pop_into(closure->captured, top -= closure->header.length, closure->header.length);
            *top++ = from_object(closure, CLOSURE);
            break;
        }
        case OP_TUPLE: {
            vm->top = top;
            struct tuple *tuple = memory_new(vm, TUPLE, at->operand);
            pop_into(tuple->items, top -= at->operand, at->operand);
            *top++ = from_object(tuple, TUPLE);
            break;
        }
        case OP_ADD:
            top--, top[-1] = from_number(number(top[-1]) + number(*top));
            break;
        case OP_SUBTRACT:
            top--, top[-1] = from_number(number(top[-1]) - number(*top));
            break;
        case OP_MULTIPLY:
            top--, top[-1] = from_number(number(top[-1]) * number(*top));
            break;
        case OP_REMAINDER:
            top--, top[-1] = from_number(fmod(number(top[-1]), number(*top)));
            break;
        case OP_LESS:
            top--, top[-1] = number(top[-1]) < number(*top) ? TRUE : NIL;
            break;
        case OP_SAME:
            top--, top[-1] = top[-1] == *top ? TRUE : NIL;
            break;
        case OP_AT:
            top--, top[-1] = *item(top[-1], *top);
            break;
        case OP_SET_AT:
            top -= 2, memory_store(vm, item(top[-1], top[0]), top[1]);
            break;
        default:
            return stop(vm, top, caller, call, at->opcode);
        }
    }
}

void call_from_c(struct vm *vm) {
    if (++vm->c_depth > MAX_C_DEPTH)
        fail("calls from C are nested too deeply");
    push(vm, vm->top[-2]);
    coroutine_new(vm);
    ((struct coroutine *)to_object(vm->top[-1]))->is_for_c = true;
    vm->top--, vm->top[-2] = *vm->top;
    const struct stack *home = vm->stack;
    for (coroutine_resume(vm); vm->stack != home;) {
        enum opcode opcode = run(vm);
        if (opcode == OP_CALL) {
            vm->stack->calls->next--; /* to try it again */
            coroutine_grow(vm);
        } else {
            run_primitive(vm, opcode);
        }
    }
    vm->c_depth--;
}
