/* Reads and changes the tuning and the budgets. Any thread may enter, unless it says otherwise. */
#ifndef CORE_COLLECT_STEERING_H
#define CORE_COLLECT_STEERING_H

#include "core/policy/budgets.h"

struct collector;

struct tuning collector_tuning(struct collector *collector);
struct budgets collector_budgets(struct collector *collector);

/* What may enter gen2 before it is collected. */
size_t collector_old_trigger_bytes(const struct collector *collector);

/* The same before direct allocation needs a pause, for that or to measure survival. */
size_t collector_direct_limit_bytes(const struct collector *collector);

/* Moves on whenever an obstacle to allocation may have gone. */
uint64_t collector_epoch(const struct collector *collector);

/* Neither waits for a collection. The first returns false, and does nothing, while the budgets are
 * suspended. */
bool collector_set_latency_mode(struct collector *collector, enum latency_mode mode);
void collector_want_large_compaction(struct collector *collector, bool is_wanted);
bool collector_wants_large_compaction(const struct collector *collector);

/* ---- Under the collection lock ---- */

/* Leaves the latency mode as it is. */
void collector_retune(struct collector *collector, const struct tuning *tuning, size_t limit_bytes);

/* What would be committed now under another limit, since the work stacks are sized by it. */
size_t collector_committed_bytes_under(const struct collector *collector, size_t committed_bytes,
                                       size_t limit_bytes);

/* While the budgets are suspended none calls for a collection, a cycle neither pauses nor ends, and nobody
 * assists it. Each call moves the epoch on. */
void collector_suspend_budgets(struct collector *collector, bool is_suspended);

/* For a program that has gone quiet: the young budgets and the nurseries in use start small again. */
void collector_shrink_budgets(struct collector *collector);

#endif
