/* Counts replies, and prints them with the cache's and the heap's figures as Prometheus text. Any thread may
 * enter. */
#ifndef DAEMON_METRICS_H
#define DAEMON_METRICS_H

#include "daemon/budget.h"
#include "daemon/cache.h"

#include <harrow/harrow.h>

#include <stdio.h>

enum { STATUS_CLASS_COUNT = 6 };

struct metrics {
    harrow_heap *heap;
    struct cache *cache;
    struct budget *budget;
    uint64_t replies[STATUS_CLASS_COUNT]; /* by the status's first digit; atomic */
    uint64_t connections;                 /* open; atomic */
};

void metrics_start(struct metrics *metrics, harrow_heap *heap, struct cache *cache, struct budget *budget);

/* Returns false if there is no memory. */
bool metrics_print(struct metrics *metrics, FILE *out);

#endif
