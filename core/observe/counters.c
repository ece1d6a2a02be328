/* See counters.h. */
#include "core/observe/counters.h"

enum { BUCKETS_PER_DOUBLING = 1 << PAUSE_BUCKET_SHIFT };

#define MICROSECONDS(us, seconds) us,
static const uint64_t bounds_us[] = {PAUSE_BOUNDS(MICROSECONDS)};

static size_t bucket_of(uint64_t pause_ns) {
    if (pause_ns < BUCKETS_PER_DOUBLING)
        return pause_ns;
    unsigned shift = 63 - (unsigned)__builtin_clzll(pause_ns) - PAUSE_BUCKET_SHIFT;
    return ((size_t)shift << PAUSE_BUCKET_SHIFT) + (pause_ns >> shift);
}

static uint64_t bucket_top_ns(size_t bucket) {
    if (bucket < BUCKETS_PER_DOUBLING)
        return bucket;
    size_t shift = bucket / BUCKETS_PER_DOUBLING - 1;
    return ((BUCKETS_PER_DOUBLING + bucket % BUCKETS_PER_DOUBLING + 1) << shift) - 1;
}

void counters_add_pause(struct counters *counters, uint64_t pause_ns) {
    add_relaxed(&counters->pauses, 1);
    counters->pause_total_ns += pause_ns;
    counters->pause_max_ns = larger(counters->pause_max_ns, pause_ns);
    counters->pause_buckets[bucket_of(pause_ns)]++;
    for (size_t i = 0; i < PAUSE_BOUND_COUNT; i++)
        counters->pauses_within[i] += pause_ns <= bounds_us[i] * NS_PER_US;
}

enum record_kind record_kind_of(const struct collection_record *record) {
    if (record->generation < GEN2)
        return RECORD_YOUNG;
    return record->background ? RECORD_BACKGROUND : RECORD_BLOCKING;
}

void counters_add_collection(struct counters *counters, const struct collection_record *record) {
    for (enum generation generation = GEN0; generation <= record->generation; generation++)
        add_relaxed(&counters->collections[generation], 1);
    counters->by_reason[record->generation][record->reason]++;
    counters->work_ns += record_work_ns(record);
    add_relaxed(&counters->background_collections, record->background);
    counters->latest[RECORD_ANY] = counters->latest[record_kind_of(record)] = *record;
}

uint64_t counters_pause_percentile_ns(const struct counters *counters, double fraction) {
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < PAUSE_BUCKET_COUNT; bucket++) {
        seen += counters->pause_buckets[bucket];
        if (seen && (double)seen >= fraction * (double)counters->pauses)
            return smaller(bucket_top_ns(bucket), counters->pause_max_ns);
    }
    return counters->pause_max_ns;
}

void counters_observe(void *shared_counters, const struct event *event) {
    struct shared_counters *shared = shared_counters;
    if (event->kind != EVENT_PAUSE_ENDED && event->kind != EVENT_COLLECTION_ENDED)
        return;
    lock_acquire(&shared->lock);
    if (event->kind == EVENT_PAUSE_ENDED)
        counters_add_pause(&shared->counters, event->record->pauses[0].total_ns);
    else
        counters_add_collection(&shared->counters, event->record);
    lock_release(&shared->lock);
}
