/* What a backend decides: how many nurseries, threads and shards there are, and where the threads run.
 *
 * A backend names some places (core/heap/places.h). The nursery, worker or marker with index i is at place i,
 * going round again if there are more of them than places. Immutable once the collector exists. */
#ifndef CORE_WORK_BACKEND_H
#define CORE_WORK_BACKEND_H

#include "os/starter.h"
#include "os/threads.h"

#include <stddef.h>
#include <stdint.h>

/* For settings that were left open. */
struct backend_defaults {
    uint64_t pause_goal_ns, blocking_pause_goal_ns; /* with Concurrent, and without */
    size_t max_young_bytes;                         /* of gen0's budget and of gen1's, for each nursery */
};

struct backend {
    void *self;
    const char *name;
    struct starter *starter; /* of its threads: see collector_set_starter */
    unsigned nursery_count;
    unsigned worker_count; /* that can share a pause, its leader included */
    unsigned marker_count; /* 0: gen2 is never collected in the background */
    unsigned assist_count; /* of the program's threads that can work beside all of the markers */
    unsigned handle_shard_count;

    unsigned arena_count; /* one for each memory node, or just one */
    unsigned place_count;
    const unsigned *place_arenas;

    /* The rest is optional, and any thread may call it. */
    unsigned (*home_place)(void *self); /* of the processor that the caller is on */
    void (*bind_worker)(void *self, unsigned place);
    void (*bind_marker)(void *self, unsigned place);
    void (*destroy)(void *self);
};

static inline unsigned backend_home_place(const struct backend *backend) {
    return backend->home_place ? backend->home_place(backend->self) : 0;
}

/* Threads on different processors seldom share a shard, even if the backend has only one place. */
static inline unsigned backend_handle_shard(const struct backend *backend) {
    return backend->home_place ? backend->home_place(backend->self) : thread_processor();
}

#endif
