/* The numbers that steer collection, already resolved against the machine. Plain data. The collector has the
 * one copy that is in force; the hard limit is apart from it, in the commit account. */
#ifndef CORE_POLICY_TUNING_H
#define CORE_POLICY_TUNING_H

#include "os/clock.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum generation { GEN0, GEN1, GEN2, GENERATION_COUNT };

/* In the order of .NET's GCLatencyMode. */
enum latency_mode { LATENCY_BATCH, LATENCY_INTERACTIVE, LATENCY_LOW, LATENCY_SUSTAINED_LOW };

/* Per nursery. A fixed budget has equal bounds. */
struct budget_bounds {
    size_t min_bytes;
    size_t max_bytes;
    bool min_yields_to_goal; /* nobody asked for the minimum, so the pause goal may go under it */
};

struct tuning {
    struct budget_bounds budgets[GENERATION_COUNT];
    uint64_t pause_goal_ns; /* 0: none */
    bool is_goal_asked_for; /* otherwise Batch mode sets it aside */
    enum latency_mode latency_mode;

    unsigned high_memory_percent;    /* load on the machine at which gen2 is collected early */
    unsigned conserve_memory;        /* 0 to 9: higher trades time for less headroom and fragmentation */
    size_t soft_limit_bytes;         /* 0: none */
    unsigned overhead_limit_percent; /* 0: none */
    unsigned adaptive_nursery_limit; /* the most in use, if that follows the load; else 0 */
    bool alternates_direct;          /* for testing: direct allocation comes and goes, whatever survives */
    bool retain_vm;                  /* keep free memory committed */
};

/* Workstation mode's, and what background work is cut to where there is no goal. */
enum { DEFAULT_PAUSE_GOAL_NS = 10 * NS_PER_MS };

static inline bool latency_mode_is_possible(enum latency_mode mode, bool declines_background) {
    return mode != LATENCY_SUSTAINED_LOW || !declines_background;
}

static inline uint64_t pause_goal_in_force_ns(const struct tuning *tuning) {
    return tuning->is_goal_asked_for || tuning->latency_mode != LATENCY_BATCH ? tuning->pause_goal_ns : 0;
}

#endif
