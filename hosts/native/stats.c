/* Translates the collector's counters and records for the program. Any thread may enter. */
#include "hosts/native/native.h"

/* Few callers expect these calls to fail, so it is said aloud. */
static bool check_size(const char *name, size_t size, size_t right_size) {
    harrow_error error;
    if (native_check_size(name, size, right_size, &error))
        return true;
    report_warning("%s", error.message);
    return false;
}

bool harrow_get_stats(harrow_heap *heap, harrow_stats *out) {
    if (!check_size("harrow_stats", out->size, sizeof *out))
        return false;
    harrow_stats stats = instance_stats(&heap->instance);
    uint64_t since_ns;
    const harrow_type *finalizing = native_running_finalizer(heap, &since_ns);
    stats.running_finalizer = finalizing ? finalizing->name : NULL;
    stats.running_finalizer_ns = finalizing ? now_ns() - since_ns : 0;
    stats.size = sizeof stats;
    *out = stats;
    return true;
}

uint64_t harrow_pause_percentile_ns(harrow_heap *heap, double fraction) {
    return instance_pause_percentile_ns(&heap->instance, fraction);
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
        info.fragmented_bytes += record->after.fragmented_bytes[area];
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
    if (!check_size("harrow_collection_info", out->size, sizeof *out))
        return false;
    if ((unsigned)kind >= RECORD_KIND_COUNT)
        return fail_with(NULL, "%d is not a kind of collection", (int)kind);
    struct collection_record record = instance_latest_record(&heap->instance, (enum record_kind)kind);
    *out = describe(&record);
    return out->index || fail_with(NULL, "there has been no collection of that kind");
}

void native_call_back(harrow_heap *heap, const struct collection_record *record) {
    if (heap->collection_callback) {
        harrow_collection_info info = describe(record);
        store_relaxed(&heap->calling_back, thread_self());
        heap->collection_callback(&info, heap->collection_callback_data);
        store_relaxed(&heap->calling_back, 0);
    }
}

void native_call_back_in_pause(harrow_heap *heap) {
    if (heap->pause_callback) {
        store_relaxed(&heap->calling_back, thread_self());
        heap->pause_callback(heap->pause_callback_data);
        store_relaxed(&heap->calling_back, 0);
    }
}

void native_refuse_inside_callback(const harrow_heap *heap) {
    if (load_relaxed(&heap->calling_back) == thread_self())
        report_fatal("the collection callback made a call that waits for collections, and so for itself");
}

struct callback_change {
    harrow_heap *heap;
    void *data;
    harrow_collection_callback *callback;
    harrow_pause_callback *pause_callback;
};

static void change_callback(void *argument) {
    const struct callback_change *change = argument;
    change->heap->collection_callback = change->callback;
    change->heap->collection_callback_data = change->data;
}

void harrow_on_collection(harrow_heap *heap, harrow_collection_callback *callback, void *data) {
    instance_exclusively(&heap->instance, change_callback,
                         &(struct callback_change){heap, data, .callback = callback});
}

static void change_pause_callback(void *argument) {
    const struct callback_change *change = argument;
    change->heap->pause_callback = change->pause_callback;
    change->heap->pause_callback_data = change->data;
}

void harrow_on_pause_end(harrow_heap *heap, harrow_pause_callback *callback, void *data) {
    instance_exclusively(&heap->instance, change_pause_callback,
                         &(struct callback_change){heap, data, .pause_callback = callback});
}
