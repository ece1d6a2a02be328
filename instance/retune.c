/* See retune.h. */
#include "instance/retune.h"

#include "config/table.h"

#include <string.h>

static bool is_over_limit(const struct collector *collector) {
    size_t limit_bytes = collector->tuning.hard_limit_bytes;
    return limit_bytes && load_relaxed(&collector->space.account.committed_bytes) > limit_bytes;
}

/* The stacks grow and shrink with the limit, in the order that never makes the heap seem full. */
static void change_limit(struct collector *collector, size_t limit_bytes) {
    if (collector_work_bytes_under(collector, limit_bytes) > collector->counted_work_bytes)
        store_relaxed(&collector->space.account.limit_bytes, limit_bytes);
    collector_fit_work_stacks(collector, limit_bytes);
    store_relaxed(&collector->space.account.limit_bytes, limit_bytes);
}

/* The latency mode stays as it is, since the program may have set it. */
static void apply(struct instance *instance, const struct blueprint *blueprint) {
    struct collector *collector = &instance->collector;
    if (blueprint->tuning.hard_limit_bytes != collector->tuning.hard_limit_bytes)
        change_limit(collector, blueprint->tuning.hard_limit_bytes);
    collector->tuning = blueprint->tuning;
    collector->tuning.latency_mode = instance->latency_mode;
    store_relaxed(&instance->blueprint.limit_setting, blueprint->limit_setting);

    struct budget_context context = collector_budget_context(collector);
    collector_set_budgets(collector, budgets_retuned(collector->budgets, &context));
    if (is_over_limit(collector))
        collector_release_free_memory(collector);
    if (is_over_limit(collector))
        instance_collect_locked(instance,
                                (struct request){GEN2, REASON_NO_MEMORY, COMPACT_ALL, .impatient = true});
}

static bool resolve(const struct instance *instance, struct settings *settings, struct blueprint *blueprint,
                    harrow_error *error) {
    *blueprint = instance->blueprint;
    return blueprint_retune(blueprint, settings, &instance->machine, &instance->housekeeping.memory, error);
}

bool retune_to_memory(struct instance *instance, harrow_error *error) {
    struct blueprint blueprint;
    if (!resolve(instance, &instance->in_force, &blueprint, error))
        return false;
    apply(instance, &blueprint);
    return true;
}

/* ---- New settings ---- */

static bool asks_for_the_same(const struct settings *running, const struct settings *wanted,
                              enum setting_id id) {
    const char *text = settings_text(running, id), *wanted_text = settings_text(wanted, id);
    if (text || wanted_text)
        return text && wanted_text && strcmp(text, wanted_text) == 0;
    return settings_number(wanted, id) == settings_number(running, id) ||
           (settings_is_set(wanted, id) && settings_number(wanted, id) == settings_effective(running, id));
}

static bool check_and_resolve(const struct instance *instance, struct settings *wanted,
                              struct blueprint *blueprint, harrow_error *error) {
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (setting_needs_restart(id) && !asks_for_the_same(&instance->settings, wanted, id))
            return config_blame(error, wanted, id, " cannot change without a restart");
    if (!resolve(instance, wanted, blueprint, error))
        return false;
    size_t limit_bytes = blueprint->tuning.hard_limit_bytes;
    size_t least_bytes = (size_t)blueprint->heap_count * HEAP_MIN_BYTES;
    if (limit_bytes && limit_bytes < least_bytes &&
        limit_bytes != instance->collector.tuning.hard_limit_bytes)
        return fail_with(error, "a limit of %zu bytes (%s) is under the %zu that %u heaps need", limit_bytes,
                         blueprint->limit_setting, least_bytes, blueprint->heap_count);
    return true;
}

bool retune_preview(const struct instance *instance, struct settings *wanted, harrow_error *error) {
    struct blueprint blueprint;
    return check_and_resolve(instance, wanted, &blueprint, error);
}

/* After a collection the figure is its pause's, since the threads go on committing under the old limit. */
static size_t needed_bytes_after_making_way(struct instance *instance, size_t limit_bytes) {
    const struct collector *collector = &instance->collector;
    size_t work_change_bytes =
        collector_work_bytes_under(collector, limit_bytes) - collector->counted_work_bytes;
    size_t needed_bytes = load_relaxed(&collector->space.account.committed_bytes) + work_change_bytes;
    if (needed_bytes <= limit_bytes ||
        instance_collect_locked(
            instance, (struct request){GEN2, REASON_NO_MEMORY, .compaction = COMPACT_ALL}) == OUTCOME_SKIPPED)
        return needed_bytes;
    return collector->counters.latest[RECORD_BLOCKING].committed_bytes + work_change_bytes;
}

/* A limit that the heap cannot be compacted under is refused, since every allocation would then fail. */
static bool can_meet_limit(struct instance *instance, const struct blueprint *blueprint,
                           harrow_error *error) {
    size_t limit_bytes = blueprint->tuning.hard_limit_bytes;
    if (!limit_bytes || limit_bytes == instance->collector.tuning.hard_limit_bytes)
        return true;
    size_t needed_bytes = needed_bytes_after_making_way(instance, limit_bytes);
    return needed_bytes <= limit_bytes ||
           fail_with(error, "a limit of %zu bytes (%s) is under the %zu that the heap needs now", limit_bytes,
                     blueprint->limit_setting, needed_bytes);
}

bool retune_settings(struct instance *instance, const struct settings *wanted, harrow_error *error) {
    struct settings settings;
    struct blueprint blueprint = {0};
    if (instance->no_gc.is_active)
        return fail_with(error, "settings cannot change inside a no-GC region");
    if (!settings_copy(&settings, wanted))
        return fail_with(error, "out of memory");
    if (!check_and_resolve(instance, &settings, &blueprint, error) ||
        !can_meet_limit(instance, &blueprint, error)) {
        settings_release(&settings);
        return false;
    }
    if (blueprint.tuning.latency_mode != settings_effective(&instance->in_force, SETTING_LATENCY_MODE))
        store_relaxed(&instance->latency_mode, blueprint.tuning.latency_mode);
    settings_release(&instance->in_force);
    instance->in_force = settings;
    apply(instance, &blueprint);
    return true;
}

/* ---- The latency mode ---- */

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
