/* The one place that decides what a pause will do, and why. The driver carries the plan out. */
#ifndef CORE_POLICY_PLAN_H
#define CORE_POLICY_PLAN_H

#include "core/policy/budgets.h"

/* The names are part of the event log's format. The first three are in the order of the generations. */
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

#define NUMBER_OF(name, text) name,
enum reason { REASONS(NUMBER_OF) REASON_COUNT };

/* SMALL moves every small object that can move. ALL moves large ones too, and gives free memory back. */
enum compaction { COMPACT_IF_IT_PAYS, COMPACT_SMALL, COMPACT_ALL };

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

/* The states of a background cycle, in order. One variable holds the state, and all else derives from it. */
enum cycle_state {
    CYCLE_IDLE,
    CYCLE_MARKING,    /* tracing from the roots of the first pause */
    CYCLE_REVISITING, /* scanning written pages again, and tracing from them */
    CYCLE_FINISHING,  /* ready for the final pause */
    CYCLE_SWEEPING,
    CYCLE_LOGGING,    /* finding the references into sparse regions */
    CYCLE_COMPACTING, /* emptying those, a few in each pause */
};

static inline bool cycle_is_marking(enum cycle_state state) {
    return state >= CYCLE_MARKING && state <= CYCLE_FINISHING;
}

/* The collection of gen2 has begun and is not complete. Compaction comes after it. */
static inline bool cycle_is_collecting(enum cycle_state state) {
    return state >= CYCLE_MARKING && state <= CYCLE_SWEEPING;
}

static inline bool cycle_is_compacting(enum cycle_state state) {
    return state >= CYCLE_LOGGING;
}

struct situation {
    struct heap_state heap;
    struct budgets budgets;
    size_t induced_bytes;                     /* of gen0, in the latest run of induced collections */
    size_t traceable_bytes, new_weak_entries; /* of gen1 and gen2: may hold references; not yet timed there */
    size_t old_trigger_bytes, young_footprint_bytes;
    size_t dirty_cards[GEN2]; /* that a collection of the generation would scan, without gen1's referrers */
    uint64_t pause_number;
    enum cycle_state cycle;
    enum reason cycle_reason;
    bool has_markers, wants_large_compaction, cycle_takes_written_pages; /* the last: in any number */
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
    struct request request; /* with the generation and the reason that were chosen */
    enum plan_kind kind;
    bool skips_gen1, promotes_untraced, is_direct; /* see budgets.h, promote.h and direct.h */
    bool compacts_large, is_forced_young;          /* the program has asked for those, whatever the kind is */
    bool fills_gaps;    /* survivors that enter gen2 are copied into its gaps, even small ones */
    bool finds_overdue; /* it is induced, and a collection for gen0's budget should come before it */
    unsigned worker_count;
    double staying_share[GEN2];      /* of a young region's bytes, expected to be alive; 0: copy it anyway */
    uint64_t predicted_ns;           /* without a cycle's own work, which gets what is spare */
    uint64_t copying_ns, marking_ns; /* past which survivors stay in place, or compaction is put off; or 0 */
    size_t traceable_bytes, refilled_bytes; /* of gen2: the most to scan; gaps that a cycle leaves */
};

struct plan choose_plan(const struct request *asked, const struct situation *now);

/* What may enter gen2 before it is collected; and before direct allocation stops, to measure gen0. */
size_t choose_old_trigger_bytes(const struct budgets *budgets, enum latency_mode mode, enum cycle_state cycle,
                                bool has_compacted);
size_t choose_direct_limit_bytes(const struct budgets *budgets, enum latency_mode mode);

#endif
