/* The machine and its objects.
 *
 * Objects move, and the only roots are the running stack and the values in struct vm. So any function that
 * allocates takes its operands on the stack, and reads them from there afterwards. */
#ifndef EXAMPLES_VM_MACHINE_H
#define EXAMPLES_VM_MACHINE_H

#include "value.h"
#include "vm.h"

#ifdef ON_BOEHM
#include <gc.h>
typedef struct {
    uint32_t length;
} array_header, object_header;
typedef bool memory_entry;
struct memory {
    bool unused;
};
#else
#include <harrow/harrow.h>
typedef harrow_array array_header;
typedef harrow_object object_header;
typedef struct {
    harrow_entry entry;
    harrow_thread *outer_thread;
} memory_entry;
struct memory {
    harrow_heap *heap;
    harrow_thread *thread; /* that is inside the machine */
    const harrow_type *types[KIND_COUNT];
};
#endif

enum { MAX_SLOTS = 1 << 10, MAX_CODE = 1 << 10, MAX_LOCALS = 64, MAX_C_DEPTH = 100 };
enum { MIN_STACK_BYTES = 1 << 10, MAX_STACK_BYTES = 1 << 20 };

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
    value captured[]; /* an upvalue for a variable that is ever set, and a copy of any other */
};

struct entries {
    array_header header;
    struct entry {
        value key, contents;
    } at[];
};

struct table {
    object_header header;
    uint32_t capacity, count;
    uint32_t hash; /* as a key, since its address changes */
    enum kind entries_kind;
    value entries; /* a power of two of them, at most half taken */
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
    OP_UPVALUE,
    OP_GET_UPVALUE,
    OP_SET_UPVALUE,
    OP_CLOSE,
    OP_JUMP,
    OP_JUMP_BACK,
    OP_JUMP_UNLESS,
    OP_DROP,
    OP_DROP_UNDER,
    OP_CLOSURE,
    OP_CALL,
    OP_RETURN,
    OP_FINISH,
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
    OP_WEAK_VALUES,
    OP_WEAK_KEYS,
    OP_GET,
    OP_PUT,
    OP_PRINT,
    OP_INTERNED,
    OP_COROUTINE,
    OP_RESUME,
    OP_YIELD,
    OP_FINALIZE,
    OP_COLLECT,
    OP_HOST,
};

struct instruction {
    uint16_t opcode, operand;
};

struct function {
    unsigned parameter_count, captured_count;
    struct instruction code[MAX_CODE];
};

struct call {
    const struct instruction *code, *next;
    value *locals;
};

/* Memory from malloc. Values fill it from the start, and the calls that are under way from the end. */
struct stack {
    value *top;         /* while it is not running */
    struct call *calls; /* the innermost */
    value values[];
};

struct coroutine {
    object_header header;
    struct stack *stack; /* NULL once it has finished */
    size_t stack_bytes;
    bool is_running;
    bool is_for_c;       /* C code waits for its result, so it cannot yield */
    value resumer;       /* nil unless it runs, or waits for one that it resumed */
    value open_upvalues; /* a list, from the top of the stack down */
};

/* A variable that closures share. It is open while the variable is on a stack, and closed afterwards. */
struct upvalue {
    object_header header;
    value *place;    /* in that stack, or else `closed`; no slot, so the collector never changes it */
    value coroutine; /* that owns the stack, and so must live; nil once closed */
    value next, closed;
};

struct vm {
    struct memory memory;
    value running;       /* a coroutine; between the host's calls, one that only holds their operands */
    struct stack *stack; /* its stack */
    value *top;          /* of that; the interpreter saves it before each safepoint */
    value atoms, finalizers;
    bool is_finalizing;
    unsigned c_depth;
    uint32_t table_count;
    vm_host *host;
    void *host_data;
    size_t taken_atoms, slot_count, function_count;
    value slots[MAX_SLOTS]; /* globals and constants */
    char *names[MAX_SLOTS]; /* of the globals */
    struct function *functions[MAX_SLOTS];
};

/* library.c: ends the host's call. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

static inline void push(struct vm *vm, value any) {
    *vm->top++ = any;
}

static inline double number(value any) {
    if (!is_number(any))
        fail("expected a number");
    return to_number(any);
}

static inline void *object(value any, enum kind kind) {
    static const char *const names[] = {[STRING] = "string",
                                        [TUPLE] = "tuple",
                                        [CLOSURE] = "function",
                                        [TABLE] = "table",
                                        [COROUTINE] = "coroutine"};
    if (!is_a(any, kind))
        fail("expected a %s", names[kind]);
    return to_object(any);
}

/* compiler.c. The result is a closure, which ignores its one argument. */
value compile(struct vm *vm, const char *source);
value global_value(const struct vm *vm, const char *name);

/* interpreter.c: replaces a closure and its argument with the result. */
void call_from_c(struct vm *vm);

/* primitives.c */
void run_primitive(struct vm *vm, enum opcode opcode);

/* coroutines.c */
void coroutines_open(struct vm *vm);
void coroutine_new(struct vm *vm);    /* replaces a closure with a coroutine */
void coroutine_resume(struct vm *vm); /* takes a coroutine, and a value for it */
void coroutine_yield(struct vm *vm);  /* takes a value for the resumer */
void coroutine_finish(struct vm *vm, value result);
void coroutine_grow(struct vm *vm);

/* upvalues.c. `place` is in the running stack. */
value upvalue_at(struct vm *vm, value *place);
void upvalue_set(struct vm *vm, struct upvalue *upvalue, value contents);
void upvalues_close(struct vm *vm, const value *from);

/* atoms.c. `text` is not in the heap. */
value intern(struct vm *vm, const char *text, size_t length);
size_t count_interned(const struct vm *vm);

/* tables.c. Keys are numbers, strings and tables. */
value table_new(struct vm *vm, enum kind entries_kind);
value table_get(const struct table *table, value key);
void table_put(struct vm *vm); /* takes a key and its contents, and leaves the table under them */

/* finalizers.c */
void finalizer_set(struct vm *vm); /* takes a closure, and leaves the table under it */
void finalizers_run(struct vm *vm);

/* Both have the same functions. */
#ifdef ON_BOEHM
#include "on_boehm.h"
#else
#include "on_harrow.h"
#endif

#endif
