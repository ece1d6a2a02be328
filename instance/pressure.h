/* Memory outside the heap that only a collection will free. It is spent from the budgets as objects are.
 *
 * What is added is spent from gen0's. Nobody says whose memory it is, so the older generations go by the
 * total: whatever was added before the last pause and is still not removed has survived. If that rises by
 * 10 MB, then 10 MB have entered gen1; and if it is still there after gen1 was collected, gen2.
 *
 * Any thread may remove it, and a running one adds. */
#ifndef INSTANCE_PRESSURE_H
#define INSTANCE_PRESSURE_H

#include "core/observe/observer.h"

struct instance;

/* Starts zeroed. */
struct pressure {
    size_t added_bytes, removed_bytes; /* ever; atomic */

    /* Under the collection lock. */
    size_t added_at_pause_bytes;
    struct outside_survivors {
        size_t least_bytes, charged_bytes; /* since the generation was collected: the fewest, and the rise */
    } of[GENERATION_COUNT];
    bool has_passed_gen1;
};

static inline size_t pressure_total_bytes(const struct pressure *pressure) {
    size_t removed_bytes = load_ordered(&pressure->removed_bytes);
    return load_ordered(&pressure->added_bytes) - removed_bytes;
}

/* A safepoint: it may collect, work on a cycle, wait for finalizers and run release functions. */
void pressure_add(struct instance *instance, size_t bytes);
void pressure_remove(struct instance *instance, size_t bytes);

/* All that was ever allocated, in the heap or outside it. Any thread. */
size_t pressure_and_allocated_bytes(const struct instance *instance);

/* Under the collection lock: before a collection is planned, and at each event. */
void pressure_charge_survivors(struct instance *instance);
void pressure_observe(struct instance *instance, const struct event *event);

#endif
