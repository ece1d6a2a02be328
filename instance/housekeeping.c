/* See housekeeping.h. */
#include "instance/housekeeping.h"

#include "core/collect/steering.h"
#include "core/collect/trimming.h"
#include "core/heap/trim.h"
#include "instance/instance.h"
#include "instance/retune.h"
#include "instance/stats.h"

enum { TICKS_UNTIL_STALE = 10, RETRY_NS_PER_HEAP = 100 * NS_PER_MS };

static void trim_all(struct instance *instance) {
    uint64_t pause_count = instance_pause_count(instance);
    collector_release_free_memory(instance->collector);
    /* Only collections free parts of granules. */
    if (instance->housekeeping.pauses_at_last_discard != pause_count &&
        collector_discard_free_pages(instance->collector))
        instance->housekeeping.pauses_at_last_discard = pause_count;
}

/* The timer does not wait long for a thread that sleeps outside a blocking region: that may be for ever. Even
 * so it must not spend its time on such waits, so the more heaps it serves, the later it tries again. */
static void collect(struct instance *instance, enum reason reason) {
    struct housekeeping *housekeeping = &instance->housekeeping;
    struct request request = {GEN2, reason, .may_be_background = true, .may_give_up = true};
    if (now_ns() >= housekeeping->next_attempt_ns) {
        if (instance_collect_locked(instance, request) != OUTCOME_SKIPPED)
            housekeeping->history.new_bytes = housekeeping->history.burst_bytes = 0;
        else
            housekeeping->next_attempt_ns = now_ns() + excess(timer_client_count(), 1) * RETRY_NS_PER_HEAP;
    }
    trim_all(instance);
}

void housekeeping_follow_memory(struct instance *instance, const struct memory_status *memory) {
    /* New budgets would end the region. The change is seen at the first tick after it. */
    if (instance->no_gc.is_active)
        return;
    struct memory_status *known = &instance->housekeeping.memory;
    bool has_changed =
        known->total_bytes != memory->total_bytes || known->limited_by_cgroup != memory->limited_by_cgroup;
    store_relaxed(&known->total_bytes, memory->total_bytes);
    store_relaxed(&known->used_bytes, memory->used_bytes);
    known->limited_by_cgroup = memory->limited_by_cgroup;
    harrow_error error;
    if (has_changed && !retune_to_memory(instance, &error))
        report_warning("the memory limit has changed, but the heap keeps its old one: %s", error.message);
}

void housekeeping_follow_neighbours(struct instance *instance, const struct memory_status *memory) {
    struct commit_account *account = &instance->space->account;
    if (!memory->margin.limit_bytes)
        return;
    size_t committed_bytes = load_relaxed(&account->committed_bytes);
    size_t limit_bytes =
        outside_limit_bytes(committed_bytes, memory->margin.available_bytes, memory->margin.limit_bytes,
                            collector_tuning(instance->collector).high_memory_percent);
    store_relaxed(&account->outside_limit_bytes, limit_bytes);
    store_relaxed(&account->alert_bytes, outside_alert_bytes(committed_bytes, limit_bytes));
}

void housekeeping_tick(struct instance *instance, const struct memory_status *memory) {
    struct collector *collector = instance->collector;
    struct timer_history *history = &instance->housekeeping.history;
    if (instance->no_gc.is_active)
        return;
    housekeeping_follow_memory(instance, memory);
    housekeeping_follow_neighbours(instance, memory);
    retune_follow_lease(instance);
    collector_keep_to_soft_limit(collector);
    struct old_timing old = collector_old_timing(collector);
    struct tuning tuning = collector_tuning(collector);
    struct tick_sample sample = {.allocated_bytes = pressure_and_allocated_bytes(instance),
                                 .committed_bytes =
                                     load_relaxed(&instance->space->account.committed_bytes) +
                                     smaller(pressure_total_bytes(&instance->pressure), memory->total_bytes),
                                 .rested_ns = excess(now_ns(), old.ended_ns),
                                 .old_duration_ns = old.duration_ns,
                                 .memory_load_percent = memory_load_percent_of(memory)};
    switch (choose_timer_task(history, &sample, &tuning)) {
    case TIMER_NONE:
        break;
    case TIMER_TRIM_STALE:
        trim_stale_granules(instance->space, TICKS_UNTIL_STALE);
        collector_release_handle_blocks(collector);
        break;
    case TIMER_TRIM_ALL:
        trim_all(instance);
        break;
    case TIMER_COLLECT_IDLE:
        collect(instance, REASON_IDLE);
        collector_shrink_budgets(collector);
        break;
    case TIMER_COLLECT_FOR_LOAD:
        collect(instance, REASON_MEMORY_LOAD);
        break;
    }
}
