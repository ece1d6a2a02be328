/* Which generation to collect, and why. Pure functions. */
#ifndef CORE_POLICY_CONDEMN_H
#define CORE_POLICY_CONDEMN_H

#include "core/policy/budgets.h"

/* The names are part of the event log's format. */
#define REASONS(X)                                                                                           \
    X(REASON_GEN0_BUDGET, "gen0_budget")                                                                     \
    X(REASON_GEN1_BUDGET, "gen1_budget")                                                                     \
    X(REASON_GEN2_BUDGET, "gen2_budget")                                                                     \
    X(REASON_LARGE_ALLOCATION, "large_allocation")                                                           \
    X(REASON_INDUCED, "induced")                                                                             \
    X(REASON_STRESS, "stress")                                                                               \
    X(REASON_NO_MEMORY, "no_memory")                                                                         \
    X(REASON_MEMORY_LOAD, "memory_load")                                                                     \
    X(REASON_MEMORY_PRESSURE, "memory_pressure")                                                             \
    X(REASON_IDLE, "idle")                                                                                   \
    X(REASON_NO_GC_REGION, "no_gc_region")                                                                   \
    X(REASON_REPAIR, "repair")

#define ENUMERATOR(name, text) name,
enum reason { REASONS(ENUMERATOR) REASON_COUNT };
#undef ENUMERATOR

const char *reason_name(enum reason reason);

struct verdict {
    enum generation generation;
    enum reason reason;
};

/* What has entered each generation since it was last collected. */
struct inflow {
    size_t bytes[GENERATION_COUNT];
};

/* For a collection that gen0's budget starts: the oldest generation that is over its own.
 * `old_trigger_bytes` stands for gen2's budget, which may be brought forward or held off. */
struct verdict choose_generation(const struct inflow *entered, const struct budgets *budgets,
                                 size_t old_trigger_bytes);

/* Whether gen1, which holds `bytes` in `footprint_bytes` of regions, is so sure to be alive that it may join
 * gen2 without being traced. */
bool tenuring_pays(const struct budgets *budgets, size_t bytes, size_t footprint_bytes);

/* Whether an optional collection of `generation` would be worth its cost. */
bool collection_is_productive(const struct inflow *entered, const struct budgets *budgets,
                              enum generation generation);

/* How many workers can share this much tracing without mostly waiting for each other. */
unsigned choose_worker_count(double expected_bytes, unsigned available);

#endif
