/* The rows that bench/scaling writes: one for each workload, kind of work and number of processors. Only
 * those three members are checked; a figure that is missing, or is no number, is shown as a dash. No state;
 * any thread. */
#ifndef TOOLS_REPORT_SCALING_H
#define TOOLS_REPORT_SCALING_H

#include <json-c/json.h>
#include <stdbool.h>
#include <stdio.h>

/* Of a row, a result or an experiment, of any kind. */
bool is_simulated(const json_object *object);

/* Whether it has a kind of work and a number of processors. */
bool scaling_row_has_place(const json_object *row);

/* Adds a note if runs failed, and one if runs were skipped. */
void scaling_note_gaps(json_object *notes, const char *name, const json_object *rows);

void scaling_print_text(FILE *out, const json_object *rows);

/* Prints rows of any kind as results_print_csv does, with more columns if some are simulated or of scaling.
 */
void scaling_print_csv(FILE *out, const json_object *rows);

#endif
