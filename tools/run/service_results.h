/* What rows of results say of a service. It is loaded for a fixed time, so in place of a time ratio a row has
 * a verdict on each of four figures. No state; any thread. */
#ifndef TOOLS_RUN_SERVICE_RESULTS_H
#define TOOLS_RUN_SERVICE_RESULTS_H

#include "tools/run/experiment.h"

#include <stdio.h>

/* Adds "against" and "comparisons", unless it is its own baseline or one of the two has no run. */
void service_add_comparisons(json_object *row, const struct series *series);

/* The rest take rows as results_to_json makes them or a file holds them. */
bool is_service_row(const json_object *row);

/* Such as "throughput better, p99 latency no clear difference, ...". Empty if it has no comparisons. */
void service_describe_verdicts(char *text, size_t capacity, const json_object *row);

/* A line for each row, and then their verdicts. */
void service_print_results(FILE *out, const json_object *rows);

#endif
