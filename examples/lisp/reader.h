/* Turns text into values. */
#ifndef EXAMPLES_LISP_READER_H
#define EXAMPLES_LISP_READER_H

#include "lisp.h"

#include <stdio.h>

enum { MAX_TOKEN_BYTES = 4096 }; /* of a symbol, a number or a string literal */

struct reader {
    struct lisp *lisp;
    FILE *input;
    long line;
    long expression_line; /* where the latest expression began */
    char token[MAX_TOKEN_BYTES + 1];
};

/* Returns END_OF_INPUT after the last. */
value read_expression(struct reader *reader);
void skip_rest_of_line(struct reader *reader);

#endif
