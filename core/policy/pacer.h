/* Paces a background cycle: whether to run one, when to start it, how much to slow a program that outruns it,
 * and how much to compact in one step. Pure functions. */
#ifndef CORE_POLICY_PACER_H
#define CORE_POLICY_PACER_H

#include "core/policy/budgets.h"

enum { MAX_THROTTLE_NS = 1000000 };

/* False where a blocking collection would be short, or the latency mode asks for one. */
bool background_is_worthwhile(const struct tuning *tuning, const struct budgets *budgets,
                              size_t traceable_bytes);

/* How far ahead of gen2's budget to start the next cycle, given what entered gen2 while the last one marked.
 */
size_t pacer_head_start_bytes(size_t previous_head_start_bytes, size_t entered_while_marking_bytes);

/* What may enter gen2 before the next cycle starts. */
size_t pacer_trigger_bytes(size_t budget_bytes, size_t head_start_bytes);

/* What may enter gen2 before marking ends. */
size_t pacer_headroom_bytes(size_t budget_bytes, size_t entered_bytes);

/* How long to hold a thread before it allocates some more. `progress` is the marker's, from 0 to 1. */
uint64_t pacer_delay_ns(size_t entered_while_marking_bytes, size_t headroom_bytes, double progress);

/* The live bytes to move in one compaction step, which also collects `young_bytes` of expected survivors. */
size_t pacer_step_bytes(const struct tuning *tuning, const struct budgets *budgets, size_t young_bytes);

/* Passes over the written pages go on while they find much to mark, and a few times more while they find many
 * pages. `idle_passes` counts those that were not fruitful. */
bool pacer_pass_was_fruitful(size_t marked_bytes);
bool pacer_wants_another_pass(size_t dirty_pages, unsigned idle_passes);

bool pacer_may_give_up_again(unsigned failed_finishes);

/* How long a pause that may give up and try again should last. */
uint64_t pacer_pause_goal_ns(const struct tuning *tuning);

#endif
