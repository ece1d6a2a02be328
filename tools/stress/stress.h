/* The stress test: threads use every feature of a heap at random, and compare what they find with a model
 * kept outside it. No state between runs; any thread that is not attached may start one. */
#ifndef TOOLS_STRESS_STRESS_H
#define TOOLS_STRESS_STRESS_H

#include <harrow/heap.h>

struct stress_plan {
    uint64_t seed;
    unsigned seconds;    /* for which it goes on, unless the next says */
    uint64_t operations; /* of all threads together; then nothing in the test depends on the time */
    unsigned threads;
};

struct stress_result {
    uint64_t operations;
    uint64_t refusals; /* allocations that returned NULL, which is no failure */
    uint64_t finalizations;
    uint64_t failures;
    harrow_error first_failure;
    harrow_stats stats;
};

/* Gives small budgets, a short pause goal and injected memory failures, as defaults that the user may
 * override. */
bool stress_set_defaults(harrow_config *config, harrow_error *error);

/* Runs until its time or its operations are used up, or a check fails. Destroys the heap, whose finalizers
 * refer to the run. */
void stress_run(harrow_heap *heap, const struct stress_plan *plan, struct stress_result *result);

#endif
