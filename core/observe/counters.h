/* Running totals over all collections. The functions need no lock but their caller's. */
#ifndef CORE_OBSERVE_COUNTERS_H
#define CORE_OBSERVE_COUNTERS_H

#include "core/observe/observer.h"

/* Sixteen buckets for each power of two of nanoseconds. */
enum { PAUSE_BUCKET_SHIFT = 4, PAUSE_BUCKET_COUNT = 64 << PAUSE_BUCKET_SHIFT };

/* Pauses are also counted exactly against these bounds, in microseconds and in seconds, for histograms. */
/* clang-format off */
#define PAUSE_BOUNDS(X) \
    X(25, "2.5e-05") X(50, "5e-05") X(100, "0.0001") X(250, "0.00025") X(500, "0.0005") X(1000, "0.001") \
    X(2500, "0.0025") X(5000, "0.005") X(10000, "0.01") X(25000, "0.025") X(50000, "0.05") X(100000, "0.1") \
    X(250000, "0.25") X(500000, "0.5") X(1000000, "1") X(2500000, "2.5")
/* clang-format on */

#define BOUND_INDEX(us, seconds) PAUSE_BOUND_##us##_US,
enum { PAUSE_BOUNDS(BOUND_INDEX) PAUSE_BOUND_COUNT };
#undef BOUND_INDEX

enum record_kind { RECORD_ANY, RECORD_YOUNG, RECORD_BLOCKING, RECORD_BACKGROUND, RECORD_KIND_COUNT };

struct counters {
    uint64_t collections[GENERATION_COUNT]; /* each also counts for the younger ones */
    uint64_t by_reason[GENERATION_COUNT][REASON_COUNT];
    uint64_t background_collections, work_ns;
    uint64_t pauses, pause_total_ns, pause_max_ns;
    uint64_t pause_buckets[PAUSE_BUCKET_COUNT];
    uint64_t pauses_within[PAUSE_BOUND_COUNT];
    struct collection_record latest[RECORD_KIND_COUNT];
};

enum record_kind record_kind_of(const struct collection_record *record);

void counters_add_pause(struct counters *counters, uint64_t pause_ns);

void counters_add_collection(struct counters *counters, const struct collection_record *record);

uint64_t counters_pause_percentile_ns(const struct counters *counters, double fraction);

/* A collector's own counters. Any thread may read them under the lock, and the counts of collections and of
 * pauses also without it. */
struct shared_counters {
    struct lock lock;
    struct counters counters;
};

/* An observer. */
void counters_observe(void *shared_counters, const struct event *event);

#endif
