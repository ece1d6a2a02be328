/* See retune.h. */
#include "instance/retune.h"

#include "config/table.h"
#include "core/collect/steering.h"
#include "core/collect/trimming.h"
#include "instance/stats.h"
#include "instance/timer_thread.h"

#include <string.h>

static size_t committed_bytes(const struct instance *instance) {
    return load_relaxed(&instance->space->account.committed_bytes);
}

static bool is_over_limit(const struct instance *instance) {
    return instance_limit_bytes(instance) && committed_bytes(instance) > instance_limit_bytes(instance);
}

static size_t soft_limit_bytes(const struct instance *instance) {
    size_t own_bytes = settings_number(&instance->in_force, SETTING_HEAP_SOFT_LIMIT),
           leased_bytes = load_relaxed(&instance->lease.bytes);
    return own_bytes && leased_bytes ? smaller(own_bytes, leased_bytes) : own_bytes + leased_bytes;
}

/* The latency mode stays as it is, since the program may have set it. */
static void apply(struct instance *instance, const struct blueprint *blueprint) {
    struct tuning tuning = blueprint->tuning;
    tuning.soft_limit_bytes = soft_limit_bytes(instance);
    timer_thread_start(instance); /* to follow the memory that a limit may be a share of */
    collector_retune(instance->collector, &tuning, blueprint->hard_limit_bytes);
    store_relaxed(&instance->limit_setting, blueprint->limit_setting);
    if (is_over_limit(instance))
        collector_release_free_memory(instance->collector);
    if (is_over_limit(instance))
        instance_collect_locked(instance,
                                (struct request){GEN2, REASON_NO_MEMORY, COMPACT_ALL, .may_give_up = true});
}

static bool resolve(const struct instance *instance, struct settings *settings, struct blueprint *blueprint,
                    harrow_error *error) {
    return blueprint_retune(blueprint, &instance->fixed, settings, &instance->machine,
                            &instance->housekeeping.memory, error);
}

bool retune_to_memory(struct instance *instance, harrow_error *error) {
    struct blueprint blueprint;
    lock_acquire(&instance->in_force_lock);
    bool is_resolved = resolve(instance, &instance->in_force, &blueprint, error);
    lock_release(&instance->in_force_lock);
    if (is_resolved)
        apply(instance, &blueprint);
    return is_resolved;
}

/* ---- Leases ---- */

void retune_offer_lease(struct instance *instance, size_t bytes, uint64_t duration_ns) {
    store_relaxed(&instance->lease.offered_bytes, bytes);
    store_release(&instance->lease.ends_ns, now_ns() + duration_ns);
}

void retune_follow_lease(struct instance *instance) {
    struct lease *lease = &instance->lease;
    size_t bytes = now_ns() < load_acquire(&lease->ends_ns) ? load_relaxed(&lease->offered_bytes) : 0;
    if (exchange_ordered(&lease->bytes, bytes) == bytes)
        return;
    struct tuning tuning = collector_tuning(instance->collector);
    tuning.soft_limit_bytes = soft_limit_bytes(instance);
    collector_retune(instance->collector, &tuning, instance_limit_bytes(instance));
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
    size_t limit_bytes = blueprint->hard_limit_bytes;
    size_t least_bytes = blueprint->fixed.nursery_count > 1
                             ? (size_t)blueprint->fixed.nursery_count * SERVER_HEAP_MIN_BYTES
                             : 0;
    if (limit_bytes && limit_bytes < least_bytes && limit_bytes != instance_limit_bytes(instance))
        return fail_with(error, "a limit of %zu bytes (%s) is under the %zu that %u heaps need", limit_bytes,
                         blueprint->limit_setting, least_bytes, blueprint->fixed.nursery_count);
    return true;
}

bool retune_preview(const struct instance *instance, struct settings *wanted, harrow_error *error) {
    struct blueprint blueprint;
    return check_and_resolve(instance, wanted, &blueprint, error);
}

/* After a collection the figure is its pause's, since the threads go on committing under the old limit. */
static size_t needed_bytes_after_making_way(struct instance *instance, size_t limit_bytes) {
    size_t needed_bytes =
        collector_committed_bytes_under(instance->collector, committed_bytes(instance), limit_bytes);
    if (needed_bytes <= limit_bytes ||
        instance_collect_locked(
            instance, (struct request){GEN2, REASON_NO_MEMORY, .compaction = COMPACT_ALL}) == OUTCOME_SKIPPED)
        return needed_bytes;
    return collector_committed_bytes_under(
        instance->collector, instance_latest_record(instance, RECORD_BLOCKING).committed_bytes, limit_bytes);
}

/* A limit that the heap cannot be compacted under is refused, since every allocation would then fail. */
static bool can_meet_limit(struct instance *instance, const struct blueprint *blueprint,
                           harrow_error *error) {
    size_t limit_bytes = blueprint->hard_limit_bytes;
    if (!limit_bytes || limit_bytes == instance_limit_bytes(instance))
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
        collector_set_latency_mode(instance->collector, blueprint.tuning.latency_mode);
    lock_acquire(&instance->in_force_lock);
    settings_release(&instance->in_force);
    instance->in_force = settings;
    lock_release(&instance->in_force_lock);
    apply(instance, &blueprint);
    return true;
}

bool retune_copy_in_force(struct instance *instance, struct settings *copy) {
    lock_acquire(&instance->in_force_lock);
    bool is_copied = settings_copy(copy, &instance->in_force);
    lock_release(&instance->in_force_lock);
    struct tuning tuning = collector_tuning(instance->collector);
    settings_record_effective(copy, SETTING_LATENCY_MODE, tuning.latency_mode);
    if (tuning.soft_limit_bytes && tuning.soft_limit_bytes == load_relaxed(&instance->lease.bytes)) {
        settings_record_effective(copy, SETTING_HEAP_SOFT_LIMIT, tuning.soft_limit_bytes);
        settings_add_note(copy, "HeapSoftLimit is this process's share of harrowd's --memory-budget");
    }
    return is_copied;
}

/* ---- The latency mode ---- */

bool retune_latency_mode(struct instance *instance, enum latency_mode mode) {
    return latency_mode_is_possible(mode, &instance->fixed) &&
           collector_set_latency_mode(instance->collector, mode);
}
