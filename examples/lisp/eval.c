/* The evaluator. A call in tail position replaces its caller's task, so a loop takes no stack. */
#include "eval.h"

#include "scope.h"

value eval_next(struct lisp *lisp, struct task task) {
    value expression = car(*task.code);
    *task.code = cdr(*task.code);
    return eval(lisp, expression, *task.scope);
}

value run_body(struct lisp *lisp, struct task task) {
    if (*task.code == NIL)
        return NOTHING;
    while (cdr(*task.code) != NIL)
        eval_next(lisp, task);
    *task.code = car(*task.code);
    return TAIL_CALL;
}

static void check_count(struct lisp *lisp, const char *name, long count, long min, long max) {
    if (count < min || count > max)
        fail(lisp, "too %s arguments for %s", count < min ? "few" : "many", name);
}

/* A symbol in place of the list of parameters, or after a dot, takes the remaining arguments. */
static void bind_parameters(struct lisp *lisp, value *scope, value parameters, value *arguments, long count) {
    value *unbound = keep(lisp, parameters);
    for (; count > 0 && is_a(lisp, PAIR, *unbound); count--) {
        define_variable(lisp, *scope, car(*unbound), *arguments++);
        *unbound = cdr(*unbound);
    }
    if (*unbound == NIL || is_a(lisp, PAIR, *unbound)) {
        long missing = *unbound != NIL;
        check_count(lisp, "a closure", count, missing, missing);
        return;
    }
    value rest = list_of(lisp, arguments, count);
    define_variable(lisp, *scope, *unbound, rest);
}

value apply(struct lisp *lisp, struct task task, value *procedure) {
    value *arguments = procedure + 1;
    long count = lisp->top - arguments;
    if (is_a(lisp, BUILTIN, *procedure)) {
        const struct primitive *primitive = ((struct builtin *)*procedure)->primitive;
        check_count(lisp, primitive->name, count, primitive->min_arguments, primitive->max_arguments);
        return primitive->run(lisp, arguments, count);
    }
    if (!is_a(lisp, CLOSURE, *procedure))
        fail_expecting(lisp, "procedure", *procedure);

    *task.scope = new_scope(lisp, ((struct closure *)*procedure)->scope);
    const struct closure *closure = *procedure;
    *task.code = closure->body;
    bind_parameters(lisp, task.scope, closure->parameters, arguments, count);
    release(lisp, procedure, NOTHING);
    return run_body(lisp, task);
}

static value step(struct lisp *lisp, struct task task) {
    if (is_a(lisp, SYMBOL, *task.code))
        return *find_variable(lisp, *task.scope, *task.code);
    if (!is_a(lisp, PAIR, *task.code))
        return *task.code;

    long operands = list_length(lisp, cdr(*task.code));
    if (operands < 0)
        fail(lisp, "a dotted list is not an expression");
    value head = car(*task.code);
    const struct special_form *form = is_a(lisp, SYMBOL, head) ? ((struct symbol *)head)->form : NULL;
    if (form) {
        check_count(lisp, form->name, operands, form->min_operands, form->max_operands);
        *task.code = cdr(*task.code);
        return form->run(lisp, task);
    }

    value *procedure = lisp->top;
    while (*task.code != NIL)
        keep(lisp, eval_next(lisp, task));
    return apply(lisp, task, procedure);
}

value eval(struct lisp *lisp, value expression, struct scope *scope) {
    value *code = keep(lisp, expression);
    struct task task = {code, keep(lisp, scope)};
    value *scratch = lisp->top, result;
    descend(lisp);
    do
        result = release(lisp, scratch, step(lisp, task));
    while (result == TAIL_CALL);
    ascend(lisp);
    return release(lisp, code, result);
}
