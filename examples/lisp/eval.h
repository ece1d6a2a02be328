/* Evaluation, and what the special forms need of it. */
#ifndef EXAMPLES_LISP_EVAL_H
#define EXAMPLES_LISP_EVAL_H

#include "values.h"

/* An evaluation under way: two slots of the stack. A step either returns the result, or puts the
 * expression that will give the result in `code` and returns TAIL_CALL. Slots that it takes are released
 * for it. */
struct task {
    value *code;
    value *scope;
};

/* `run` is a step that finds the operands in `code`, their number already checked. */
struct special_form {
    const char *name;
    value (*run)(struct lisp *lisp, struct task task);
    long min_operands;
    long max_operands;
};

value eval(struct lisp *lisp, value expression, struct scope *scope);

/* Evaluates the first of the list in `code`, and leaves the rest there. */
value eval_next(struct lisp *lisp, struct task task);
/* A step that runs the list of expressions in `code`. */
value run_body(struct lisp *lisp, struct task task);
/* A step that calls the procedure in a slot. Its arguments are all the slots above. */
value apply(struct lisp *lisp, struct task task, value *procedure);

#endif
