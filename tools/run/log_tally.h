/* Turns the event logs of a run's processes into its figures. One thread may enter. */
#ifndef TOOLS_RUN_LOG_TALLY_H
#define TOOLS_RUN_LOG_TALLY_H

#include "bench/measurement.h"
#include "core/observe/counters.h"

#include <glob.h>

/* Adds to the object `marks` how many lines each log has now. A log's times count from the creation of its
 * heap, which no other process can see, so this is how a moment is found in it again. */
bool logs_mark(const glob_t *logs, json_object *marks, harrow_error *error);

/* Of what happened after `marks`, or with NULL of everything. The measurement must have its time and CPU
 * time already. */
bool logs_tally(const glob_t *logs, const json_object *marks, struct measurement *measurement,
                harrow_error *error);

/* Sets the figures of collections and pauses among `metrics`. */
void metrics_from_counters(double *metrics, const struct counters *counters);

#endif
