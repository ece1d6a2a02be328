/* The least heap in which a job finishes, and limits that are written as multiples of it. One thread may
 * enter. */
#ifndef TOOLS_RUN_MIN_HEAP_H
#define TOOLS_RUN_MIN_HEAP_H

#include "tools/run/fresh_run.h"

/* Sets job->min_heap_bytes, to within 2%. That is HEAP_MIN_BYTES if the least limit that can be set is
 * enough. */
bool min_heap_find(const struct fresh_run_setup *setup, struct job *job, harrow_error *error);

/* 1.5 for HeapHardLimit=1.5x, and likewise for the soft limit; otherwise 0. */
double heap_multiple(struct assignment assignment);
size_t heap_multiple_bytes(struct assignment assignment, const struct job *job);

/* The limit that a configuration sets, the hard one first; or 0. */
size_t configuration_limit_bytes(const struct configuration *configuration, const struct job *job);

#endif
