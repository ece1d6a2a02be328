/* The one place that decides what a pause will do, and why. Pure: a request and measurements go in, and a
 * plan comes out, which the driver carries out. */
#ifndef CORE_POLICY_PLAN_H
#define CORE_POLICY_PLAN_H

#include "core/policy/budgets.h"
#include "core/policy/cycle_state.h"

/* The names are part of the event log's format. */
#define REASONS(X)                                                                                           \
    X(REASON_GEN0_BUDGET, "gen0_budget")                                                                     \
    X(REASON_GEN1_BUDGET, "gen1_budget")                                                                     \
    X(REASON_GEN2_BUDGET, "gen2_budget")                                                                     \
    X(REASON_LARGE_ALLOCATION, "large_allocation")                                                           \
    X(REASON_INDUCED, "induced")                                                                             \
    X(REASON_STRESS, "stress")                                                                               \
    X(REASON_NO_MEMORY, "no_memory")                                                                         \
    X(REASON_MEMORY_LOAD, "memory_load")                                                                     \
    X(REASON_MEMORY_PRESSURE, "memory_pressure")                                                             \
    X(REASON_IDLE, "idle")                                                                                   \
    X(REASON_NO_GC_REGION, "no_gc_region")                                                                   \
    X(REASON_COMPACTION_STEP, "repair")

#define ENUMERATOR(name, text) name,
enum reason { REASONS(ENUMERATOR) REASON_COUNT };
#undef ENUMERATOR

const char *reason_name(enum reason reason);

enum compaction {
    COMPACT_IF_IT_PAYS,
    COMPACT_SMALL, /* every small object that can move */
    COMPACT_ALL,   /* large ones too, and free memory goes back to the system */
};

/* What a thread is waiting for. Room of one kind is not always of use for another. */
struct need {
    enum need_kind { NEED_GEN0, NEED_PINNED, NEED_LARGE, NEED_OUTSIDE } kind;
    size_t bytes; /* 0: nobody is waiting */
};

/* Why somebody wants a collection. For REASON_GEN0_BUDGET the budgets choose the generation. */
struct request {
    enum generation generation;
    enum reason reason;
    enum compaction compaction;
    bool is_by_budgets; /* as if for REASON_GEN0_BUDGET, but it keeps its own reason */
    bool may_be_background;
    bool only_if_productive; /* skip it unless the generation has used most of its budget */
    bool precedes_induced;   /* see finds_overdue */
    bool may_give_up;        /* skip it rather than wait for a thread that is slow to stop */
    bool continues_cycle;    /* it is the next pause of the cycle under way */
    struct need need;
};

/* The collector as policy sees it. */
struct situation {
    struct tuning tuning;
    struct budgets budgets;
    size_t entered_bytes[GENERATION_COUNT]; /* since the generation was last collected */
    size_t old_trigger_bytes; /* stands for gen2's budget, which may be brought forward or held off */
    size_t induced_bytes;     /* of gen0's budget, summed over the latest run of induced young collections */
    size_t young_bytes[GEN2];
    size_t young_footprint_bytes; /* of the regions that those are in */
    size_t old_traceable_bytes;   /* of gen2's objects that may hold references */
    size_t dirty_cards;           /* roughly, and without those that wait for a collection of gen1 */
    size_t dirty_cards_in_gen1;   /* of those: only a collection of gen0 scans them */
    size_t room_bytes;
    size_t old_bytes, old_footprint_bytes, old_gap_bytes;
    uint64_t pause_number;
    bool is_direct;
    enum cycle_state cycle;
    enum reason cycle_reason;
    bool has_markers;
    bool cycle_takes_written_pages; /* in any number, without a longer pause */
    bool wants_large_compaction;
    unsigned least_workers, most_workers;
};

enum plan_kind {
    PLAN_NOTHING,
    PLAN_YOUNG,
    PLAN_FULL,            /* ends any cycle */
    PLAN_START_CYCLE,     /* this and the next two clear gen0 and gen1 as well */
    PLAN_FINISH_MARKING,  /* may run out of time, and be planned again later */
    PLAN_COMPACTION_STEP, /* empties some sparse regions of gen2 */
};

struct plan {
    enum plan_kind kind;
    enum generation generation;
    enum reason reason;
    enum compaction compaction;
    bool compacts_large;
    bool promotes_untraced; /* the young generations are taken to be all alive: see promote.h */
    bool is_direct;         /* afterwards: see direct.h */
    bool is_forced_young;   /* the program has asked for that, whatever the plan is */
    bool fills_gaps;        /* survivors that enter gen2 are copied into gen2's gaps, even small ones */
    bool finds_overdue;     /* it is induced, and a collection for gen0's budget should come before it */
    bool may_give_up;
    unsigned worker_count;
    uint64_t predicted_ns;  /* by the cost model, for a plan that only traces young generations; else 0 */
    size_t traceable_bytes; /* the most that a full collection would have to scan */
    uint64_t goal_ns;       /* for a full collection that takes the place of a cycle; else 0 */
    size_t step_bytes;      /* the most that a compaction step should move */
    struct need need;       /* as requested */
};

static inline bool plan_continues_cycle(const struct plan *plan) {
    return plan->kind == PLAN_FINISH_MARKING || plan->kind == PLAN_COMPACTION_STEP;
}

struct plan choose_plan(const struct request *request, const struct situation *situation);

#endif
