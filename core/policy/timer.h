/* Choices that go by the clock or by other processes, and the judging of whether the heap is thrashing. */
#ifndef CORE_POLICY_TIMER_H
#define CORE_POLICY_TIMER_H

#include "core/policy/fullness.h"

static const double tick_ns = 500e6;

/* Stale memory is what a busy program has not used for a while. */
enum timer_task { TIMER_NONE, TIMER_TRIM_STALE, TIMER_TRIM_ALL, TIMER_COLLECT_IDLE, TIMER_COLLECT_FOR_LOAD };

struct tick_sample {
    size_t allocated_bytes, committed_bytes; /* the first is all that ever were */
    uint64_t rested_ns, old_duration_ns;     /* since the last gen2 collection, and its length */
    unsigned memory_load_percent;
};

struct timer_history {
    size_t allocated_bytes;        /* at the previous tick */
    double slow_ns;                /* for which the program has allocated little */
    size_t new_bytes, burst_bytes; /* in all, and while not slow; the caller clears them when it collects */
};

enum timer_task choose_timer_task(struct timer_history *history, const struct tick_sample *sample,
                                  const struct tuning *tuning);

/* What other processes leave for this one, of a `percent` that they share; never 0. They may be growing too,
 * so it is worked out again once as much is committed as the second says. */
size_t outside_limit_bytes(size_t committed_bytes, size_t free_bytes, size_t total_bytes, unsigned percent);
size_t outside_alert_bytes(size_t committed_bytes, size_t limit_bytes);

/* A run of gen2 collections that left under this share of the limit free, and never twice as much. */
static const double almost_nothing_share = 0.1;
struct overhead_window {
    unsigned count;
    uint64_t started_ns, held_before_ns; /* the second: all the time until then in pauses and assists */
};

/* Once a run is long enough to judge, the percentage of it for which the program was held. Otherwise 0. */
unsigned overhead_percent(struct overhead_window *window, double free_share, uint64_t now, uint64_t held_ns);

#endif
