/* See pressure.h. */
#include "instance/pressure.h"

#include "core/collect/steering.h"
#include "instance/instance.h"

static void add_saturating(size_t *total, size_t added_bytes, size_t removed_bytes) {
    size_t seen = load_relaxed(total), bytes;
    do
        bytes = seen + smaller(added_bytes, SIZE_MAX - seen) - smaller(removed_bytes, seen);
    while (!compare_exchange(total, &seen, bytes));
}

static bool calls_for_collection(const struct instance *instance) {
    size_t trigger_bytes = collector_old_trigger_bytes(instance->collector);
    return !load_relaxed(&instance->no_gc.is_active) &&
           pressure_calls_for_collection(load_relaxed(&instance->pressure.recent_bytes),
                                         load_relaxed(&instance->pressure.total_bytes), trigger_bytes);
}

static void collect_if_still_needed(void *instance) {
    if (calls_for_collection(instance))
        instance_collect_locked(instance,
                                (struct request){GEN2, REASON_MEMORY_PRESSURE, .may_be_background = true});
}

void pressure_add(struct instance *instance, size_t bytes) {
    add_saturating(&instance->pressure.total_bytes, bytes, 0);
    add_saturating(&instance->pressure.recent_bytes, bytes, 0);
    if (calls_for_collection(instance))
        instance_exclusively(instance, collect_if_still_needed, instance);
}

void pressure_remove(struct instance *instance, size_t bytes) {
    add_saturating(&instance->pressure.total_bytes, 0, bytes);
    add_saturating(&instance->pressure.recent_bytes, 0, bytes);
}
