/* The machine and its objects.
 *
 * Objects move, and the only roots are the stack and the slots. So any function that allocates takes its
 * operands on the stack, and reads them from there afterwards. */
#ifndef EXAMPLES_VM_VM_H
#define EXAMPLES_VM_VM_H

#include "value.h"

#ifdef ON_BOEHM
#include <gc.h>
typedef struct {
    uint32_t length;
} array_header;
struct memory {
    bool unused;
};
#else
#include <harrow/harrow.h>
typedef harrow_array array_header;
struct memory {
    harrow_heap *heap;
    harrow_thread *thread;
    const harrow_type *types[KIND_COUNT];
};
#endif

enum { STACK_VALUES = 1 << 16, MAX_SLOTS = 1 << 10, MAX_CODE = 1 << 10, MAX_LOCALS = 64 };

/* Interned, so equal strings are the same object. */
struct string {
    array_header header;
    uint32_t hash;
    char text[];
};

struct tuple {
    array_header header;
    value items[];
};

struct closure {
    array_header header;
    const struct function *function;
    value captured[];
};

struct entry {
    value key, contents;
};

/* An array of one value. */
struct table {
    array_header header;
    uint32_t capacity, count;
    value entries; /* a tuple that holds a power of two of them, at most half taken */
};

/* The interned strings. An atom stays taken when its string dies, until they are next rebuilt. */
struct atoms {
    array_header header;
    struct atom {
        value string; /* weak */
        uint32_t hash, is_taken;
    } at[];
};

/* The instructions that take no operand are named in the source by the words in compiler.c. */
enum opcode {
    OP_SLOT,
    OP_SET_SLOT,
    OP_LOCAL,
    OP_SET_LOCAL,
    OP_CAPTURED,
    OP_JUMP,
    OP_JUMP_UNLESS,
    OP_DROP,
    OP_DROP_UNDER,
    OP_CLOSURE,
    OP_CALL,
    OP_RETURN,
    OP_TUPLE,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_REMAINDER,
    OP_LESS,
    OP_SAME,
    OP_AT,
    OP_SET_AT,
    OP_JOIN,
    OP_TABLE,
    OP_GET,
    OP_PUT,
    OP_PRINT,
    OP_INTERNED,
};

struct instruction {
    uint16_t opcode, operand;
};

struct function {
    unsigned parameter_count, captured_count;
    struct instruction code[MAX_CODE];
};

struct vm {
    struct memory memory;
    value *top;
    value atoms;
    size_t taken_atoms;
    size_t slot_count, function_count;
    value slots[MAX_SLOTS]; /* globals and constants */
    struct function *functions[MAX_SLOTS];
    value stack[STACK_VALUES];
};

_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* compiler.c: the result is one of the machine's functions. */
const struct function *compile(struct vm *vm, const char *source);

/* interpreter.c */
void run(struct vm *vm, const struct function *function);

/* tables.c. `text` is not in the heap. Keys are numbers and strings. */
value intern(struct vm *vm, const char *text, size_t length);
size_t count_interned(const struct vm *vm);
value table_get(const struct table *table, value key);
/* It may allocate, so it takes the table, the key and the contents where they lie on the stack. */
void table_put(struct vm *vm, const value operands[3]);

/* Both have the same functions. */
#ifdef ON_BOEHM
#include "on_boehm.h"
#else
#include "on_harrow.h"
#endif

#endif
