/* See steering.h. */
#include "core/collect/steering.h"

#include "core/collect/memory.h"

struct tuning collector_tuning(struct collector *collector) {
    return budgeting_tuning(&collector->budgeting);
}

struct budgets collector_budgets(struct collector *collector) {
    return budgeting_get(&collector->budgeting);
}

size_t collector_old_trigger_bytes(const struct collector *collector) {
    return load_relaxed(&collector->budgeting.old_trigger_bytes);
}

size_t collector_direct_limit_bytes(const struct collector *collector) {
    return smaller(collector_old_trigger_bytes(collector),
                   load_relaxed(&collector->budgeting.direct_limit_bytes));
}

uint64_t collector_epoch(const struct collector *collector) {
    return load_acquire(&collector->budgeting.epoch);
}

bool collector_set_latency_mode(struct collector *collector, enum latency_mode mode) {
    return budgeting_set_latency_mode(&collector->budgeting, mode);
}

void collector_want_large_compaction(struct collector *collector, bool is_wanted) {
    store_relaxed(&collector->wants_large_compaction, is_wanted);
}

bool collector_wants_large_compaction(const struct collector *collector) {
    return load_relaxed(&collector->wants_large_compaction);
}

void collector_retune(struct collector *collector, const struct tuning *tuning, size_t limit_bytes) {
    memory_change_limit(collector, limit_bytes);
    budgeting_retune(&collector->budgeting, tuning);
}

void collector_shrink_budgets(struct collector *collector) {
    require_locked(&collector->lock);
    struct budgets budgets = collector_budgets(collector);
    budgets.priced_bytes[GEN0] = budgets.priced_bytes[GEN1] = budgets.busy_threads = 0;
    budgeting_settle(&collector->budgeting, budgets);
}

void collector_suspend_budgets(struct collector *collector, bool is_suspended) {
    require_locked(&collector->lock);
    budgeting_suspend(&collector->budgeting, is_suspended);
}
