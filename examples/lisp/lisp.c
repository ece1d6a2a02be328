/* Joins the interpreter to the collector: the heap, the layout of each kind of object, and the roots. */
#include "lisp.h"

#include "values.h"
#include "weak_table.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define REFERENCES(...)                                                                                      \
    .reference_offsets = (const size_t[]){__VA_ARGS__},                                                      \
    .reference_count = sizeof((const size_t[]){__VA_ARGS__}) / sizeof(size_t)

static const harrow_type_spec layouts[KIND_COUNT] = {
    [PAIR] = {.name = "pair",
              .bytes = sizeof(struct pair),
              REFERENCES(offsetof(struct pair, car), offsetof(struct pair, cdr))},
    [STRING] = {.name = "string", .bytes = sizeof(char), .flags = HARROW_TYPE_ARRAY},
    [SYMBOL] = {.name = "symbol",
                .bytes = sizeof(struct symbol),
                REFERENCES(offsetof(struct symbol, name), offsetof(struct symbol, global),
                           offsetof(struct symbol, next))},
    [SCOPE] = {.name = "scope",
               .bytes = sizeof(struct scope),
               REFERENCES(offsetof(struct scope, outer), offsetof(struct scope, bindings))},
    [BINDING] = {.name = "binding",
                 .bytes = sizeof(struct binding),
                 REFERENCES(offsetof(struct binding, name), offsetof(struct binding, contents),
                            offsetof(struct binding, next))},
    [CLOSURE] = {.name = "closure",
                 .bytes = sizeof(struct closure),
                 REFERENCES(offsetof(struct closure, parameters), offsetof(struct closure, body),
                            offsetof(struct closure, scope))},
    [BUILTIN] = {.name = "builtin", .bytes = sizeof(struct builtin)},
    [WEAK_TABLE] = {.name = "weak-table",
                    .bytes = sizeof(struct weak_table),

                    REFERENCES(offsetof(struct weak_table, entries))},
    [WEAK_ENTRIES] = {.name = "weak-entries",
                      .bytes = sizeof(struct weak_entry),
                      .flags = HARROW_TYPE_ARRAY,
                      .ephemeron_offsets = (const size_t[]){offsetof(struct weak_entry, key)},
                      .ephemeron_count = 1},
};

static bool define_types(struct lisp *lisp, harrow_error *error) {
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        harrow_type_spec spec = layouts[kind];
        spec.size = sizeof spec;
        lisp->types[kind] = harrow_define_type(lisp->heap, &spec, error);
        if (!lisp->types[kind])
            return false;
    }
    return true;
}

static void report_roots(harrow_root_visitor *visitor, void *data) {
    struct lisp *lisp = data;
    harrow_visit_roots(visitor, lisp->stack, (size_t)(lisp->top - lisp->stack));
    harrow_visit_roots(visitor, lisp->symbols, SYMBOL_BUCKETS);
}

static bool open_heap(struct lisp *lisp, harrow_error *error) {
    lisp->heap = harrow_create(NULL, error);
    if (!lisp->heap || !define_types(lisp, error))
        return false;
    lisp->thread = harrow_attach(lisp->heap, HARROW_ATTACH_EXACT);
    if (lisp->thread && harrow_add_root_callback(lisp->thread, report_roots, lisp))
        return true;
    *error = (harrow_error){"out of memory"};
    return false;
}

struct lisp *lisp_create(harrow_error *error) {
    struct lisp *lisp = calloc(1, sizeof *lisp);
    if (!lisp) {
        *error = (harrow_error){"out of memory"};
        return NULL;
    }
    lisp->top = lisp->stack;
    if (open_heap(lisp, error))
        return lisp;
    lisp_destroy(lisp);
    return NULL;
}

void lisp_destroy(struct lisp *lisp) {
    if (lisp->thread)
        harrow_detach(lisp->thread);
    if (lisp->heap)
        harrow_destroy(lisp->heap);
    free(lisp);
}

bool attempt(struct lisp *lisp, void (*action)(struct lisp *, void *), void *data) {
    jmp_buf here, *outer = lisp->on_error;
    value *top = lisp->top;
    unsigned depth = lisp->depth;
    if (setjmp(here)) {
        lisp->on_error = outer;
        lisp->top = top;
        lisp->depth = depth;
        return false;
    }
    lisp->on_error = &here;
    action(lisp, data);
    lisp->on_error = outer;
    return true;
}

void fail(struct lisp *lisp, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(lisp->error, sizeof lisp->error, format, arguments);
    va_end(arguments);
    longjmp(*lisp->on_error, 1);
}
