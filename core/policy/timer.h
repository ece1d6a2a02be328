/* What the timer should do about memory at each tick. Pure: the clock and the machine are arguments. */
#ifndef CORE_POLICY_TIMER_H
#define CORE_POLICY_TIMER_H

#include "core/policy/tuning.h"

enum { TICK_MS = 500 };

enum timer_task {
    TIMER_NONE,
    TIMER_TRIM_STALE, /* return the memory that a busy program has not used for a while */
    TIMER_TRIM_ALL,
    TIMER_COLLECT_IDLE, /* garbage may be holding memory that no allocation will come to reclaim */
    TIMER_COLLECT_FOR_LOAD,
};

struct tick_sample {
    uint64_t now_ns;
    size_t allocated_bytes; /* ever */
    size_t committed_bytes;
    uint64_t old_collected_ns, old_duration_ns; /* the end and length of the last gen2 collection */
    unsigned memory_load_percent;
    bool has_cycle;
};

/* Starts zeroed. */
struct timer_history {
    size_t allocated_bytes; /* at the previous tick */
    unsigned quiet_ticks, slow_ticks;
    size_t settled_bytes; /* the least that was committed since the last idle collection ended */
    bool is_settling;     /* that collection has not yet been followed by a trim */
    size_t allocated_at_collection_bytes; /* at the last one that a tick asked for */
};

enum timer_task choose_timer_task(struct timer_history *history, const struct tick_sample *sample,
                                  const struct tuning *tuning);

/* Whether this much memory outside the heap, reported since the last gen2 collection, calls for another. */
bool pressure_calls_for_collection(size_t added_bytes, size_t total_bytes, size_t gen2_budget_bytes);

#endif
