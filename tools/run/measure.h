/* Runs a workload in this process and measures it. Any thread that is not attached to the heap may call it.
 */
#ifndef TOOLS_RUN_MEASURE_H
#define TOOLS_RUN_MEASURE_H

#include "bench/measurement.h"
#include "bench/workload.h"

/* Returns false if the run ran out of memory or its checksum is not the known one. Counts and totals cover
 * the run; peaks and pause percentiles, the heap's whole life. */
bool measure_job(harrow_heap *heap, const struct job *job, struct measurement *measurement,
                 harrow_error *error);

#endif
