/* A report: what some event logs and results come to, ready to be printed or drawn. Every member is a JSON
 * array that the report owns. One thread at a time. */
#ifndef TOOLS_REPORT_REPORT_H
#define TOOLS_REPORT_REPORT_H

#include <harrow/base.h>
#include <json-c/json.h>
#include <stdio.h>

enum { MAX_REPORT_LOGS = 64 };

struct report {
    json_object *logs; /* objects with `row` and `charts`; see log_summary.h */
    json_object
        *experiments; /* objects with `kind`, `name`, `simulated`, `knees` and `results`; shards are merged */
    json_object *findings; /* see findings.h */
    json_object *notes;    /* strings, about input that is incomplete or simulated */
};

/* Release the report after a failure too. */
bool report_read_log(struct report *report, FILE *log, const char *name, harrow_error *error);
bool report_read(struct report *report, char *const *paths, size_t count, harrow_error *error);
void report_release(struct report *report);

/* A new array with the rows of all logs and experiments. */
json_object *report_rows(const struct report *report);

/* A new array with the knees of all experiments. Each one's `row` is an index into report_rows. */
json_object *report_knees(const struct report *report);

#endif
