/* What the timer does at a tick: follows the machine's memory and the cgroup's limit, and gives memory back.
 */
#ifndef INSTANCE_HOUSEKEEPING_H
#define INSTANCE_HOUSEKEEPING_H

#include "core/policy/timer.h"
#include "os/memory_status.h"

struct instance;

struct housekeeping {
    uint64_t next_tick_ns;        /* the timer's own */
    struct memory_status memory;  /* the sizes are atomic */
    struct timer_history history; /* under the collection lock, as is the rest */
    uint64_t pauses_at_last_discard;
    uint64_t next_attempt_ns; /* at a collection, after one that gave up */
};

/* One tick, which tests can also call. The caller holds the collection lock. */
void housekeeping_tick(struct instance *instance, const struct memory_status *memory);

/* The part of a tick that tells the collector what other processes leave for it. Any thread. */
void housekeeping_follow_neighbours(struct instance *instance, const struct memory_status *memory);

/* The part of a tick that retunes for a changed memory size. Under the collection lock. */
void housekeeping_follow_memory(struct instance *instance, const struct memory_status *memory);

#endif
