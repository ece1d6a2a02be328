/* A running collector's figures, for hosts and for whoever watches from outside. Any thread may enter, and
 * none waits for a collection. */
#ifndef INSTANCE_STATS_H
#define INSTANCE_STATS_H

#include "instance/instance.h"

#include <harrow/heap.h>

/* Everything but the running finalizer, which only a host knows. */
harrow_stats instance_stats(struct instance *instance);

void instance_read_counters(struct instance *instance, struct counters *copy);
uint64_t instance_pause_total_ns(struct instance *instance);
uint64_t instance_pause_percentile_ns(struct instance *instance, double fraction);

/* Its index is 0 if there has been none of that kind. */
struct collection_record instance_latest_record(struct instance *instance, enum record_kind kind);

/* These take no lock at all. A collection also counts for the younger generations. */
uint64_t instance_collection_count(const struct instance *instance, enum generation generation);
uint64_t instance_background_count(const struct instance *instance);
uint64_t instance_pause_count(const struct instance *instance);
/* Never falls, as the figure in the stats does when a thread gives back the rest of its span. */
uint64_t instance_allocated_counter_bytes(struct instance *instance);
size_t instance_limit_bytes(const struct instance *instance);
size_t instance_ready_finalizer_count(const struct instance *instance);

/* Those that the process may use, within any quota. */
unsigned instance_usable_processors(const struct instance *instance);

/* As the timer last read it. */
struct memory_status instance_memory(const struct instance *instance);

#endif
