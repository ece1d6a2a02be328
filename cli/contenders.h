/* The configurations that `harrow compare` sets side by side. Main thread only. */
#ifndef CLI_CONTENDERS_H
#define CLI_CONTENDERS_H

#include "cli/options.h"
#include "core/policy/tuning.h"
#include "tools/run/experiment.h"

/* In the order of the rows, which scripts rely on: add at the end. */
enum side { SIDE_WORKSTATION, SIDE_SERVER, SIDE_BLOCKING, SIDE_SERVER_BLOCKING, SIDE_COUNT };

/* It points into itself, so it must not be copied. */
struct contenders {
    struct configuration configurations[SIDE_COUNT];
    struct assignment assignments[SIDE_COUNT][2 + GENERATION_COUNT];
    enum side first, last; /* of those that are to run */
    char budget_texts[SIDE_COUNT][GENERATION_COUNT][24];
};

/* Checks the settings against the machine without creating a heap, and prints their notes. */
bool contenders_prepare(struct contenders *contenders, const struct options *options, harrow_error *error);

#endif
