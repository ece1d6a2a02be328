/* A running collector: settings and a machine turned into a core with a backend. Hosts use this.
 *
 * Any thread may enter, unless a function says otherwise. A thread of the program must be running, not
 * blocked, and every function here may let a collection happen. */
#ifndef INSTANCE_INSTANCE_H
#define INSTANCE_INSTANCE_H

#include "core/collect/collector.h"
#include "core/collect/locking.h"
#include "core/observe/counters.h"
#include "core/observe/recent.h"
#include "instance/backlog.h"
#include "instance/blueprint.h"
#include "instance/housekeeping.h"
#include "instance/no_gc.h"
#include "instance/notices.h"
#include "instance/pressure.h"
#include "instance/thrashing.h"
#include "os/files.h"
#include "os/gate.h"

/* A soft limit from outside, which lapses unless it is renewed. */
struct lease {
    size_t offered_bytes; /* atomic, as are the rest */
    uint64_t ends_ns;
    size_t bytes; /* in force, or 0; the timer changes it, under the collection lock */
};

struct instance {
    struct collector *collector;
    struct space *space;       /* the collector's, kept at hand for the allocation path */
    size_t zeroed_ahead_bytes; /* the host's, or 0 under Stress, which counts each allocation */
    struct settings settings;  /* as it was created with; they never change */
    struct settings in_force;  /* the same, until it is retuned; read under either lock, changed under both */
    struct lock in_force_lock; /* for readers that must not wait for the collection lock */
    struct lease lease;
    struct machine machine;
    struct starter *starter;
    struct fixed_choices fixed;
    const char *limit_setting; /* as in the blueprint; atomic */
    struct housekeeping housekeeping;
    struct no_gc_region no_gc;
    struct notices notices;
    struct pressure pressure;
    struct gate budget_renewed; /* closed by the one thread that sees to a spent budget */
    struct backlog backlog;
    struct thrashing thrashing;
    struct shared_counters counters;
    struct event_log event_log; /* under the collection lock */
    struct recent recent;       /* kept only with Control */
    struct observer counting, logging, remembering, following, digesting;
    char *first_folder;            /* the working one; this and the next only with OutOfMemorySnapshot */
    void *snapshot_reserve;        /* untouched memory, which is freed for it under the collection lock */
    uint64_t created_ns;           /* since 1970, which tells a process from an earlier one with its id */
    uint64_t most_allocated_bytes; /* that was ever read; atomic */
    bool has_grown;                /* past a small heap, when that was last noted; atomic */
    bool is_forked;                /* and its timer and log not yet started again; atomic */
    uint64_t stress_count;         /* allocations under Stress; atomic */
};

/* Takes over `settings`. `observer` is the host's, and must outlive the instance. After a failure too, the
 * instance must be destroyed. */
bool instance_create(struct instance *instance, struct settings *settings, const struct host *host,
                     struct observer *observer, harrow_error *error);

/* No thread of the program may still use it. */
void instance_destroy(struct instance *instance);

/* The file that OutOfMemorySnapshot names, wherever the program works by now. Sets errno on failure. */
bool instance_snapshot_path(const struct instance *instance, char path[PATH_MAX]);

/* The index of the nursery that is nearest to this thread. */
static inline unsigned instance_home_nursery(const struct instance *instance) {
    return backend_home_place(collector_backend(instance->collector)) % instance->space->nursery_places.count;
}

/* Runs `body` under the collection lock. */
static inline void instance_exclusively(struct instance *instance, void (*body)(void *), void *argument) {
    collector_exclusively(instance->collector, body, argument);
}

/* Asks for a collection. The first is for the holder of that lock. */
enum outcome instance_collect_locked(struct instance *instance, struct request request);
void instance_collect(struct instance *instance, struct request request);

/* With the program stopped for a fork: as collector_each_minor_lock. */
void instance_each_minor_lock(struct instance *instance, void (*operation)(struct lock *));
/* In the child, under the collection lock. */
void instance_forget_threads(struct instance *instance);

/* In the child, before it takes part in a collection: starts the timer and the log again. Under the lock. */
void instance_resume_after_fork(void *argument);

/* After an allocation that may have taken memory: starts the threads that only a small heap does without. It
 * is no safepoint. */
void instance_note_size(struct instance *instance);

/* Counts memory outside the heap that a collection of gen2 frees: against the limit, and toward that
 * collection. It is no safepoint. Returns false if the limit has no room; else commit_refund undoes it. */
bool instance_charge(struct instance *instance, size_t bytes);

/* In the shard nearest to this thread. It is no safepoint. NULL if there is no memory. */
struct handle *instance_create_handle(struct instance *instance, enum handle_kind kind,
                                      struct object *object);

#endif
