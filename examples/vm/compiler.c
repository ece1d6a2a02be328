/* Compiles source text to bytecode in one pass. README.md has the language. */
#include "vm.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 200, NOT_FOUND = -1 };

struct word {
    const char *text;
    int length;
};

/* A function that is being compiled. */
struct scope {
    struct scope *outer;
    struct function *function;
    unsigned code_length;
    unsigned height;                /* of its stack, from the first parameter */
    struct word locals[MAX_LOCALS]; /* by their places on that stack; temporaries have no name */
    struct word captured[MAX_LOCALS];
};

struct compiler {
    struct vm *vm;
    const char *at;
    unsigned nesting;
    struct scope *scope;
    struct word globals[MAX_SLOTS]; /* by slot; constants have no name */
};

static const struct primitive {
    const char *name;
    enum opcode opcode;
    unsigned operand_count;
} primitives[] = {{"+", OP_ADD, 2},       {"-", OP_SUBTRACT, 2},       {"*", OP_MULTIPLY, 2},
                  {"%", OP_REMAINDER, 2}, {"<", OP_LESS, 2},           {"=", OP_SAME, 2},
                  {"at", OP_AT, 2},       {"set-at", OP_SET_AT, 3},    {"join", OP_JOIN, 2},
                  {"table", OP_TABLE, 0}, {"get", OP_GET, 2},          {"put", OP_PUT, 3},
                  {"print", OP_PRINT, 1}, {"interned", OP_INTERNED, 0}};

/* ---- Words ---- */

static struct word peek(struct compiler *compiler) {
    while (*(compiler->at += strspn(compiler->at, " \t\r\n")) == ';')
        compiler->at += strcspn(compiler->at, "\n");
    const char *at = compiler->at;
    if (*at == '"' && !strchr(at + 1, '"'))
        fail("a string is not closed");
    return (struct word){at, (int)(*at == '"' ? strcspn(at + 1, "\"") + 2
                                              : (*at == '(' || *at == ')' ? 1 : strcspn(at, " \t\r\n();")))};
}

static struct word take(struct compiler *compiler) {
    struct word word = peek(compiler);
    if (!word.length)
        fail("the text ends inside a form");
    compiler->at += word.length;
    return word;
}

static bool take_if(struct compiler *compiler, const char *text) {
    struct word word = peek(compiler);
    return word.length == (int)strlen(text) && memcmp(word.text, text, strlen(text)) == 0 &&
           take(compiler).length;
}

static void require(struct compiler *compiler, const char *text) {
    if (!take_if(compiler, text))
        fail("expected %s before \"%.20s\"", text, compiler->at);
}

static int find(const struct word *words, size_t count, struct word word) {
    while (count-- > 0)
        if (words[count].length == word.length && words[count].text &&
            memcmp(words[count].text, word.text, (size_t)word.length) == 0)
            return (int)count;
    return NOT_FOUND;
}

/* ---- Code ---- */

static void push_local(struct scope *scope, struct word name) {
    if (scope->height == MAX_LOCALS)
        fail("a function needs more than %d values at once", MAX_LOCALS);
    scope->locals[scope->height++] = name;
}

/* For an instruction that takes so many values, and perhaps leaves one. */
static struct instruction *emit(struct scope *scope, enum opcode opcode, size_t operand, unsigned taken_count,
                                bool has_result) {
    if (scope->code_length == MAX_CODE)
        fail("a function has more than %d instructions", MAX_CODE);
    scope->height -= taken_count;
    if (has_result)
        push_local(scope, (struct word){0});
    scope->function->code[scope->code_length] = (struct instruction){(uint16_t)opcode, (uint16_t)operand};
    return &scope->function->code[scope->code_length++];
}

static size_t new_slot(struct compiler *compiler, struct word name, value contents) {
    struct vm *vm = compiler->vm;
    if (vm->slot_count == MAX_SLOTS)
        fail("more than %d globals and constants", MAX_SLOTS);
    compiler->globals[vm->slot_count] = name;
    vm->slots[vm->slot_count] = contents;
    return vm->slot_count++;
}

static void emit_constant(struct compiler *compiler, value constant) {
    emit(compiler->scope, OP_SLOT, new_slot(compiler, (struct word){0}, constant), 0, true);
}

static size_t global_slot(struct compiler *compiler, struct word name) {
    int slot = find(compiler->globals, compiler->vm->slot_count, name);
    return slot == NOT_FOUND ? new_slot(compiler, name, NIL) : (size_t)slot;
}

static bool is_in_outer_function(const struct scope *scope, struct word name) {
    while ((scope = scope->outer))
        if (find(scope->locals, scope->height, name) != NOT_FOUND)
            return true;
    return false;
}

static void emit_variable(struct compiler *compiler, struct word name) {
    struct scope *scope = compiler->scope;
    unsigned *captured_count = &scope->function->captured_count;
    int local = find(scope->locals, scope->height, name),
        captured = find(scope->captured, *captured_count, name);
    if (local != NOT_FOUND) {
        emit(scope, OP_LOCAL, (size_t)local, 0, true);
    } else if (!is_in_outer_function(scope, name)) {
        emit(scope, OP_SLOT, global_slot(compiler, name), 0, true);
    } else if (captured != NOT_FOUND) {
        emit(scope, OP_CAPTURED, (size_t)captured, 0, true);
    } else if (*captured_count < MAX_LOCALS) {
        scope->captured[*captured_count] = name;
        emit(scope, OP_CAPTURED, (*captured_count)++, 0, true);
    } else {
        fail("a function captures more than %d values", MAX_LOCALS);
    }
}

/* ---- Forms. Each leaves one value, and takes its closing bracket. ---- */

/* NOLINTBEGIN(misc-no-recursion): MAX_NESTING bounds it. */
static void expression(struct compiler *compiler);

static void sequence(struct compiler *compiler) {
    for (expression(compiler); !take_if(compiler, ")"); expression(compiler))
        emit(compiler->scope, OP_DROP, 0, 1, false);
}

static unsigned operands(struct compiler *compiler) {
    unsigned count = 0;
    for (; !take_if(compiler, ")"); count++)
        expression(compiler);
    return count;
}

/* Returns its number. */
static size_t enter_function(struct compiler *compiler, struct scope *scope) {
    struct vm *vm = compiler->vm;
    *scope = (struct scope){.outer = compiler->scope};
    if (vm->function_count == MAX_SLOTS ||
        !(scope->function = vm->functions[vm->function_count] = calloc(1, sizeof(struct function))))
        fail("too many functions");
    compiler->scope = scope;
    return vm->function_count++;
}

static void function_form(struct compiler *compiler) {
    struct scope scope;
    size_t number = enter_function(compiler, &scope);
    for (require(compiler, "("); !take_if(compiler, ")"); scope.function->parameter_count++)
        push_local(&scope, take(compiler));
    sequence(compiler);
    emit(&scope, OP_RETURN, 0, 1, false);
    compiler->scope = scope.outer;
    for (unsigned i = 0; i < scope.function->captured_count; i++)
        emit_variable(compiler, scope.captured[i]);
    emit(compiler->scope, OP_CLOSURE, number, scope.function->captured_count, true);
}

static void if_form(struct compiler *compiler) {
    struct scope *scope = compiler->scope;
    expression(compiler);
    struct instruction *to_otherwise = emit(scope, OP_JUMP_UNLESS, 0, 1, false);
    expression(compiler);
    struct instruction *to_end = emit(scope, OP_JUMP, 0, 1, false);
    to_otherwise->operand = (uint16_t)scope->code_length;
    sequence(compiler);
    to_end->operand = (uint16_t)scope->code_length;
}

static void while_form(struct compiler *compiler) {
    struct scope *scope = compiler->scope;
    size_t start = scope->code_length;
    expression(compiler);
    struct instruction *to_end = emit(scope, OP_JUMP_UNLESS, 0, 1, false);
    sequence(compiler);
    emit(scope, OP_DROP, 0, 1, false);
    emit(scope, OP_JUMP, start, 0, false);
    to_end->operand = (uint16_t)scope->code_length;
    emit_constant(compiler, NIL);
}

static void let_form(struct compiler *compiler) {
    struct word name = take(compiler);
    expression(compiler);
    compiler->scope->locals[compiler->scope->height - 1] = name;
    sequence(compiler);
    emit(compiler->scope, OP_DROP_UNDER, 0, 2, true);
}

static void set_form(struct compiler *compiler) {
    struct scope *scope = compiler->scope;
    struct word name = take(compiler);
    int local = find(scope->locals, scope->height, name);
    if (local == NOT_FOUND && is_in_outer_function(scope, name))
        fail("%.*s is captured, and cannot be set", name.length, name.text);
    sequence(compiler);
    emit(scope, local == NOT_FOUND ? OP_SET_SLOT : OP_SET_LOCAL,
         local == NOT_FOUND ? global_slot(compiler, name) : (size_t)local, 1, true);
}

static void tuple_form(struct compiler *compiler) {
    unsigned count = operands(compiler);
    emit(compiler->scope, OP_TUPLE, count, count, true);
}

static void form(struct compiler *compiler) {
    static const struct {
        const char *name;
        void (*compile)(struct compiler *);
    } forms[] = {{"fn", function_form}, {"if", if_form},  {"while", while_form}, {"let", let_form},
                 {"set", set_form},     {"do", sequence}, {"tuple", tuple_form}};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        if (take_if(compiler, forms[i].name)) {
            forms[i].compile(compiler);
            return;
        }
    }
    for (size_t i = 0; i < sizeof primitives / sizeof *primitives; i++) {
        if (take_if(compiler, primitives[i].name)) {
            if (operands(compiler) != primitives[i].operand_count)
                fail("%s takes %u operands", primitives[i].name, primitives[i].operand_count);
            emit(compiler->scope, primitives[i].opcode, 0, primitives[i].operand_count, true);
            return;
        }
    }
    expression(compiler);
    unsigned count = operands(compiler);
    emit(compiler->scope, OP_CALL, count, count + 1, true);
}

static void expression(struct compiler *compiler) {
    struct word word = take(compiler);
    char *end;
    double number = strtod(word.text, &end);
    if (++compiler->nesting > MAX_NESTING || *word.text == ')')
        fail("a bracket too many, or more than %d open, before \"%.20s\"", MAX_NESTING, compiler->at);
    if (*word.text == '(')
        form(compiler);
    else if (*word.text == '"')
        emit_constant(compiler, intern(compiler->vm, word.text + 1, (size_t)word.length - 2));
    else if (end == word.text + word.length)
        emit_constant(compiler, from_number(number));
    else
        emit_variable(compiler, word);
    compiler->nesting--;
}
/* NOLINTEND(misc-no-recursion) */

const struct function *compile(struct vm *vm, const char *source) {
    struct compiler compiler = {.vm = vm, .at = source};
    struct scope scope;
    enter_function(&compiler, &scope);
    while (peek(&compiler).length) {
        expression(&compiler);
        emit(&scope, OP_DROP, 0, 1, false);
    }
    emit_constant(&compiler, NIL);
    emit(&scope, OP_RETURN, 0, 1, false);
    return scope.function;
}
