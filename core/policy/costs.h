/* The one predictor: a pause or a cycle is so much of each kind of work, and each kind has a cost that is
 * learnt. Costs are in processor time, less page faults, so a busy machine does not raise them. */
#ifndef CORE_POLICY_COSTS_H
#define CORE_POLICY_COSTS_H

#include "core/policy/tuning.h"

enum cost {
    COST_PAUSE, /* stopping the threads, walking their roots, and whatever no other cost explains */
    COST_CARD,
    COST_HANDLE, /* or a weak entry of an object */
    COST_COPY,   /* a byte that survives a young collection */
    COST_MOVE,   /* a byte that a compaction step moves */
    COST_MARK,   /* a live byte that may hold references, in a blocking collection of gen2 */
    COST_CYCLE,  /* such a byte, alive or not, in all the steps of a cycle's marking */
    COST_COUNT
};

/* How much there is of each kind; or the nanoseconds that each takes. */
struct effort {
    double of[COST_COUNT];
};

struct effort nominal_costs(void); /* until they are measured, and where the speed is not the question */
double predict_ns(struct effort costs, struct effort work);

/* Learns from work that was timed as a whole. If it was too little to learn from, returns the time. */
double costs_learn(struct effort *costs, struct effort work, double ns);

/* For anything that is measured. An estimate rises at once, since too long a pause is the worse mistake, but
 * only so far above the last one or `least`. It falls by degrees. */
double next_estimate(double estimate, double sample, double least);

/* Work is planned to fill 7 ms of a goal of 10. The other 3 are a reserve for a wrong prediction, or for an
 * assist just before the pause. After `spent_ns`, a cycle's pause has the rest of the plan or the reserve. */
double planned_ns(uint64_t goal_ns);
double reserve_ns(const struct tuning *tuning);
double spare_ns(const struct tuning *tuning, double spent_ns);

#endif
