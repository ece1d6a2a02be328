/* See stats.h. */
#include "instance/stats.h"

#include "core/collect/stalls.h"
#include "core/collect/steering.h"
#include "instance/timer_thread.h"

static const struct counters *lock_counters(struct instance *instance) {
    lock_acquire(&instance->counters.lock);
    return &instance->counters.counters;
}

static void unlock_counters(struct instance *instance) {
    lock_release(&instance->counters.lock);
}

static void add_counts(struct instance *instance, harrow_stats *stats) {
    const struct counters *counters = lock_counters(instance);
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        stats->collections[generation] = counters->collections[generation];
    stats->background_collections = counters->background_collections;
    stats->pauses = counters->pauses;
    stats->pause_total_ns = counters->pause_total_ns;
    stats->pause_max_ns = counters->pause_max_ns;
    unlock_counters(instance);
}

harrow_stats instance_stats(struct instance *instance) {
    const struct space *space = instance->space;
    struct area_sizes sizes = space_sizes(space);
    struct budgets budgets = collector_budgets(instance->collector);
    struct memory_status memory = instance_memory(instance);
    harrow_stats stats = {.size = sizeof stats,
                          .server = instance->fixed.server,
                          .heaps = instance->fixed.nursery_count,
                          .active_heaps = budgets.nurseries,
                          .soft_limit_bytes = collector_tuning(instance->collector).soft_limit_bytes,
                          .throttle_total_ns = collector_throttle_ns(instance->collector),
                          .stall_max_ns = collector_stall_max_ns(instance->collector),
                          .allocated_bytes = space_allocated_bytes(space),
                          .large_bytes = sizes.object_bytes[AREA_LARGE],
                          .pinned_space_bytes = sizes.object_bytes[AREA_PINNED],
                          .committed_bytes = load_relaxed(&space->account.committed_bytes),
                          .peak_committed_bytes = load_relaxed(&space->account.peak_bytes),
                          .limit_bytes = instance_limit_bytes(instance),
                          .memory_total_bytes = memory.total_bytes,
                          .memory_used_bytes = memory.used_bytes,
                          .pressure_bytes = pressure_total_bytes(&instance->pressure),
                          .finalizers_pending = instance_ready_finalizer_count(instance)};
    for (enum generation generation = GEN0; generation <= GEN2; generation++) {
        stats.generation_bytes[generation] = sizes.object_bytes[area_of_generation(generation)];
        stats.budget_bytes[generation] = budgets.bytes[generation];
    }
    add_counts(instance, &stats);
    return stats;
}

void instance_read_counters(struct instance *instance, struct counters *copy) {
    *copy = *lock_counters(instance);
    unlock_counters(instance);
}

uint64_t instance_pause_total_ns(struct instance *instance) {
    uint64_t pause_ns = lock_counters(instance)->pause_total_ns;
    unlock_counters(instance);
    return pause_ns;
}

uint64_t instance_pause_percentile_ns(struct instance *instance, double fraction) {
    uint64_t pause_ns = counters_pause_percentile_ns(lock_counters(instance), fraction);
    unlock_counters(instance);
    return pause_ns;
}

struct collection_record instance_latest_record(struct instance *instance, enum record_kind kind) {
    struct collection_record record = lock_counters(instance)->latest[kind];
    unlock_counters(instance);
    return record;
}

uint64_t instance_collection_count(const struct instance *instance, enum generation generation) {
    return load_relaxed(&instance->counters.counters.collections[generation]);
}

uint64_t instance_background_count(const struct instance *instance) {
    return load_relaxed(&instance->counters.counters.background_collections);
}

uint64_t instance_pause_count(const struct instance *instance) {
    return load_relaxed(&instance->counters.counters.pauses);
}

uint64_t instance_allocated_counter_bytes(struct instance *instance) {
    raise_to(&instance->most_allocated_bytes, space_allocated_bytes(instance->space));
    return load_relaxed(&instance->most_allocated_bytes);
}

size_t instance_limit_bytes(const struct instance *instance) {
    return load_relaxed(&instance->space->account.limit_bytes);
}

size_t instance_ready_finalizer_count(const struct instance *instance) {
    return load_relaxed(&collector_finalization(instance->collector)->ready_count);
}

unsigned instance_usable_processors(const struct instance *instance) {
    const struct machine *machine = &instance->machine;
    return machine->quota_processors ? (unsigned)smaller(machine->quota_processors, machine->processor_count)
                                     : machine->processor_count;
}

struct memory_status instance_memory(const struct instance *instance) {
    const struct memory_status *memory = &instance->housekeeping.memory;
    if (!timer_is_running() && collector_age_ns(instance->collector) > (uint64_t)tick_ns) {
        struct memory_status fresh = memory_status_read("");
        store_relaxed((size_t *)&memory->used_bytes, fresh.used_bytes);
        timer_thread_start(instance); /* which keeps the figures fresh from now on */
        return fresh;
    }
    return (struct memory_status){.total_bytes = load_relaxed(&memory->total_bytes),
                                  .used_bytes = load_relaxed(&memory->used_bytes)};
}
