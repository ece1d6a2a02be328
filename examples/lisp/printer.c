/* Nothing here allocates, so nothing moves and no value needs a slot. */
#include "printer.h"

#include "values.h"

#include <inttypes.h>
#include <stdio.h>

static void print_quoted(const char *text) {
    putchar('"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\' || *text == '\n')
            putchar('\\');
        putchar(*text == '\n' ? 'n' : *text);
    }
    putchar('"');
}

static void print_list(struct lisp *lisp, value list, enum print_style style) {
    if (list_length(lisp, list) == CIRCULAR_LIST)
        fail(lisp, "cannot print a circular list");
    descend(lisp);
    putchar('(');
    for (const char *separator = ""; is_a(lisp, PAIR, list); list = cdr(list), separator = " ") {
        fputs(separator, stdout);
        print(lisp, car(list), style);
    }
    if (list != NIL) {
        fputs(" . ", stdout);
        print(lisp, list, style);
    }
    putchar(')');
    ascend(lisp);
}

void print(struct lisp *lisp, value any, enum print_style style) {
    if (is_integer(any))
        printf("%" PRIdPTR, to_integer(any));
    else if (any == TRUE || any == FALSE)
        fputs(any == TRUE ? "#t" : "#f", stdout);
    else if (any == NIL || is_a(lisp, PAIR, any))
        print_list(lisp, any, style);
    else if (is_a(lisp, SYMBOL, any))
        fputs(symbol_name(any), stdout);
    else if (is_a(lisp, STRING, any) && style == FOR_THE_READER)
        print_quoted(string_text(any));
    else if (is_a(lisp, STRING, any))
        fputs(string_text(any), stdout);
    else
        printf("#<%s>", kind_name(any));
}
