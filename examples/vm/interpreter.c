/* Runs bytecode. A call's frame is the closure, its arguments and its temporaries, all on the one stack. */
#include "vm.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_CALLS = 10000, MAX_TEXT_BYTES = 4096 };

static inline double number(value any) {
    if (!is_number(any))
        fail("expected a number");
    return to_number(any);
}

static inline void *object(value any, enum kind kind) {
    static const char *const names[] = {
        [STRING] = "string", [TUPLE] = "tuple", [CLOSURE] = "function", [TABLE] = "table"};
    if (!is_a(any, kind))
        fail("expected a %s", names[kind]);
    return to_object(any);
}

static inline value *item(value any, value index) {
    struct tuple *tuple = object(any, TUPLE);
    if (!(number(index) >= 0 && number(index) < tuple->header.length))
        fail("an index is out of range");
    return &tuple->items[(uint32_t)number(index)];
}

/* Writes a number or a string at `end`, and returns the new end. */
static char *spell(char *end, value any) {
    if (is_number(any))
        return end + snprintf(end, MAX_TEXT_BYTES, "%.15g", to_number(any));
    const struct string *string = object(any, STRING);
    if (string->header.length > MAX_TEXT_BYTES)
        fail("a string is longer than %d bytes", MAX_TEXT_BYTES);
    return (char *)memcpy(end, string->text, string->header.length) + string->header.length;
}

/* The instructions that are worth no place in the loop. Returns the new top. */
static __attribute__((noinline)) value *run_other(struct vm *vm, enum opcode opcode, value *top) {
    char text[2 * MAX_TEXT_BYTES];
    vm->top = top;
    switch (opcode) {
    case OP_JOIN:
        top[-2] = intern(vm, text, (size_t)(spell(spell(text, top[-2]), top[-1]) - text));
        return top - 1;
    case OP_TABLE:
        *top = from_object(memory_new(vm, TABLE, 1), TABLE);
        return top + 1;
    case OP_GET:
        top[-2] = table_get(object(top[-2], TABLE), top[-1]);
        return top - 1;
    case OP_PUT:
        object(top[-3], TABLE);
        table_put(vm, top - 3);
        return top - 2;
    case OP_PRINT:
        printf("%.*s\n", (int)(spell(text, top[-1]) - text), text);
        return top;
    default:
        memory_collect(vm);
        *top = from_number((double)count_interned(vm));
        return top + 1;
    }
}

struct call {
    const struct instruction *code, *next;
    value *locals;
};

/* Moves the values above `from` into a new object. */
static inline void pop_into(value *items, const value *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        items[i] = from[i];
}

void run(struct vm *vm, const struct function *function) {
    static struct call calls[MAX_CALLS];
    struct call call = {function->code, function->code, vm->stack + 1}, *caller = calls;
    for (value *top = call.locals;;) {
        struct instruction instruction = *call.next++;
        size_t operand = instruction.operand;
        switch (instruction.opcode) {
        case OP_SLOT:
            *top++ = vm->slots[operand];
            break;
        case OP_SET_SLOT:
            vm->slots[operand] = top[-1];
            break;
        case OP_LOCAL:
            *top++ = call.locals[operand];
            break;
        case OP_SET_LOCAL:
            call.locals[operand] = top[-1];
            break;
        case OP_CAPTURED:
            *top++ = ((struct closure *)to_object(call.locals[-1]))->captured[operand];
            break;
        case OP_JUMP:
            call.next = call.code + operand;
            break;
        case OP_JUMP_UNLESS:
            if (*--top == NIL)
                call.next = call.code + operand;
            break;
        case OP_DROP:
            top--;
            break;
        case OP_DROP_UNDER:
            top--, top[-1] = *top;
            break;
        case OP_CALL:
            function = ((struct closure *)object(top[-1 - (ptrdiff_t)operand], CLOSURE))->function;
            if (function->parameter_count != operand)
                fail("a function takes %u arguments, not %zu", function->parameter_count, operand);
            if (caller == calls + MAX_CALLS || top > vm->stack + STACK_VALUES - MAX_LOCALS)
                fail("calls are nested too deeply");
            *caller++ = call;
            call = (struct call){function->code, function->code, top - operand};
            break;
        case OP_RETURN:
            if (caller == calls)
                return;
            call.locals[-1] = top[-1];
            top = call.locals;
            call = *--caller;
            break;
        case OP_CLOSURE: {
            vm->top = top;
            struct closure *closure = memory_new(vm, CLOSURE, vm->functions[operand]->captured_count);
            closure->function = vm->functions[operand];
            pop_into(closure->captured, top -= closure->header.length, closure->header.length);
            *top++ = from_object(closure, CLOSURE);
            break;
        }
        case OP_TUPLE: {
            vm->top = top;
            struct tuple *tuple = memory_new(vm, TUPLE, operand);
            pop_into(tuple->items, top -= operand, operand);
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
            top = run_other(vm, instruction.opcode, top);
        }
    }
}
