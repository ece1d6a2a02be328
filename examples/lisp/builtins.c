/* The procedures written in C. The table at the end says how many arguments each is sure to get. */
#include "language.h"
#include "printer.h"
#include "scope.h"
#include "weak_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define PRIMITIVE(name)                                                                                      \
    static value name(__attribute__((unused)) struct lisp *lisp, __attribute__((unused)) value *arguments,   \
                      __attribute__((unused)) long count)

/* Integers. A tagged one is a bit shorter than intptr_t, so a sum or difference of two cannot wrap. */

static intptr_t in_range(struct lisp *lisp, intptr_t number) {
    if (number < MIN_INTEGER || number > MAX_INTEGER)
        fail(lisp, "integer overflow");
    return number;
}

static intptr_t expect_divisor(struct lisp *lisp, value any) {
    intptr_t divisor = expect_integer(lisp, any);
    if (divisor == 0)
        fail(lisp, "division by zero");
    return divisor;
}

PRIMITIVE(add) {
    intptr_t sum = 0;
    for (long i = 0; i < count; i++)
        sum = in_range(lisp, sum + expect_integer(lisp, arguments[i]));
    return from_integer(sum);
}

PRIMITIVE(subtract) {
    intptr_t from = count == 2 ? expect_integer(lisp, arguments[0]) : 0;
    return from_integer(in_range(lisp, from - expect_integer(lisp, arguments[count - 1])));
}

PRIMITIVE(multiply) {
    intptr_t product = 1;
    for (long i = 0; i < count; i++) {
        if (__builtin_mul_overflow(product, expect_integer(lisp, arguments[i]), &product))
            fail(lisp, "integer overflow");
    }
    return from_integer(in_range(lisp, product));
}

PRIMITIVE(divide) {
    intptr_t dividend = expect_integer(lisp, arguments[0]);
    return from_integer(in_range(lisp, dividend / expect_divisor(lisp, arguments[1])));
}

PRIMITIVE(take_remainder) {
    intptr_t dividend = expect_integer(lisp, arguments[0]);
    return from_integer(dividend % expect_divisor(lisp, arguments[1]));
}

PRIMITIVE(is_equal_number) {
    return from_bool(expect_integer(lisp, arguments[0]) == expect_integer(lisp, arguments[1]));
}

PRIMITIVE(is_less) {
    return from_bool(expect_integer(lisp, arguments[0]) < expect_integer(lisp, arguments[1]));
}

/* Pairs */

PRIMITIVE(make_pair) {
    return cons(lisp, arguments[0], arguments[1]);
}

PRIMITIVE(get_car) {
    return car(expect(lisp, PAIR, arguments[0]));
}

PRIMITIVE(get_cdr) {
    return cdr(expect(lisp, PAIR, arguments[0]));
}

PRIMITIVE(set_car) {
    struct pair *pair = expect(lisp, PAIR, arguments[0]);
    harrow_store(lisp->thread, &pair->car, arguments[1]);
    return NOTHING;
}

PRIMITIVE(set_cdr) {
    struct pair *pair = expect(lisp, PAIR, arguments[0]);
    harrow_store(lisp->thread, &pair->cdr, arguments[1]);
    return NOTHING;
}

/* Predicates */

PRIMITIVE(is_same) {
    return from_bool(arguments[0] == arguments[1]);
}

PRIMITIVE(is_null) {
    return from_bool(arguments[0] == NIL);
}

PRIMITIVE(is_pair) {
    return from_bool(is_a(lisp, PAIR, arguments[0]));
}

PRIMITIVE(is_number) {
    return from_bool(is_integer(arguments[0]));
}

PRIMITIVE(is_symbol) {
    return from_bool(is_a(lisp, SYMBOL, arguments[0]));
}

PRIMITIVE(is_string) {
    return from_bool(is_a(lisp, STRING, arguments[0]));
}

/* Strings */

PRIMITIVE(measure_string) {
    return from_integer((intptr_t)string_length(expect(lisp, STRING, arguments[0])));
}

PRIMITIVE(is_equal_string) {
    const char *left = string_text(expect(lisp, STRING, arguments[0]));
    return from_bool(strcmp(left, string_text(expect(lisp, STRING, arguments[1]))) == 0);
}

PRIMITIVE(join_strings) {
    size_t length = 0;
    for (long i = 0; i < count; i++)
        length += string_length(expect(lisp, STRING, arguments[i]));
    struct string *joined = new_array(lisp, STRING, length + 1);
    char *end = joined->text;
    for (long i = 0; i < count; i++)
        end = stpcpy(end, string_text(arguments[i]));
    return joined;
}

PRIMITIVE(number_to_string) {
    char digits[sizeof "-9223372036854775808"];
    snprintf(digits, sizeof digits, "%" PRIdPTR, expect_integer(lisp, arguments[0]));
    return make_string(lisp, digits);
}

PRIMITIVE(symbol_to_string) {
    return ((struct symbol *)expect(lisp, SYMBOL, arguments[0]))->name;
}

/* Weak tables and the collector */

PRIMITIVE(make_weak_table) {
    return weak_table_new(lisp);
}

PRIMITIVE(weak_ref) {
    expect(lisp, WEAK_TABLE, arguments[0]);
    return weak_table_get(lisp, &arguments[0], &arguments[1], &arguments[2]);
}

PRIMITIVE(weak_set) {
    expect(lisp, WEAK_TABLE, arguments[0]);
    weak_table_set(lisp, &arguments[0], &arguments[1], &arguments[2]);
    return NOTHING;
}

PRIMITIVE(weak_count) {
    return from_integer((intptr_t)weak_table_count(expect(lisp, WEAK_TABLE, arguments[0])));
}

PRIMITIVE(collect) {
    harrow_collect(lisp->thread, HARROW_MAX_GENERATION, HARROW_COLLECT_COMPACTING);

    return NOTHING;
}

PRIMITIVE(count_collections) {
    harrow_stats stats = {.size = sizeof stats};
    harrow_get_stats(lisp->heap, &stats);
    return from_integer((intptr_t)stats.collections[0]);
}

/* Output and errors */

PRIMITIVE(print_line) {
    for (long i = 0; i < count; i++) {
        if (i > 0)
            putchar(' ');
        print(lisp, arguments[i], FOR_PEOPLE);
    }
    putchar('\n');
    return NOTHING;
}

PRIMITIVE(raise_error) {
    fail(lisp, "%s", string_text(expect(lisp, STRING, arguments[0])));
}

static const struct primitive primitives[] = {
    {"+", add, 0, UNLIMITED},
    {"-", subtract, 1, 2},
    {"*", multiply, 0, UNLIMITED},
    {"quotient", divide, 2, 2},
    {"remainder", take_remainder, 2, 2},
    {"=", is_equal_number, 2, 2},
    {"<", is_less, 2, 2},
    {"cons", make_pair, 2, 2},
    {"car", get_car, 1, 1},
    {"cdr", get_cdr, 1, 1},
    {"set-car!", set_car, 2, 2},
    {"set-cdr!", set_cdr, 2, 2},
    {"list", list_of, 0, UNLIMITED},
    {"eq?", is_same, 2, 2},
    {"null?", is_null, 1, 1},
    {"pair?", is_pair, 1, 1},
    {"number?", is_number, 1, 1},
    {"symbol?", is_symbol, 1, 1},
    {"string?", is_string, 1, 1},
    {"string-length", measure_string, 1, 1},
    {"string=?", is_equal_string, 2, 2},
    {"string-append", join_strings, 0, UNLIMITED},
    {"number->string", number_to_string, 1, 1},
    {"symbol->string", symbol_to_string, 1, 1},
    {"make-weak-table", make_weak_table, 0, 0},
    {"weak-ref", weak_ref, 3, 3},
    {"weak-set!", weak_set, 3, 3},
    {"weak-count", weak_count, 1, 1},
    {"collect", collect, 0, 0},
    {"collection-count", count_collections, 0, 0},
    {"print", print_line, 0, UNLIMITED},
    {"error", raise_error, 1, 1},
};

void define_builtins(struct lisp *lisp) {
    for (size_t i = 0; i < sizeof primitives / sizeof *primitives; i++) {
        value *name = keep(lisp, intern(lisp, primitives[i].name));
        struct builtin *builtin = new_object(lisp, BUILTIN);
        builtin->primitive = &primitives[i];
        define_variable(lisp, NULL, *name, builtin);
        release(lisp, name, NOTHING);
    }
}
