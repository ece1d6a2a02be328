/* Running totals over all collections. The functions need no lock but their caller's. */
#ifndef CORE_OBSERVE_COUNTERS_H
#define CORE_OBSERVE_COUNTERS_H

#include "core/observe/observer.h"

/* Sixteen buckets for each power of two of nanoseconds. */
enum { PAUSE_BUCKET_SHIFT = 4, PAUSE_BUCKET_COUNT = 64 << PAUSE_BUCKET_SHIFT };

enum record_kind { RECORD_ANY, RECORD_YOUNG, RECORD_BLOCKING, RECORD_BACKGROUND, RECORD_KIND_COUNT };

struct counters {
    uint64_t collections[GENERATION_COUNT]; /* each also counts for the younger ones */
    uint64_t by_reason[GENERATION_COUNT][REASON_COUNT];
    uint64_t background_collections;
    uint64_t pauses, pause_total_ns, pause_max_ns;
    uint64_t pause_buckets[PAUSE_BUCKET_COUNT];
    struct collection_record latest[RECORD_KIND_COUNT];
};

enum record_kind record_kind_of(const struct collection_record *record);

void counters_add_pause(struct counters *counters, uint64_t pause_ns);

void counters_add_collection(struct counters *counters, const struct collection_record *record);

uint64_t counters_pause_percentile_ns(const struct counters *counters, double fraction);

/* How many pauses are known to have been no longer than this. Those within 6% under it may be left out. */
uint64_t counters_pauses_within(const struct counters *counters, uint64_t bound_ns);

/* A collector's own counters. Any thread may read them under the lock, and the counts of collections and of
 * pauses also without it. */
struct shared_counters {
    struct lock lock;
    struct counters counters;
};

/* An observer. */
void counters_observe(void *shared_counters, const struct event *event);

#endif
