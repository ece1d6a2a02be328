/* The words that the language starts with. */
#ifndef EXAMPLES_LISP_LANGUAGE_H
#define EXAMPLES_LISP_LANGUAGE_H

#include "lisp.h"

void define_special_forms(struct lisp *lisp);
void define_builtins(struct lisp *lisp);

#endif
