/* From measurements to advice. Each function appends objects to the array `findings`, and depends on its
 * arguments alone. A finding has a `subject` and a `text`. `try` holds the settings that may help, as words
 * for a command line, or "". With those, `improves` names the figure of a row that they should lower.
 * No state; any thread. */
#ifndef TOOLS_REPORT_FINDINGS_H
#define TOOLS_REPORT_FINDINGS_H

#include "tools/report/log_summary.h"

/* Always finds something, if only that all is well. */
void findings_of_log(json_object *findings, const char *name, const struct log_summary *summary);

/* For their rows: which is better for what. */
void findings_of_two_logs(json_object *findings, const json_object *first, const json_object *second);

/* For the rows of `compare` or `sweep`: each workload's failures, its knees and its winner. */
void findings_of_rows(json_object *findings, const json_object *rows, const json_object *knees);

/* For the whole result of `tune`. */
void findings_of_tuning(json_object *findings, const json_object *tuning);

#endif
