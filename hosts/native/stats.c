/* Translates the collector's counters for the program. Any thread may enter. */
#include "hosts/native/native.h"

void harrow_get_stats(harrow_heap *heap, harrow_stats *out) {
    struct collector *collector = collector_of(heap);
    const struct commit_account *account = &collector->space.account;
    const struct counters *counters = &collector->counters;
    struct heap_sizes sizes = collector_sizes(collector);
    harrow_stats stats = {.server = heap->instance.blueprint.server,
                          .heaps = collector->heap_count,
                          .throttle_total_ns = load_relaxed(&collector->throttle_ns),
                          .allocated_bytes = collector_allocated_bytes(collector),
                          .large_bytes = sizes.object_bytes[AREA_LARGE],
                          .pinned_space_bytes = sizes.object_bytes[AREA_PINNED],
                          .committed_bytes = load_relaxed(&account->committed_bytes),
                          .peak_committed_bytes = load_relaxed(&account->peak_bytes),
                          .limit_bytes = load_relaxed(&account->limit_bytes)};
    lock_acquire(&collector->counters_lock);
    for (enum generation generation = GEN0; generation <= GEN2; generation++) {
        stats.collections[generation] = counters->collections[generation];
        stats.generation_bytes[generation] = sizes.object_bytes[generation];
        stats.budget_bytes[generation] = collector->budgets.bytes[generation];
    }
    stats.background_collections = counters->background_collections;
    stats.pauses = counters->pauses;
    stats.pause_total_ns = counters->pause_total_ns;
    stats.pause_max_ns = counters->pause_max_ns;
    lock_release(&collector->counters_lock);
    native_copy_out(out, &stats, sizeof stats);
}

uint64_t harrow_pause_percentile_ns(harrow_heap *heap, double fraction) {
    struct collector *collector = collector_of(heap);
    lock_acquire(&collector->counters_lock);
    uint64_t pause_ns = counters_pause_percentile_ns(&collector->counters, fraction);
    lock_release(&collector->counters_lock);
    return pause_ns;
}
