/* Where the processors' time goes in each kind of pause, and how many threads work on cycles. It is the same
 * on a real machine and a simulated one. An observer of one heap; read it once that is destroyed. */
#ifndef TOOLS_RUN_PARALLELISM_H
#define TOOLS_RUN_PARALLELISM_H

#include "core/observe/observer.h"

#include <harrow/heap.h>
#include <json-c/json.h>

enum time_use {
    USE_WORK,      /* in a phase that the team shares */
    USE_SERIAL,    /* the leader works alone, and all others wait */
    USE_IMBALANCE, /* a worker is in or between phases, with nothing to do */
    USE_LOCKS,
    USE_WAKING, /* stopping the program, and waking the team */
    USE_UNUSED, /* the pause was too small for this processor to be woken */
    USE_COUNT,
};

struct parallelism {
    struct observer observer;
    unsigned heap_count;
    uint64_t lock_waits_ns; /* when the pause began */
    struct pause_sums {
        uint64_t count, pause_ns, worker_count;
        uint64_t use_ns[USE_COUNT]; /* these add up to pause_ns for each heap */
    } pauses[PLAN_COMPACTION_STEP + 1];
    struct {
        uint64_t count, marking_ns, work_ns, assist_ns;
    } cycles;
};

/* Before the heap's first collection. */
void parallelism_observe(struct parallelism *parallelism, harrow_heap *heap);

/* Adds "pause_kinds", "cycles" and "lock_wait_ms". docs/scaling.md describes them. */
void parallelism_write_json(const struct parallelism *parallelism, json_object *object);

#endif
