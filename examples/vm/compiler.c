/* Compiles source text to bytecode in one pass. README.md has the language. */
#include "machine.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 200, NOT_FOUND = -1 };

struct word {
    const char *text;
    int length;
    bool is_ever_set, has_upvalue; /* for the name of a variable */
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
};

static const struct primitive {
    const char *name;
    enum opcode opcode;
    unsigned operand_count;
} primitives[] = {{"+", OP_ADD, 2},
                  {"-", OP_SUBTRACT, 2},
                  {"*", OP_MULTIPLY, 2},
                  {"%", OP_REMAINDER, 2},
                  {"<", OP_LESS, 2},
                  {"=", OP_SAME, 2},
                  {"at", OP_AT, 2},
                  {"set-at", OP_SET_AT, 3},
                  {"join", OP_JOIN, 2},
                  {"table", OP_TABLE, 0},
                  {"weak-values", OP_WEAK_VALUES, 0},
                  {"weak-keys", OP_WEAK_KEYS, 0},
                  {"get", OP_GET, 2},
                  {"put", OP_PUT, 3},
                  {"print", OP_PRINT, 1},
                  {"interned", OP_INTERNED, 0},
                  {"coroutine", OP_COROUTINE, 1},
                  {"resume", OP_RESUME, 2},
                  {"yield", OP_YIELD, 1},
                  {"finalize", OP_FINALIZE, 2},
                  {"collect", OP_COLLECT, 0},
                  {"host", OP_HOST, 1}};

/* ---- Words ---- */

static struct word peek(struct compiler *compiler) {
    while (*(compiler->at += strspn(compiler->at, " \t\r\n")) == ';')
        compiler->at += strcspn(compiler->at, "\n");
    const char *at = compiler->at;
    if (*at == '"' && !strchr(at + 1, '"'))
        fail("a string is not closed");
    return (struct word){
        at, .length = (int)(*at == '"' ? strcspn(at + 1, "\"") + 2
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

/* Whether the rest of the form has a (set NAME ...). It reads ahead with a copy of the compiler. */
static bool is_set_ahead(struct compiler ahead, struct word name) {
    for (int depth = 1; depth > 0;) {
        char first = *take(&ahead).text;
        depth += (first == '(') - (first == ')');
        if (first == '(' && take_if(&ahead, "set") && find(&name, 1, peek(&ahead)) != NOT_FOUND)
            return true;
    }
    return false;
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

static size_t new_slot(struct vm *vm, value contents) {
    if (vm->slot_count == MAX_SLOTS)
        fail("more than %d globals and constants", MAX_SLOTS);
    vm->slots[vm->slot_count] = contents;
    return vm->slot_count++;
}

static void emit_constant(struct compiler *compiler, value constant) {
    emit(compiler->scope, OP_SLOT, new_slot(compiler->vm, constant), 0, true);
}

/* ---- Variables ---- */

static int find_global(const struct vm *vm, const char *text, size_t length) {
    for (size_t slot = 0; slot < vm->slot_count; slot++)
        if (vm->names[slot] && strncmp(vm->names[slot], text, length) == 0 && !vm->names[slot][length])
            return (int)slot;
    return NOT_FOUND;
}

value global_value(const struct vm *vm, const char *name) {
    int slot = find_global(vm, name, strlen(name));
    return slot == NOT_FOUND ? NIL : vm->slots[slot];
}

static size_t global_slot(struct vm *vm, struct word name) {
    int known = find_global(vm, name.text, (size_t)name.length);
    size_t slot = known == NOT_FOUND ? new_slot(vm, NIL) : (size_t)known;
    if (known == NOT_FOUND && !(vm->names[slot] = strndup(name.text, (size_t)name.length)))
        fail("out of memory");
    return slot;
}

/* Pushes what the closure holds for a variable of an outer function. Returns NULL if there is none such. */
static const struct word *emit_captured(struct scope *scope, struct word name) {
    const struct scope *outer = scope->outer;
    int local = NOT_FOUND;
    while (outer && (local = find(outer->locals, outer->height, name)) == NOT_FOUND)
        outer = outer->outer;
    if (!outer)
        return NULL;
    unsigned *count = &scope->function->captured_count;
    if (find(scope->captured, *count, name) == NOT_FOUND) {
        if (*count == MAX_LOCALS)
            fail("a function captures more than %d values", MAX_LOCALS);
        scope->captured[(*count)++] = name;
    }
    emit(scope, OP_CAPTURED, (size_t)find(scope->captured, *count, name), 0, true);
    return &outer->locals[local];
}

/* Pushes what a new closure is to hold. Most variables are never set, and a copy will do for those. */
static void emit_capture(struct scope *scope, struct word name) {
    int local = find(scope->locals, scope->height, name);
    if (local == NOT_FOUND) {
        emit_captured(scope, name);
        return;
    }
    struct word *variable = &scope->locals[local];
    variable->has_upvalue = variable->is_ever_set;
    emit(scope, variable->has_upvalue ? OP_UPVALUE : OP_LOCAL, (size_t)local, 0, true);
}

/* For the variables from that one up, which go out of scope. */
static void emit_close(struct scope *scope, unsigned from) {
    while (from < scope->height && !scope->locals[from].has_upvalue)
        from++;
    if (from < scope->height)
        emit(scope, OP_CLOSE, from, 0, false);
}

static void emit_variable(struct compiler *compiler, struct word name) {
    struct scope *scope = compiler->scope;
    int local = find(scope->locals, scope->height, name);
    const struct word *captured = local == NOT_FOUND ? emit_captured(scope, name) : NULL;
    if (local != NOT_FOUND)
        emit(scope, OP_LOCAL, (size_t)local, 0, true);
    else if (!captured)
        emit(scope, OP_SLOT, global_slot(compiler->vm, name), 0, true);
    else if (captured->is_ever_set)
        emit(scope, OP_GET_UPVALUE, 0, 1, true);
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

/* Returns its index. */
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
    size_t index = enter_function(compiler, &scope);
    for (require(compiler, "("); !take_if(compiler, ")"); scope.function->parameter_count++)
        push_local(&scope, take(compiler));
    for (unsigned i = 0; i < scope.height; i++)
        scope.locals[i].is_ever_set = is_set_ahead(*compiler, scope.locals[i]);
    sequence(compiler);
    emit_close(&scope, 0);
    emit(&scope, OP_RETURN, 0, 1, false);
    compiler->scope = scope.outer;
    for (unsigned i = 0; i < scope.function->captured_count; i++)
        emit_capture(compiler->scope, scope.captured[i]);
    emit(compiler->scope, OP_CLOSURE, index, scope.function->captured_count, true);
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
    emit(scope, OP_JUMP_BACK, start, 0, false);
    to_end->operand = (uint16_t)scope->code_length;
    emit_constant(compiler, NIL);
}

static void let_form(struct compiler *compiler) {
    struct word name = take(compiler);
    expression(compiler);
    unsigned local = compiler->scope->height - 1;
    name.is_ever_set = is_set_ahead(*compiler, name);
    compiler->scope->locals[local] = name;
    sequence(compiler);
    emit_close(compiler->scope, local);
    emit(compiler->scope, OP_DROP_UNDER, 0, 2, true);
}

static void set_form(struct compiler *compiler) {
    struct scope *scope = compiler->scope;
    struct word name = take(compiler);
    int local = find(scope->locals, scope->height, name);
    sequence(compiler);
    if (local != NOT_FOUND)
        emit(scope, OP_SET_LOCAL, (size_t)local, 1, true);
    else if (emit_captured(scope, name))
        emit(scope, OP_SET_UPVALUE, 0, 2, true);
    else
        emit(scope, OP_SET_SLOT, global_slot(compiler->vm, name), 1, true);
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
    double literal = strtod(word.text, &end);
    if (++compiler->nesting > MAX_NESTING || *word.text == ')')
        fail("a bracket too many, or more than %d open, before \"%.20s\"", MAX_NESTING, compiler->at);
    if (*word.text == '(')
        form(compiler);
    else if (*word.text == '"')
        emit_constant(compiler, intern(compiler->vm, word.text + 1, (size_t)word.length - 2));
    else if (end == word.text + word.length)
        emit_constant(compiler, from_foreign_number(literal));
    else
        emit_variable(compiler, word);
    compiler->nesting--;
}
/* NOLINTEND(misc-no-recursion) */

value compile(struct vm *vm, const char *source) {
    struct compiler compiler = {.vm = vm, .at = source};
    struct scope scope;
    enter_function(&compiler, &scope);
    scope.function->parameter_count = 1;
    push_local(&scope, (struct word){0});
    while (peek(&compiler).length) {
        expression(&compiler);
        emit(&scope, OP_DROP, 0, 1, false);
    }
    emit_constant(&compiler, NIL);
    emit(&scope, OP_RETURN, 0, 1, false);
    struct closure *closure = memory_new(vm, CLOSURE, 0);
    closure->function = scope.function;
    return from_object(closure, CLOSURE);
}
