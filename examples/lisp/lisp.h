/* The interpreter's state: its heap, its roots, and its way out of an error.
 *
 * The C stack is not scanned, and any allocation may move any object. So there is one rule: a value that is
 * needed after a call that can allocate lives in a slot of the value stack, and is read from there again.
 * Every function looks after its own arguments. */
#ifndef EXAMPLES_LISP_LISP_H
#define EXAMPLES_LISP_LISP_H

#include <harrow/harrow.h>

#include <setjmp.h>

/* A reference to an object, or one of the immediate values in values.h. */
typedef void *value;

enum kind { PAIR, STRING, SYMBOL, SCOPE, BINDING, CLOSURE, BUILTIN, WEAK_TABLE, WEAK_ENTRIES, KIND_COUNT };

enum {
    MAX_DEPTH = 4000, /* of calls other than tail calls, and of lists that are read or printed */
    STACK_SLOTS = 1 << 17,
    SYMBOL_BUCKETS = 512,
};

struct lisp {
    harrow_heap *heap;
    harrow_thread *thread;
    const harrow_type *types[KIND_COUNT];

    jmp_buf *on_error;
    char error[sizeof(harrow_error)];
    unsigned depth;

    value *top; /* the first free slot of the stack */
    value stack[STACK_SLOTS];
    value symbols[SYMBOL_BUCKETS];
};

/* Returns an interpreter with nothing defined, or NULL. */
struct lisp *lisp_create(harrow_error *error);
void lisp_destroy(struct lisp *lisp);

/* Runs `action`. Returns false if it failed, with the reason in lisp->error and the stack as it was. */
bool attempt(struct lisp *lisp, void (*action)(struct lisp *, void *), void *data);
/* Abandons the innermost attempt. */
_Noreturn void fail(struct lisp *lisp, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Gives a value a slot in which the collector keeps it alive and up to date. */
static inline value *keep(struct lisp *lisp, value kept) {
    if (lisp->top == lisp->stack + STACK_SLOTS)
        fail(lisp, "more than %d values on the stack", STACK_SLOTS);
    *lisp->top = kept;
    return lisp->top++;
}

/* Gives up `slot` and every later one. Passes `result` through, for use in a return statement. */
static inline value release(struct lisp *lisp, value *slot, value result) {
    lisp->top = slot;
    return result;
}

/* These bracket every recursion, so that the C stack cannot overflow. */
static inline void descend(struct lisp *lisp) {
    if (++lisp->depth > MAX_DEPTH)
        fail(lisp, "nested more than %d levels deep", MAX_DEPTH);
}

static inline void ascend(struct lisp *lisp) {
    lisp->depth--;
}

#endif
