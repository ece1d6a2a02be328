/* See retune.h. */
#include "instance/retune.h"

static bool is_over_limit(const struct collector *collector) {
    size_t limit_bytes = collector->tuning.hard_limit_bytes;
    return limit_bytes && load_relaxed(&collector->space.account.committed_bytes) > limit_bytes;
}

/* The heaps stay as they were created, and the latency mode as the program may have set it. */
static void apply(struct instance *instance, const struct blueprint *blueprint) {
    struct collector *collector = &instance->collector;
    enum latency_mode latency_mode = collector->tuning.latency_mode;
    collector->tuning = blueprint->tuning;
    collector->tuning.latency_mode = latency_mode;
    store_relaxed(&instance->blueprint.limit_setting, blueprint->limit_setting);
    store_relaxed(&collector->space.account.limit_bytes, collector->tuning.hard_limit_bytes);
    struct budget_context context = collector_budget_context(collector);
    collector_set_budgets(collector, budgets_retuned(collector->budgets, &context));
    if (is_over_limit(collector))
        collector_release_free_memory(collector);
    if (is_over_limit(collector))
        instance_collect_locked(instance,
                                (struct request){GEN2, REASON_NO_MEMORY, COMPACT_ALL, .impatient = true});
}

static bool resolve(const struct instance *instance, const struct settings *changes,
                    struct blueprint *blueprint, struct config_error *error) {
    struct settings settings;
    if (!settings_copy(&settings, &instance->settings))
        return config_fail(error, "out of memory");
    bool is_resolved =
        settings_merge(&settings, changes, error) &&
        blueprint_resolve(blueprint, &settings, &instance->machine, &instance->housekeeping.memory, error);
    settings_release(&settings);
    return is_resolved;
}

bool retune_to_memory(struct instance *instance, struct config_error *error) {
    struct blueprint blueprint;
    if (!resolve(instance, &instance->changes, &blueprint, error))
        return false;
    apply(instance, &blueprint);
    return true;
}

/* A limit that the heap cannot be compacted under is refused, since every allocation would then fail. */
static bool can_meet_limit(struct instance *instance, size_t limit_bytes, struct config_error *error) {
    const size_t *committed_bytes = &instance->collector.space.account.committed_bytes;
    if (limit_bytes && load_relaxed(committed_bytes) > limit_bytes)
        instance_collect_locked(instance,
                                (struct request){GEN2, REASON_NO_MEMORY, .compaction = COMPACT_ALL});
    return !limit_bytes || load_relaxed(committed_bytes) <= limit_bytes ||
           config_fail(error, "a limit of %zu bytes is under the %zu that the heap needs now", limit_bytes,
                       load_relaxed(committed_bytes));
}

bool retune_settings(struct instance *instance, const struct settings *changes, struct config_error *error) {
    struct settings all_changes;
    struct blueprint blueprint = {0};
    if (instance->no_gc.is_active)
        return config_fail(error, "settings cannot change inside a no-GC region");
    if (!settings_copy(&all_changes, &instance->changes))
        return config_fail(error, "out of memory");
    if (!settings_merge(&all_changes, changes, error) ||
        !resolve(instance, &all_changes, &blueprint, error) ||
        !can_meet_limit(instance, blueprint.tuning.hard_limit_bytes, error)) {
        settings_release(&all_changes);
        return false;
    }
    settings_release(&instance->changes);
    instance->changes = all_changes;
    apply(instance, &blueprint);
    return true;
}

struct mode_change {
    struct instance *instance;
    enum latency_mode mode;
    bool is_made;
};

static void change_mode(void *argument) {
    struct mode_change *change = argument;
    struct collector *collector = &change->instance->collector;
    if (change->instance->no_gc.is_active)
        return;
    collector->tuning.latency_mode = change->mode;
    store_relaxed(&change->instance->latency_mode, change->mode);
    collector_set_budgets(collector, collector->budgets);
    change->is_made = true;
}

bool retune_latency_mode(struct instance *instance, enum latency_mode mode) {
    struct mode_change change = {instance, mode, false};
    if (mode != LATENCY_SUSTAINED_LOW || instance->blueprint.server || instance->blueprint.concurrent)
        instance_exclusively(instance, change_mode, &change);
    return change.is_made;
}
