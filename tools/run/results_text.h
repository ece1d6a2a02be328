/* Prints rows of results, as results_to_json makes them or a file holds them. No state; any thread. */
#ifndef TOOLS_RUN_RESULTS_TEXT_H
#define TOOLS_RUN_RESULTS_TEXT_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>

/* "" if it is missing. */
const char *text_of(const json_object *row, const char *key);

/* The greatest of each figure in any run of a row, whose own are medians. */
const json_object *worst_of(const json_object *row);

/* Whether they have the same workload, threads and scale. */
bool is_same_job(const json_object *row, const json_object *other);

/* Control characters become spaces, so that a name cannot steer the terminal. */
void print_padded(FILE *out, const char *text, size_t width);

/* After a space. A figure that was not measured, such as a peer's pauses, is a dash, so that it cannot pass
 * for 0. */
void print_figure(FILE *out, const json_object *row, const char *key, int width, int decimals);

/* Of the column that holds the names of their configurations. */
size_t configuration_width(const json_object *rows);

/* A line for each row, with its confidence interval and verdict. */
void results_print_verdicts(FILE *out, const json_object *rows);

/* A column for each setting and figure. Text that a spreadsheet would take for a formula gets a leading '. */
void results_print_csv(FILE *out, const json_object *rows);

#endif
