/* When threads allocate directly in gen2 (core/heap/direct.h). Pure functions.
 *
 * It begins when the young generations were last found to pass on most of what they got. It saves tracing
 * that twice, but hides how long objects live until gen2 is marked. So it goes on only for as much as gen2
 * has lately freed, or a part of its budget while the heap grows; then gen0 is measured again. */
#ifndef CORE_POLICY_DIRECT_H
#define CORE_POLICY_DIRECT_H

#include "core/policy/plan.h"

/* Not where the user has sized the young generations, or the program steers them, or gen2 is not to be
 * collected. */
bool direct_is_allowed(const struct tuning *tuning, const struct budgets *budgets);

/* Whether allocation is to be direct after a pause that nobody but the budgets asked for. */
bool direct_is_wanted(const struct situation *situation);

/* Given the share of the allocated bytes that outlives the young generations. */
bool direct_is_justified(double survival, bool is_direct);

/* How much may enter gen2 before gen0 is measured again. */
size_t direct_allowance_bytes(const struct budgets *budgets, size_t gap_bytes);

#endif
