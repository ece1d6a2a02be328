/* The bounds within which budgets adapt when the settings give none. No state; any thread. */
#ifndef INSTANCE_DEFAULT_BUDGETS_H
#define INSTANCE_DEFAULT_BUDGETS_H

#include "core/policy/tuning.h"

struct budget_basis {
    size_t max_young_bytes; /* the backend's */
    unsigned nursery_count;
    size_t cache_bytes; /* one nursery's share; 0 if unknown */
    size_t memory_bytes;
    size_t hard_limit_bytes; /* 0: none */
};

/* Per nursery. The minimum is never above the maximum. */
struct budget_bounds default_budget_bounds(const struct budget_basis *basis, enum generation generation);

#endif
