/* The special forms. Each is a step, as eval.h describes. */
#include "eval.h"
#include "language.h"
#include "scope.h"

static value make_closure(struct lisp *lisp, value parameters, value body, struct scope *scope) {
    value *kept_parameters = keep(lisp, parameters), *kept_body = keep(lisp, body);
    value *kept_scope = keep(lisp, scope);
    struct closure *closure = new_object(lisp, CLOSURE);
    closure->parameters = *kept_parameters;
    closure->body = *kept_body;
    closure->scope = *kept_scope;
    return release(lisp, kept_parameters, closure);
}

static value take_operand(struct task task) {
    value operand = car(*task.code);
    *task.code = cdr(*task.code);
    return operand;
}

/* (quote DATUM) */
static value run_quote(struct lisp *lisp, struct task task) {
    (void)lisp;
    return take_operand(task);
}

/* (if TEST THEN [ELSE]) */
static value run_if(struct lisp *lisp, struct task task) {
    if (eval_next(lisp, task) == FALSE)
        take_operand(task);
    if (*task.code == NIL)
        return NOTHING;
    *task.code = car(*task.code);
    return TAIL_CALL;
}

/* (cond (TEST BODY...)...) */
static value run_cond(struct lisp *lisp, struct task task) {
    for (; *task.code != NIL; take_operand(task)) {
        if (list_length(lisp, car(*task.code)) < 2)
            fail(lisp, "a clause of cond must be (TEST BODY...)");
        if (eval(lisp, car(car(*task.code)), *task.scope) != FALSE) {
            *task.code = cdr(car(*task.code));
            return run_body(lisp, task);
        }
    }
    return NOTHING;
}

static value run_until(struct lisp *lisp, struct task task, bool decisive) {
    if (*task.code == NIL)
        return from_bool(!decisive);
    while (cdr(*task.code) != NIL) {
        value result = eval_next(lisp, task);
        if ((result != FALSE) == decisive)
            return result;
    }
    return run_body(lisp, task);
}

/* (and TEST...) */
static value run_and(struct lisp *lisp, struct task task) {
    return run_until(lisp, task, false);
}

/* (or TEST...) */
static value run_or(struct lisp *lisp, struct task task) {
    return run_until(lisp, task, true);
}

/* (lambda PARAMETERS BODY...) */
static value run_lambda(struct lisp *lisp, struct task task) {
    return make_closure(lisp, car(*task.code), cdr(*task.code), *task.scope);
}

/* (define NAME EXPRESSION) or (define (NAME PARAMETER...) BODY...) */
static value run_define(struct lisp *lisp, struct task task) {
    value *target = keep(lisp, take_operand(task)), contents;
    if (is_a(lisp, PAIR, *target)) {
        contents = make_closure(lisp, cdr(*target), *task.code, *task.scope);
        *target = car(*target);
    } else if (cdr(*task.code) == NIL) {
        contents = eval_next(lisp, task);
    } else {
        fail(lisp, "too many arguments for define");
    }
    define_variable(lisp, *task.scope, *target, contents);
    return NOTHING;
}

/* (set! NAME EXPRESSION) */
static value run_set(struct lisp *lisp, struct task task) {
    value *name = keep(lisp, expect(lisp, SYMBOL, take_operand(task)));
    value contents = eval_next(lisp, task);
    harrow_store(lisp->thread, find_variable(lisp, *task.scope, *name), contents);
    return NOTHING;
}

/* (let ((NAME EXPRESSION)...) BODY...) */
static value run_let(struct lisp *lisp, struct task task) {
    value *pending = keep(lisp, take_operand(task));
    value *inner = keep(lisp, new_scope(lisp, *task.scope));
    for (; *pending != NIL; *pending = cdr(*pending)) {
        if (!is_a(lisp, PAIR, *pending) || list_length(lisp, car(*pending)) != 2)
            fail(lisp, "the variables of let must be ((NAME EXPRESSION)...)");
        value contents = eval(lisp, car(cdr(car(*pending))), *task.scope);
        define_variable(lisp, *inner, car(car(*pending)), contents);
    }
    *task.scope = *inner;
    return run_body(lisp, task);
}

struct trial {
    struct task task;
    value result;
};

static void eval_on_trial(struct lisp *lisp, void *data) {
    struct trial *trial = data;
    trial->result = eval_next(lisp, trial->task);
}

/* (try EXPRESSION HANDLER): if the expression fails, the handler is called with the message. */
static value run_try(struct lisp *lisp, struct task task) {
    struct trial trial = {.task = task};
    if (attempt(lisp, eval_on_trial, &trial))
        return trial.result;
    value *message = keep(lisp, make_string(lisp, lisp->error));
    value *handler = keep(lisp, eval_next(lisp, task));
    keep(lisp, *message);
    return apply(lisp, task, handler);
}

static const struct special_form forms[] = {
    {"quote", run_quote, 1, 1},
    {"if", run_if, 2, 3},
    {"cond", run_cond, 0, UNLIMITED},
    {"and", run_and, 0, UNLIMITED},
    {"or", run_or, 0, UNLIMITED},
    {"begin", run_body, 0, UNLIMITED},
    {"lambda", run_lambda, 2, UNLIMITED},
    {"define", run_define, 2, UNLIMITED},
    {"set!", run_set, 2, 2},
    {"let", run_let, 2, UNLIMITED},
    {"try", run_try, 2, 2},
};

void define_special_forms(struct lisp *lisp) {
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++)
        intern(lisp, forms[i].name)->form = &forms[i];
}
