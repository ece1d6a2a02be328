/* Recursive descent over a stream. Taking a character is a safepoint, just as allocating is. */
#include "reader.h"

#include "values.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static value read_datum(struct reader *reader);

/* Input may be long in coming, and the collector must not have to wait for it too. */
static int peek(struct reader *reader) {
    harrow_blocking_begin(reader->lisp->thread);
    int next = ungetc(getc(reader->input), reader->input);
    harrow_blocking_end(reader->lisp->thread);
    return next;
}

static int take(struct reader *reader) {
    int next = peek(reader);
    reader->line += next == '\n';
    return next == EOF ? EOF : getc(reader->input);
}

void skip_rest_of_line(struct reader *reader) {
    for (int next = take(reader); next != '\n' && next != EOF;)
        next = take(reader);
}

static int peek_past_space(struct reader *reader) {
    for (;;) {
        int next = peek(reader);
        if (next == ';')
            skip_rest_of_line(reader);
        else if (isspace(next))
            take(reader);
        else
            return next;
    }
}

static void add_to_token(struct reader *reader, size_t *length, int character) {
    if (character == '\0')
        fail(reader->lisp, "the input holds a NUL character");
    if (*length == MAX_TOKEN_BYTES)
        fail(reader->lisp, "a token is longer than %d bytes", MAX_TOKEN_BYTES);
    reader->token[(*length)++] = (char)character;
}

static int take_escape(struct reader *reader) {
    int escaped = take(reader);
    if (escaped != 'n' && escaped != '"' && escaped != '\\')
        fail(reader->lisp, "only n, \" and \\ may follow a backslash");
    return escaped == 'n' ? '\n' : escaped;
}

static value read_string(struct reader *reader) {
    size_t length = 0;
    take(reader);
    for (int next = take(reader); next != '"'; next = take(reader)) {
        if (next == EOF)
            fail(reader->lisp, "the input ends inside a string");
        add_to_token(reader, &length, next == '\\' ? take_escape(reader) : next);
    }
    reader->token[length] = '\0';
    return make_string(reader->lisp, reader->token);
}

static bool ends_atom(int character) {
    return character == EOF || isspace(character) || (character != '\0' && strchr("()'\";", character));
}

static value read_atom(struct reader *reader) {
    size_t length = 0;
    while (!ends_atom(peek(reader)))
        add_to_token(reader, &length, take(reader));
    reader->token[length] = '\0';

    if (strcmp(reader->token, "#t") == 0 || strcmp(reader->token, "#f") == 0)
        return from_bool(reader->token[1] == 't');
    char *end;
    intmax_t number = strtoimax(reader->token, &end, 10);
    if (*end != '\0')
        return intern(reader->lisp, reader->token);
    if (number < MIN_INTEGER || number > MAX_INTEGER)
        fail(reader->lisp, "%.40s does not fit an integer", reader->token);
    return from_integer(number);
}

static bool is_dot(const struct lisp *lisp, value item) {
    return is_a(lisp, SYMBOL, item) && strcmp(symbol_name(item), ".") == 0;
}

static void read_dotted_tail(struct reader *reader, value *last) {
    if (*last == NIL)
        fail(reader->lisp, "a dot needs an item before it");
    value tail = read_datum(reader);
    harrow_store(reader->lisp->thread, &((struct pair *)*last)->cdr, tail);
    if (peek_past_space(reader) != ')')
        fail(reader->lisp, "only one item may follow a dot");
}

static value read_list(struct reader *reader) {
    struct lisp *lisp = reader->lisp;
    value *first = keep(lisp, NIL), *last = keep(lisp, NIL);
    take(reader);
    while (peek_past_space(reader) != ')') {
        value item = read_datum(reader);
        if (is_dot(lisp, item))
            read_dotted_tail(reader, last);
        else
            append_item(lisp, first, last, item);
    }
    take(reader);
    return release(lisp, first, *first);
}

static value read_quoted(struct reader *reader) {
    struct lisp *lisp = reader->lisp;
    take(reader);
    value *items = keep(lisp, intern(lisp, "quote"));
    keep(lisp, read_datum(reader));
    return release(lisp, items, list_of(lisp, items, 2));
}

static value read_starting_with(struct reader *reader, int first) {
    switch (first) {
    case EOF:
        fail(reader->lisp, "the input ends inside an expression");
    case ')':
        fail(reader->lisp, "unexpected )");
    case '(':
        return read_list(reader);
    case '\'':
        return read_quoted(reader);
    case '"':
        return read_string(reader);
    default:
        return read_atom(reader);
    }
}

static value read_datum(struct reader *reader) {
    descend(reader->lisp);
    value datum = read_starting_with(reader, peek_past_space(reader));
    ascend(reader->lisp);
    return datum;
}

value read_expression(struct reader *reader) {
    int first = peek_past_space(reader);
    reader->expression_line = reader->line;
    return first == EOF ? END_OF_INPUT : read_datum(reader);
}
