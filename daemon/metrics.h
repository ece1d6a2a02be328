/* Counts collections and replies, and prints them with the heap's figures as Prometheus text. Any thread may
 * enter. */
#ifndef DAEMON_METRICS_H
#define DAEMON_METRICS_H

#include "core/policy/condemn.h"
#include "daemon/cache.h"

#include <harrow/harrow.h>
#include <pthread.h>
#include <stdio.h>

enum { PAUSE_BOUND_COUNT = 16, STATUS_CLASS_COUNT = 6 };

struct collection_counts {
    uint64_t by_cause[GENERATION_COUNT][REASON_COUNT];
    uint64_t background;
    uint64_t pauses[PAUSE_BOUND_COUNT + 1]; /* by the first bound that they are within */
    uint64_t pause_total_ns;
};

struct metrics {
    harrow_heap *heap;
    struct cache *cache;
    pthread_mutex_t lock; /* guards the counts */
    struct collection_counts counts;
    uint64_t replies[STATUS_CLASS_COUNT]; /* by the status's first digit; atomic */
    uint64_t connections;                 /* open; atomic */
};

/* The metrics must outlive the heap, which reports each collection to them. */
void metrics_start(struct metrics *metrics, harrow_heap *heap, struct cache *cache);

/* The last that the calling thread made. The heap's last may be another thread's. */
harrow_collection_info metrics_last_collection_here(void);

/* Returns false if there is no memory. */
bool metrics_print(struct metrics *metrics, FILE *out);

#endif
