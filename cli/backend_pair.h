/* The two configurations that `harrow compare` sets side by side. Main thread only. */
#ifndef CLI_BACKEND_PAIR_H
#define CLI_BACKEND_PAIR_H

#include "bench/experiment.h"
#include "cli/options.h"
#include "core/policy/tuning.h"

enum side { SIDE_WORKSTATION, SIDE_SERVER, SIDE_COUNT };

/* It points into itself, so it must not be copied. */
struct backend_pair {
    struct configuration configurations[SIDE_COUNT];
    struct assignment assignments[SIDE_COUNT][1 + GENERATION_COUNT];
    char budget_texts[SIDE_COUNT][GENERATION_COUNT][24];
};

/* Checks the settings against the machine without creating a heap, and prints their notes. */
bool backend_pair_prepare(struct backend_pair *pair, const struct options *options, harrow_error *error);

#endif
