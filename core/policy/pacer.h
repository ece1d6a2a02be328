/* Paces a background cycle: whether to run one, when to start it, how much to slow a program that outruns it,
 * and how much to repair in one pause. Pure functions. */
#ifndef CORE_POLICY_PACER_H
#define CORE_POLICY_PACER_H

#include "core/policy/budgets.h"

enum { MAX_THROTTLE_NS = 1000000 };

/* False where a blocking collection would be short, or the latency mode asks for one. */
bool background_is_worthwhile(const struct tuning *tuning, const struct budgets *budgets,
                              size_t traceable_bytes);

/* How far ahead of gen2's budget to start the next cycle, given what entered gen2 while the last one marked.
 */
size_t pacer_lead_bytes(size_t previous_lead_bytes, size_t entered_while_marking_bytes);

/* What may enter gen2 before the next cycle starts. */
size_t pacer_trigger_bytes(size_t budget_bytes, size_t lead_bytes);

/* What may enter gen2 before marking ends. */
size_t pacer_runway_bytes(size_t budget_bytes, size_t entered_bytes);

/* How long to hold a thread before it allocates some more. `progress` is the marker's, from 0 to 1. */
uint64_t pacer_delay_ns(size_t entered_while_marking_bytes, size_t runway_bytes, double progress);

/* The live bytes to move in one repair pause, which also collects `young_bytes` of expected survivors. */
size_t pacer_repair_bytes(const struct tuning *tuning, const struct budgets *budgets, size_t young_bytes,
                          double repair_ns_per_byte);

/* How long a pause that may give up and try again should last. */
uint64_t pacer_pause_goal_ns(const struct tuning *tuning);

#endif
