/* Translates the collector's counters and records for the program. Any thread may enter. */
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
                          .limit_bytes = load_relaxed(&account->limit_bytes),
                          .memory_total_bytes = load_relaxed(&heap->instance.housekeeping.memory.total_bytes),
                          .memory_used_bytes = load_relaxed(&heap->instance.housekeeping.memory.used_bytes),
                          .pressure_bytes = load_relaxed(&heap->instance.pressure.total_bytes),
                          .finalizers_pending = load_relaxed(&collector->finalization.ready_count)};
    uint64_t since_ns;
    const harrow_type *finalizing = native_running_finalizer(heap, &since_ns);
    stats.running_finalizer = finalizing ? finalizing->name : NULL;
    stats.running_finalizer_ns = finalizing ? now_ns() - since_ns : 0;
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

static harrow_collection_info describe(const struct collection_record *record) {
    harrow_collection_info info = {.size = sizeof info,
                                   .index = record->index,
                                   .generation = (int)record->generation,
                                   .background = record->background,
                                   .compacted = record->compacted,
                                   .reason = reason_name(record->reason),
                                   .pause_ns = {record->pauses[0].total_ns, record->pauses[1].total_ns},
                                   .committed_bytes = record->committed_bytes,
                                   .pinned_objects = record->pinned_objects,
                                   .finalizers_pending = record->finalizers_pending};
    for (enum area area = 0; area < AREA_COUNT; area++) {
        info.before_bytes += record->before.object_bytes[area];
        info.after_bytes += record->after.object_bytes[area];
        info.fragmented_bytes += record->after.free_bytes[area];
    }
    for (enum generation generation = GEN0; generation <= GEN2; generation++)
        info.survived_bytes += record->survived_bytes[generation];
    return info;
}

bool harrow_get_last_collection(harrow_heap *heap, harrow_collection_kind kind, harrow_collection_info *out) {
    _Static_assert((int)HARROW_COLLECTION_YOUNG == RECORD_YOUNG &&
                       (int)HARROW_COLLECTION_BLOCKING_FULL == RECORD_BLOCKING &&
                       (int)HARROW_COLLECTION_BACKGROUND == RECORD_BACKGROUND,
                   "the public kinds are the core's");
    struct collector *collector = collector_of(heap);
    if ((unsigned)kind >= RECORD_KIND_COUNT)
        return false;
    lock_acquire(&collector->counters_lock);
    harrow_collection_info info = describe(&collector->counters.latest[kind]);
    lock_release(&collector->counters_lock);
    native_copy_out(out, &info, sizeof info);
    return info.index != 0;
}

void native_call_back(harrow_heap *heap, const struct collection_record *record) {
    if (heap->collection_callback) {
        harrow_collection_info info = describe(record);
        store_relaxed(&heap->calling_back, pthread_self());
        heap->collection_callback(&info, heap->collection_callback_data);
        store_relaxed(&heap->calling_back, 0);
    }
}

void native_refuse_inside_callback(const harrow_heap *heap) {
    if (load_relaxed(&heap->calling_back) == pthread_self())
        report_fatal("the collection callback made a call that waits for collections, and so for itself");
}

struct callback_change {
    harrow_heap *heap;
    harrow_collection_callback *callback;
    void *data;
};

static void change_callback(void *argument) {
    const struct callback_change *change = argument;
    change->heap->collection_callback = change->callback;
    change->heap->collection_callback_data = change->data;
}

void harrow_on_collection(harrow_heap *heap, harrow_collection_callback *callback, void *data) {
    instance_exclusively(&heap->instance, change_callback, &(struct callback_change){heap, callback, data});
}
