/* What the settings ask of policy, resolved against the machine, and the constants that several rules share.
 * The hard limit is apart from this, in the commit account. All of core/policy is pure: measurements go in
 * and choices come out, and any thread may enter. */
#ifndef CORE_POLICY_TUNING_H
#define CORE_POLICY_TUNING_H

#include "os/arithmetic.h"
#include "os/clock.h"

#include <stdbool.h>

enum generation { GEN0, GEN1, GEN2, GENERATION_COUNT };

/* In the order of .NET's GCLatencyMode. */
enum latency_mode { LATENCY_BATCH, LATENCY_INTERACTIVE, LATENCY_LOW, LATENCY_SUSTAINED_LOW };

struct tuning {
    struct budget_bounds {
        size_t min_bytes, max_bytes; /* per nursery; equal if it is fixed; only the user sets a minimum */
    } budgets[GENERATION_COUNT];
    uint64_t pause_goal_ns, asked_pause_goal_ns; /* 0: none; the second also if it is the default */
    enum latency_mode latency_mode;
    unsigned nursery_count, adaptive_nursery_limit; /* the most in use, if that follows the load; else 0 */
    size_t cache_bytes, soft_limit_bytes;           /* the first is one processor's; 0: unknown, or none */
    unsigned high_memory_percent, conserve_memory, overhead_limit_percent;
    size_t neighbour_count; /* the process's other heaps, weighed by how busy they are */
    bool is_server, retain_vm, alternates_direct; /* the last is StressDirectAllocation */
};

static inline uint64_t pause_goal_in_force_ns(const struct tuning *tuning) {
    return tuning->latency_mode == LATENCY_BATCH ? tuning->asked_pause_goal_ns : tuning->pause_goal_ns;
}

/* Workstation mode's, and what a cycle's work is cut to where there is no goal. */
enum { DEFAULT_PAUSE_GOAL_NS = 10 * NS_PER_MS };
/* Less than this is not worth a pause or a measurement: what those cost anyway would hide it. */
static const double least_work_bytes = 256 << 10;
/* What a process takes besides its objects, so that even an empty heap has a size to be compared with. */
static const double program_bytes = 32 << 20;
/* The heaps of a process share that, and the cache. */
#define own_share(tuning, bytes) ((double)(bytes) / (double)((tuning)->neighbour_count + 1))
/* Sizes are for two busy processors, and each further pair counts as another such program. */
#define pairs_of(nurseries) fmax((nurseries) / 2.0, 1)
/* A heap with less room than this beside its live bytes does little but collect. */
static const double least_room_share = 0.17;
#define least_room_bytes(live_bytes) (least_room_share * ((double)(live_bytes) + program_bytes))
static const double most_attempts = 3; /* at what may never succeed */

#endif
