/* An experiment's results as JSON. No state; any thread. */
#ifndef TOOLS_RUN_RESULTS_JSON_H
#define TOOLS_RUN_RESULTS_JSON_H

#include "tools/run/experiment.h"

/* A new array with one row of medians for each series. */
json_object *results_to_json(const struct experiment *experiment);

json_object *series_to_json(const struct series *series);

/* Adds members to `object`. */
void job_write_json(const struct job *job, json_object *object);

#endif
