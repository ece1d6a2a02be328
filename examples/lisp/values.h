/* What values look like, and how they are made.
 *
 * An integer has its lowest bit set and a constant the next one. The collector leaves such words alone, so
 * they need no allocation. */
#ifndef EXAMPLES_LISP_VALUES_H
#define EXAMPLES_LISP_VALUES_H

#include "lisp.h"

#define NIL ((value)0x02)
#define FALSE ((value)0x0a)
#define TRUE ((value)0x12)
#define NOTHING ((value)0x1a) /* the result of an expression that is there for its effect */
/* Programs never see these. */
#define UNDEFINED ((value)0x22)
#define TAIL_CALL ((value)0x2a)
#define END_OF_INPUT ((value)0x32)

#define MAX_INTEGER (INTPTR_MAX / 2)
#define MIN_INTEGER (INTPTR_MIN / 2)

enum { UNLIMITED = INT32_MAX };

struct pair {
    harrow_object header;
    value car;
    value cdr;
};

struct string {
    harrow_array header;
    char text[]; /* ends in a NUL, which the array's length counts */
};

struct symbol {
    harrow_object header;
    struct string *name;
    value global;
    struct symbol *next;             /* in its bucket */
    const struct special_form *form; /* if it names one */
};

/* The variables of one call or `let`. The global scope is NULL: its variables are in the symbols. */
struct scope {
    harrow_object header;
    struct scope *outer;
    struct binding *bindings;
};

struct binding {
    harrow_object header;
    struct symbol *name;
    value contents;
    struct binding *next;
};

struct closure {
    harrow_object header;
    value parameters;
    value body;
    struct scope *scope;
};

/* A procedure written in C. Its arguments are slots of the stack, so they stay valid when it allocates. */
struct primitive {
    const char *name;
    value (*run)(struct lisp *lisp, value *arguments, long count);
    long min_arguments;
    long max_arguments;
};

struct builtin {
    harrow_object header;
    const struct primitive *primitive;
};

static inline bool is_integer(value any) {
    return (uintptr_t)any & 1;
}

static inline bool is_object(value any) {
    return ((uintptr_t)any & 7) == 0;
}

static inline bool is_a(const struct lisp *lisp, enum kind kind, value any) {
    return is_object(any) && ((harrow_object *)any)->type == lisp->types[kind];
}

static inline value from_integer(intptr_t number) {
    return (value)((uintptr_t)number << 1 | 1);
}

static inline intptr_t to_integer(value integer) {
    return (intptr_t)integer >> 1;
}

static inline value from_bool(bool truth) {
    return truth ? TRUE : FALSE;
}

static inline value car(const struct pair *pair) {
    return pair->car;
}

static inline value cdr(const struct pair *pair) {
    return pair->cdr;
}

static inline const char *string_text(const struct string *string) {
    return string->text;
}

static inline size_t string_length(const struct string *string) {
    return harrow_length(string) - 1;
}

static inline const char *symbol_name(const struct symbol *symbol) {
    return symbol->name->text;
}

const char *kind_name(value any);

/* These fail unless the value is of the kind asked for. */
void *expect(struct lisp *lisp, enum kind kind, value any);
intptr_t expect_integer(struct lisp *lisp, value any);
_Noreturn void fail_expecting(struct lisp *lisp, const char *expected, value found);

enum { DOTTED_LIST = -1, CIRCULAR_LIST = -2 };

/* Negative for anything but a list that ends in the empty list. */
long list_length(const struct lisp *lisp, value list);

/* The rest allocate, and fail when the heap is full. */
void *new_object(struct lisp *lisp, enum kind kind);
void *new_array(struct lisp *lisp, enum kind kind, size_t length);

value cons(struct lisp *lisp, value first, value rest);
value list_of(struct lisp *lisp, value *slots, long count);
/* Adds to the list that begins at the pair in slot `first` and ends at that in `last`, or starts it. */
void append_item(struct lisp *lisp, value *first, value *last, value item);

/* `text` must be outside the heap, where it cannot move. */
struct string *make_string(struct lisp *lisp, const char *text);
struct symbol *intern(struct lisp *lisp, const char *text);

#endif
