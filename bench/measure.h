/* Runs a workload in this process and measures it. Any thread that is not attached to the heap may call it.
 */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "bench/measurement.h"
#include "bench/workload.h"

/* Returns false if the run ran out of memory or its checksum is not the known one. `threads` is from 1 to
 * MAX_WORKLOAD_THREADS. Counts and totals cover the run; peaks and pause percentiles, the heap's whole life.
 */
bool measure_workload(harrow_heap *heap, const struct workload *workload, enum workload_size size,
                      unsigned threads, struct measurement *measurement, harrow_error *error);

#endif
