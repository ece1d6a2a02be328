/* The bounds within which budgets adapt when the settings give none. No state; any thread. */
#include "instance/default_budgets.h"

#include "os/arithmetic.h"

#define MIB ((size_t)1 << 20)

/* Gen0 starts in half of its cache, leaving the rest to the program. Virtual machines report caches that they
 * share with strangers, or none, hence the clamp. */
#define GEN0_CACHE_DIVISOR 2
#define GEN0_MIN_FLOOR_BYTES (1 * MIB)
#define GEN0_MIN_CEILING_BYTES (8 * MIB)

#define GEN1_MIN_BYTES (2 * MIB)

#define GEN2_MIN_ALL_NURSERIES_BYTES (16 * MIB)

/* The part of the hard limit, and of memory, that one generation's budgets may claim over all nurseries. */
#define LIMIT_DIVISOR 8
#define MEMORY_DIVISOR 16

static size_t within_share_of_limit(const struct budget_basis *basis, size_t bytes) {
    return basis->hard_limit_bytes ? smaller(bytes, basis->hard_limit_bytes / LIMIT_DIVISOR) : bytes;
}

static struct budget_bounds young_bounds(const struct budget_basis *basis, size_t min_bytes) {
    size_t all_nurseries_bytes = within_share_of_limit(basis, basis->memory_bytes / MEMORY_DIVISOR);

    size_t max_bytes = smaller(basis->max_young_bytes, all_nurseries_bytes / basis->nursery_count);
    return (struct budget_bounds){.min_bytes = smaller(min_bytes, max_bytes), .max_bytes = max_bytes};
}

static size_t gen0_min_bytes(const struct budget_basis *basis) {
    size_t cached_bytes = smaller(basis->cache_bytes / GEN0_CACHE_DIVISOR, GEN0_MIN_CEILING_BYTES);
    return larger(cached_bytes, GEN0_MIN_FLOOR_BYTES);
}

static struct budget_bounds gen2_bounds(const struct budget_basis *basis) {
    size_t min_bytes = within_share_of_limit(basis, GEN2_MIN_ALL_NURSERIES_BYTES) / basis->nursery_count;
    return (struct budget_bounds){.min_bytes = smaller(min_bytes, basis->memory_bytes),
                                  .max_bytes = basis->memory_bytes};
}

struct budget_bounds default_budget_bounds(const struct budget_basis *basis, enum generation generation) {
    if (generation == GEN2)
        return gen2_bounds(basis);
    return young_bounds(basis, generation == GEN0 ? gen0_min_bytes(basis) : GEN1_MIN_BYTES);
}
