/* Variables. A NULL scope is the global one. */
#ifndef EXAMPLES_LISP_SCOPE_H
#define EXAMPLES_LISP_SCOPE_H

#include "values.h"

/* These two allocate. */
struct scope *new_scope(struct lisp *lisp, struct scope *outer);
void define_variable(struct lisp *lisp, struct scope *scope, value name, value contents);

/* Where the variable is stored, until the next allocation. Fails if there is no such variable. */
value *find_variable(struct lisp *lisp, struct scope *scope, struct symbol *name);

#endif
