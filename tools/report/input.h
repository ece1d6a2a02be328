/* Reads one file for a report, and tells by its content what it is: an event log, or one or more results in
 * a row. It reads once from start to end, so a pipe will do. No state; any thread. */
#ifndef TOOLS_REPORT_INPUT_H
#define TOOLS_REPORT_INPUT_H

#include "tools/report/log_summary.h"

#include <harrow/base.h>
#include <stdio.h>

enum { MAX_RESULTS_MIB = 64 };

struct input {
    struct log_summary *log; /* NULL if there is none */
    bool was_cut;
    json_object
        *results; /* an array of objects, each with a known `kind` and an array of rows in `results` */
};

/* Release the input after a failure too. */
bool input_read(struct input *input, const char *path, harrow_error *error);
bool input_read_stream(struct input *input, FILE *file, const char *name, harrow_error *error);
void input_release(struct input *input);

#endif
