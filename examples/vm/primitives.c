/* The instructions that are worth no place in the interpreter's loop. */
#include "machine.h"

#include <stdio.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 4096 };

/* Writes a number or a string at `end`, and returns the new end. */
static char *spell(char *end, value any) {
    if (is_number(any))
        return end + snprintf(end, MAX_TEXT_BYTES, "%.15g", to_number(any));
    const struct string *string = object(any, STRING);
    if (string->header.length > MAX_TEXT_BYTES)
        fail("a string is longer than %d bytes", MAX_TEXT_BYTES);
    return (char *)memcpy(end, string->text, string->header.length) + string->header.length;
}

/* The host may wait, or enter another machine, so this heap's collections go on without the thread. */
static value call_host(struct vm *vm, double argument) {
    if (!vm->host)
        fail("the machine has no host function");
    memory_block(vm);
    double result = vm->host(vm, argument, vm->host_data);
    memory_unblock(vm);
    return from_foreign_number(result);
}

void run_primitive(struct vm *vm, enum opcode opcode) {
    char text[2 * MAX_TEXT_BYTES];
    value *top = vm->top;
    switch (opcode) {
    case OP_JOIN:
        top[-2] = intern(vm, text, (size_t)(spell(spell(text, top[-2]), top[-1]) - text));
        vm->top--;
        break;
    case OP_TABLE:
        push(vm, table_new(vm, ENTRIES));
        break;
    case OP_WEAK_VALUES:
        push(vm, table_new(vm, WEAK_VALUE_ENTRIES));
        break;
    case OP_WEAK_KEYS:
        push(vm, table_new(vm, WEAK_KEY_ENTRIES));
        break;
    case OP_GET:
        top[-2] = table_get(object(top[-2], TABLE), top[-1]);
        vm->top--;
        break;
    case OP_PUT:
        table_put(vm);
        break;
    case OP_PRINT:
        printf("%.*s\n", (int)(spell(text, top[-1]) - text), text);
        break;
    case OP_COROUTINE:
        coroutine_new(vm);
        break;
    case OP_RESUME:
        coroutine_resume(vm);
        break;
    case OP_YIELD:
        coroutine_yield(vm);
        break;
    case OP_FINISH:
        coroutine_finish(vm, top[-1]);
        break;
    case OP_FINALIZE:
        finalizer_set(vm);
        finalizers_run(vm); /* so a program that never calls (collect) piles up none */
        break;
    case OP_COLLECT:
        memory_collect(vm);
        finalizers_run(vm);
        push(vm, NIL);
        break;
    case OP_HOST:
        top[-1] = call_host(vm, number(top[-1]));
        break;
    default:
        memory_collect(vm);
        push(vm, from_number((double)count_interned(vm)));
    }
}
