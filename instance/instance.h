/* A running collector: settings and a machine turned into a core with a backend. Hosts use this.
 *
 * Any thread may enter, unless a function says otherwise. A thread of the program must be running, not
 * blocked, and every function here may let a collection happen. */
#ifndef INSTANCE_INSTANCE_H
#define INSTANCE_INSTANCE_H

#include "core/collect/collector.h"
#include "instance/blueprint.h"
#include "instance/housekeeping.h"
#include "instance/no_gc.h"
#include "instance/notices.h"
#include "instance/pressure.h"

struct instance {
    struct collector collector;
    struct settings settings; /* as it was created with; they never change */
    struct settings in_force; /* the same, until it is retuned; under the collection lock */
    struct machine machine;
    struct blueprint blueprint;
    struct housekeeping housekeeping;
    struct no_gc_region no_gc;
    struct notices notices;
    struct pressure pressure;
    enum latency_mode latency_mode; /* the tuning's, for threads without the lock; atomic */
    bool is_forked;          /* and its threads and log not yet started again; under the collection lock */
    uint64_t stress_count;   /* allocations under Stress; atomic */
    bool compact_large_once; /* atomic */
};

/* Takes over `settings`. After a failure too, the instance must be destroyed. */
bool instance_create(struct instance *instance, struct settings *settings, const struct host *host,
                     harrow_error *error);

/* No thread of the program may still use it. */
void instance_destroy(struct instance *instance);

/* Runs `body` under the collection lock. */
void instance_exclusively(struct instance *instance, void (*body)(void *), void *argument);

/* For the holder of that lock. Every collection goes through here. */
enum outcome instance_collect_locked(struct instance *instance, struct request request);

/* An explicit collection. If `only_if_productive`, it may be skipped. */
void instance_collect(struct instance *instance, struct request request, bool only_if_productive);

/* The host passes on its collection_done. */
void instance_collection_done(struct instance *instance, const struct collection_record *record);

/* In the child of a fork, under the collection lock. */
void instance_forget_threads(struct instance *instance);

static inline unsigned instance_home_heap(const struct instance *instance) {
    return instance->collector.backend.home_heap(instance->collector.backend.self);
}

#endif
