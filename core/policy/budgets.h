/* Budgets: the bytes that may enter a generation between two of its collections, for all nurseries together.
 * Pure functions from measurements to the next budgets. */
#ifndef CORE_POLICY_BUDGETS_H
#define CORE_POLICY_BUDGETS_H

#include "core/policy/compaction.h"
#include "core/policy/costs.h"
#include "core/policy/nursery_count.h"
#include "core/policy/tuning.h"

/* The cards and handles that lead to gen1. */
struct gen1_referrers {
    size_t cards, handles;
};

enum { MIN_SQUEEZED_BUDGET_BYTES = 256 << 10 };

struct budgets {
    size_t bytes[GENERATION_COUNT];
    struct nursery_count nurseries;
    double survival[GEN2]; /* 0 to 1, when the generation was last collected at a quarter of its budget or
                              more */
    double cards_per_byte, handles_per_byte; /* allocated in gen0; leaving out cards that are always dirty */
    struct gen1_referrers gen1_referrers;
    struct pause_costs costs;
    double recent_pause_ns, recent_interval_ns; /* of young collections: sums in which the past fades */
    double mark_ns_per_byte;                    /* of objects that may hold references, in a blocking gen2 */
    double background_ns_per_byte;              /* of gen2, for all the steps of a cycle's marking */
    double step_ns_per_byte;                    /* of what a compaction step moves */
    size_t old_headroom_bytes;                  /* what gen2's budget would be with room enough */
    size_t head_start_bytes;                    /* how far ahead of gen2's budget a cycle starts */
    struct pin_room pin_room;                   /* as the generation's last collection left it */
    size_t old_live_bytes, old_dead_bytes;      /* as gen2's last collection found them */
    size_t direct_limit_bytes;                  /* of what enters gen2: see direct_allowance_bytes */
    bool was_young_forced;                      /* ever: the program has asked for a young collection */
    bool is_survival_recent;                    /* gen0's was measured since allocation was last direct */
};

struct budget_context {
    struct tuning tuning;
    unsigned nursery_count;
    size_t room_bytes; /* that objects could still take, under the memory goal */
    size_t region_bytes;
    size_t old_gap_bytes;  /* besides that, between gen2's objects */
    size_t borrowed_bytes; /* of the room and of what is committed: beyond a soft limit */
    size_t old_footprint_bytes;
    size_t old_entered_bytes; /* of gen2's budget that are spent */
    bool is_direct;
};

struct young_outcome {
    enum generation generation; /* the oldest that was collected */
    size_t condemned_bytes[GEN2];
    size_t survived_bytes[GEN2];
    size_t revived_bytes;                   /* of those, for finalizers and guards */
    size_t lingering_pins, lingering_bytes; /* stay in gen0: among its survivors, and perhaps the handles */
    struct pin_room pin_room;               /* that it leaves */
    unsigned busy_threads;
    size_t cards, recurring_cards, handles; /* that were visited */
    struct gen1_referrers left;             /* that were added */
    bool is_untraced;                       /* all of it was taken to have survived */
    bool is_forced;                         /* the program asked for a young collection */
    bool is_timed;                          /* nothing but the young generations took the time */
    struct pause_timing timing;
    uint64_t interval_ns; /* for which the program ran before */
};

struct old_outcome {
    size_t condemned_bytes, live_bytes;
    size_t revived_bytes; /* among the live bytes, for finalizers and guards */
    size_t entered_bytes;
    uint64_t interval_ns; /* in which they entered */
    uint64_t collect_ns;
    size_t traced_bytes;  /* that may hold references, alive or not */
    uint64_t blocking_ns; /* what a blocking collection took, or would have taken */
    bool background, replaces_cycle;
    uint64_t work_ns;         /* of a cycle's steps, until the end of marking */
    size_t born_marked_bytes; /* among the live bytes, although nobody traced them */
};

struct budgets budgets_initial(const struct budget_context *context);
struct budgets budgets_after_young(struct budgets budgets, const struct budget_context *context,
                                   const struct young_outcome *outcome);
struct budgets budgets_after_old(struct budgets budgets, const struct budget_context *context,
                                 const struct old_outcome *outcome);

/* Direct allocation ends, since only `survival` of the latest objects were alive. */
struct budgets budgets_after_misjudgement(struct budgets budgets, double survival);

/* A compaction step moved `moved_bytes` of gen2 and `young_bytes` of young survivors in `copy_ns`. */
struct budgets budgets_after_step(struct budgets budgets, size_t moved_bytes, size_t young_bytes,
                                  uint64_t copy_ns);

/* What collecting `bytes` of gen0 is expected to involve, with `cards` dirty; and what gen1 would add. */
struct pause_work budgets_gen0_work(const struct budgets *budgets, double bytes, double cards);
struct pause_work budgets_gen1_work(const struct budgets *budgets, double bytes);

/* How much more room around pins the young generations could use. */
struct pin_room budgets_wanted_pin_room(const struct budgets *budgets);

/* The young budgets and the nurseries in use start from the least again. */
struct budgets budgets_after_idling(struct budgets budgets, const struct budget_context *context);

/* Brings the budgets within bounds that have changed. */
struct budgets budgets_retuned(struct budgets budgets, const struct budget_context *context);

#endif
