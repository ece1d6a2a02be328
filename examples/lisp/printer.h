/* Turns values into text on standard output. */
#ifndef EXAMPLES_LISP_PRINTER_H
#define EXAMPLES_LISP_PRINTER_H

#include "lisp.h"

enum print_style { FOR_PEOPLE, FOR_THE_READER }; /* the second puts strings in quotes */

/* Fails for a structure that is circular or too deep. */
void print(struct lisp *lisp, value any, enum print_style style);

#endif
