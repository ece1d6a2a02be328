/* How many nurseries are in use. Each brings its own young budgets, so memory follows the threads that
 * allocate: up at once, and down slowly. Pure. */
#ifndef CORE_POLICY_NURSERY_COUNT_H
#define CORE_POLICY_NURSERY_COUNT_H

#include <stdbool.h>
#include <stdint.h>

struct nursery_count {
    unsigned in_use;
    unsigned calm_pauses; /* in a row, at which fewer would have done */
};

struct nursery_demand {
    unsigned busy_threads; /* that have allocated much lately */
    uint64_t interval_ns, pause_ns;
};

struct nursery_count nursery_count_after(struct nursery_count count, struct nursery_demand demand,
                                         unsigned most);

#endif
