/* Checks and makes values. A new object is filled in by plain assignment; an older one through the barrier.
 */
#include "values.h"

#include <string.h>

const char *kind_name(value any) {
    if (is_object(any))
        return harrow_type_name(((harrow_object *)any)->type);
    if (is_integer(any))
        return "integer";
    if (any == NIL)
        return "()";
    return any == NOTHING ? "nothing" : "boolean";
}

void fail_expecting(struct lisp *lisp, const char *expected, value found) {
    fail(lisp, "expected %s, got %s", expected, kind_name(found));
}

void *expect(struct lisp *lisp, enum kind kind, value any) {
    if (!is_a(lisp, kind, any))
        fail_expecting(lisp, harrow_type_name(lisp->types[kind]), any);
    return any;
}

intptr_t expect_integer(struct lisp *lisp, value any) {
    if (!is_integer(any))
        fail_expecting(lisp, "integer", any);
    return to_integer(any);
}

long list_length(const struct lisp *lisp, value list) {
    long length = 0;
    /* Going at half the speed, `behind` is caught up with only in a circle. */
    for (value behind = list; is_a(lisp, PAIR, list); length++) {
        list = cdr(list);
        if (length % 2)
            behind = cdr(behind);
        if (list == behind)
            return CIRCULAR_LIST;
    }
    return list == NIL ? length : DOTTED_LIST;
}

static void *allocated(struct lisp *lisp, void *object) {
    if (!object)
        fail(lisp, "%s", harrow_last_error(lisp->thread));
    return object;
}

void *new_object(struct lisp *lisp, enum kind kind) {
    return allocated(lisp, harrow_new(lisp->thread, lisp->types[kind]));
}

void *new_array(struct lisp *lisp, enum kind kind, size_t length) {
    return allocated(lisp, harrow_new_array(lisp->thread, lisp->types[kind], length));
}

value cons(struct lisp *lisp, value first, value rest) {
    value *kept_first = keep(lisp, first), *kept_rest = keep(lisp, rest);
    struct pair *pair = new_object(lisp, PAIR);
    pair->car = *kept_first;
    pair->cdr = *kept_rest;
    return release(lisp, kept_first, pair);
}

value list_of(struct lisp *lisp, value *slots, long count) {
    value list = NIL;
    while (count > 0)
        list = cons(lisp, slots[--count], list);
    return list;
}

void append_item(struct lisp *lisp, value *first, value *last, value item) {
    value pair = cons(lisp, item, NIL);
    if (*first == NIL)
        *first = pair;
    else
        harrow_store(lisp->thread, &((struct pair *)*last)->cdr, pair);
    *last = pair;
}

struct string *make_string(struct lisp *lisp, const char *text) {
    size_t bytes = strlen(text) + 1;
    struct string *string = new_array(lisp, STRING, bytes);
    memcpy(string->text, text, bytes);
    return string;
}

static value *bucket_of(struct lisp *lisp, const char *text) {
    size_t hash = 0;
    for (; *text; text++)
        hash = hash * 31 + (unsigned char)*text;
    return &lisp->symbols[hash % SYMBOL_BUCKETS];
}

struct symbol *intern(struct lisp *lisp, const char *text) {
    value *bucket = bucket_of(lisp, text);
    for (struct symbol *known = *bucket; known; known = known->next) {
        if (strcmp(symbol_name(known), text) == 0)
            return known;
    }
    value *name = keep(lisp, make_string(lisp, text));
    struct symbol *symbol = new_object(lisp, SYMBOL);
    symbol->name = *name;
    symbol->global = UNDEFINED;
    symbol->next = *bucket;
    *bucket = symbol;
    return release(lisp, name, symbol);
}
