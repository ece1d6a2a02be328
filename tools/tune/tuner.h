/* Searches for better settings: from the best so far it tries one move at a time, and keeps those that help.
 * Its winner was picked from noisy runs, so the caller must confirm it in fresh ones. One thread uses a
 * search. */
#ifndef TOOLS_TUNE_TUNER_H
#define TOOLS_TUNE_TUNER_H

#include "bench/measurement.h"
#include "instance/blueprint.h"

enum goal { GOAL_THROUGHPUT, GOAL_PAUSE, GOAL_MEMORY, GOAL_COUNT };

const char *goal_name(enum goal goal);

struct aim {
    enum goal goal;
    double max_pause_ms, max_rss_mib; /* 0: no ceiling */
    bool is_for_service;
};

enum metric aim_metric(const struct aim *aim);

/* By how many times the figures pass the ceilings; 1 if they do not. */
double aim_excess(const struct aim *aim, double pause_max_ms, double max_rss_mib);

enum { MAX_CHANGES = 10, SOFT_LIMIT_STEPS = 4, MAX_TRADE_OFFS = 32 };

/* On top of the starting settings. */
struct changes {
    struct assignment assignments[MAX_CHANGES];
    size_t count;
};

/* A service is loaded for a fixed time, so its time here is what it would take for this many requests. */
enum { TIMED_REQUESTS = 1000000 };

enum { TRADED_TIME, TRADED_STALL, TRADED_MEMORY, TRADED_COUNT };

/* Settings that nothing else matched in time, stalls and memory at once. */
struct trade_off {
    struct changes changes;
    double figures[TRADED_COUNT]; /* medians, in s, ms and MiB */
};

struct search {
    struct aim aim;
    double time_budget_s; /* which leaves room for the confirmation */
    /* False if the changes cannot or should not be run here. */
    bool (*resolve)(void *context, const struct changes *changes, struct blueprint *blueprint);
    /* Makes one run, and says how long all of it took. */
    bool (*measure)(void *context, const struct changes *changes, double timeout_s, struct measurement *run,
                    double *elapsed_s, harrow_error *error);
    bool (*must_stop)(void); /* optional */
    void *context;

    struct changes best; /* the results: empty if nothing beat the start */
    unsigned tried_count;
    struct trade_off trade_offs[MAX_TRADE_OFFS];
    size_t trade_off_count;
    char soft_limits[SOFT_LIMIT_STEPS][24]; /* which changes may point to */
};

/* Returns false if the starting settings fail to run. */
bool tuner_search(struct search *search, harrow_error *error);

#endif
