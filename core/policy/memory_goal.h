/* The memory goal: how large the heap may grow, and each generation's part of that. Every budget is held to
 * it.
 *
 * Left to itself the heap takes its live bytes and a headroom that follows the rate of allocation. A limit
 * takes the place of that when it is lower: the hard one, the soft one, or what other processes leave. Pure
 * functions. */
#ifndef CORE_POLICY_MEMORY_GOAL_H
#define CORE_POLICY_MEMORY_GOAL_H

#include "core/policy/budgets.h"

/* What may enter gen2 after this collection of it, if no limit is near. */
double goal_headroom_bytes(const struct old_outcome *outcome, unsigned conserve_memory);

/* What a young budget could save is at most the share of the time that young pauses take. */
enum young_worth { WORTH_LESS_MEMORY, WORTH_ITS_MEMORY, WORTH_MORE_MEMORY };
enum young_worth goal_young_worth(double budget_bytes, size_t old_footprint_bytes, double pause_share);

/* The room to plan with. A soft limit always leaves some, so that it is never a cause of thrashing. */
size_t goal_room_bytes(size_t hard_room_bytes, size_t soft_room_bytes, size_t footprint_bytes,
                       size_t entered_bytes);

/* How much more may enter gen2 before the cycle under way has got on to its next stage. */
size_t goal_race_bytes(const struct budget_context *context);

/* The most that the generation's budget may be in that room. */
size_t goal_share_bytes(const struct budget_context *context, enum generation generation);

/* Whether survivors should be copied into gen2's gaps, even small ones, where they could be promoted in
 * place. */
bool goal_wants_gaps_filled(size_t gap_bytes, size_t old_footprint_bytes, size_t room_bytes);

/* What other processes leave for this one, of a memory of `total_bytes` that they share. Never 0. */
size_t goal_outside_limit_bytes(size_t committed_bytes, size_t available_bytes, size_t total_bytes,
                                unsigned high_memory_percent);
/* They may be growing too, so that is worked out again once this much is committed. */
size_t goal_alert_bytes(size_t committed_bytes, size_t outside_limit_bytes);

bool goal_is_near_soft_limit(size_t committed_bytes, size_t soft_limit_bytes);

#endif
