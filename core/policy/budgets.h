/* Budgets: the bytes that may enter a generation between two of its collections, for all heaps together.
 * Pure functions from measurements to the next budgets. */
#ifndef CORE_POLICY_BUDGETS_H
#define CORE_POLICY_BUDGETS_H

#include "core/policy/tuning.h"

struct budgets {
    size_t bytes[GENERATION_COUNT];
    double survival[GENERATION_COUNT]; /* 0 to 1, at the generation's last telling collection */
    double copy_ns_per_byte;           /* of survivors, in young pauses */
    double mark_ns_per_byte;           /* of objects that may hold references, in a blocking gen2 */
    unsigned tenurings;                /* since the survival of gen1 was measured */
};

struct budget_context {
    const struct tuning *tuning;
    unsigned heap_count;
    size_t room_bytes; /* that objects could still take under the limit; SIZE_MAX if there is none */
};

struct young_outcome {
    enum generation generation; /* the oldest that was collected */
    size_t condemned_bytes[GEN2];
    size_t survived_bytes[GEN2];
    uint64_t trace_ns; /* 0 if the time says nothing about copying */
};

struct old_outcome {
    size_t condemned_bytes, live_bytes;
    size_t entered_bytes;
    uint64_t interval_ns; /* in which they entered */
    uint64_t collect_ns;
    size_t traced_bytes; /* 0 if the time says nothing about a blocking collection */
    bool background;
    size_t born_marked_bytes; /* among the live bytes, although nobody traced them */
};

struct budgets budgets_initial(const struct budget_context *context);
struct budgets budgets_after_young(struct budgets budgets, const struct budget_context *context,
                                   const struct young_outcome *outcome);
struct budgets budgets_after_old(struct budgets budgets, const struct budget_context *context,
                                 const struct old_outcome *outcome);

/* Follows a rise faster than a fall, since too long a pause is the worse mistake. One sample counts for at
 * most a doubling: it may have been a descheduled thread. */
double smoothed_cost(double estimate, double sample);

/* Brings the budgets within bounds that have changed. */
struct budgets budgets_retuned(struct budgets budgets, const struct budget_context *context);

#endif
