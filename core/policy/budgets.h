/* Budgets: the bytes that may enter a generation between two of its collections, for all nurseries together.
 * Each is priced, cut to fit the pause goal, bounded by the settings, and fitted into the heap goal. */
#ifndef CORE_POLICY_BUDGETS_H
#define CORE_POLICY_BUDGETS_H

#include "core/policy/costs.h"
#include "core/policy/fullness.h"

/* All that policy remembers. budgets_settle works out the first group from the rest. */
struct budgets {
    size_t bytes[GENERATION_COUNT], head_start_bytes; /* a cycle starts so far ahead of gen2's budget */
    struct pin_room wanted_pin_room; /* that the young generations could use, beyond what they have */
    unsigned nurseries;              /* in use */
    bool must_fill_gaps;             /* between immovable objects, which only direct allocation can */
    double halves;                   /* of the planned pause, that gen0 has: 1 to 2 */
    bool is_growing, is_goal_bound, may_promote_early, skips_gen1, favours_direct; /* two ways to do so */

    double priced_bytes[GENERATION_COUNT], marker_bytes; /* for the second, see pacer.h */
    uint64_t collected_ns[GENERATION_COUNT];             /* when each last was */
    double survival[GEN2], tenuring; /* when last collected in time; of both, over a pair's last 16 MB */
    bool is_survival_recent[GEN2];   /* no early promotion has hidden it for long */
    struct effort costs, per_byte[GEN2], referrers[GEN2]; /* the last: cards and handles met at any size */
    double root_work_ns, busy_threads, slowdown; /* the last: time that passes, over processor time */
    struct pin_room pin_room;
    size_t old_live_bytes, old_dead_bytes, stuck_gap_bytes; /* at gen2's last collection */
    size_t direct_since_bytes; /* of gen2's budget, that were spent when allocation became direct */
    bool is_compaction_put_off, was_young_forced; /* see the outcomes; the second stays set */
};
#define UNLEARNT .costs = nominal_costs(), .halves = 1, .slowdown = 1, .per_byte[GEN1].of[COST_COPY] = 1

struct heap_state {
    struct tuning tuning;
    size_t entered_bytes[GENERATION_COUNT]; /* since the generation was last collected */
    size_t young_bytes[GEN2], old_bytes, old_footprint_bytes, old_gap_bytes;
    double hard_room_bytes, soft_room_bytes; /* in whole regions, under each limit; negative past it */
    bool is_direct, is_compacting;
};

struct young_outcome {
    enum generation generation;                                        /* the oldest that was collected */
    size_t condemned_bytes[GEN2], survived_bytes[GEN2], revived_bytes; /* the last: for finalizers */
    size_t lingering_pins, lingering_bytes; /* stay in gen0: among its survivors, and perhaps the handles */
    struct pin_room pin_room;               /* that it leaves */
    size_t cards, recurring_cards, handles, moved_bytes; /* that were visited; and of gen2, by a step */
    size_t left_cards, left_handles;                     /* that it leaves leading to gen1 */
    uint64_t copy_ns, handle_ns, fixed_ns, fault_ns;     /* processor time; 0 if it was not timed alone */
    uint64_t root_work_ns, ended_ns, pause_ns; /* the first: one walk of the host's roots, by all workers */
    unsigned busy_threads;                     /* that have allocated much lately */
    bool is_untraced, is_forced; /* all was taken for alive; the program asked for a young collection */
};

struct old_outcome {
    size_t condemned_bytes, traceable_bytes; /* the second: those of them that may hold references */
    size_t live_bytes, revived_bytes, born_marked_bytes, entered_bytes;
    uint64_t ended_ns, held_ns;    /* when the marking did; the pause, or the assists added up */
    uint64_t work_ns, tracing_ns;  /* of the pause or of a cycle's steps: in all, and for marking alone */
    double cycle_workers, sharers; /* that a pause could have had, or 0 in one; that marked, on average */
    bool is_compaction_put_off;    /* by a pause, to keep to the goal */
};

void budgets_learn_young(struct budgets *budgets, const struct heap_state *heap,
                         const struct young_outcome *seen);
void budgets_learn_old(struct budgets *budgets, const struct tuning *tuning, const struct old_outcome *seen);
void budgets_settle(struct budgets *budgets, const struct heap_state *heap);

/* For each nursery: the least that a budget is, unless the pause goal or a limit makes it less. */
double least_budget_bytes(const struct tuning *tuning, enum generation gen);

/* Whether direct allocation pays, if survivors count so many times: twice where a sample judges it later. */
bool direct_pays(double survival, double weight);
#define direct_goes_on(sampled_survival) direct_pays(sampled_survival, 2)

/* The room to plan with. A soft limit always leaves some, so that it is never a cause of thrashing. */
size_t heap_room_bytes(const struct heap_state *heap);
double heap_waste(const struct heap_state *heap);

/* The most that a young generation may hold to fit its part of a pause, unless the user asks for more. */
double pause_bytes(const struct budgets *budgets, const struct tuning *tuning, enum generation gen,
                   double pairs);

#endif
