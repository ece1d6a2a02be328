/* The tuning and the budgets in force, and what the allocators see of them: gen0's budget, and gen2's
 * trigger.
 *
 * Any thread may enter, and none waits for a collection. Only the holder of the collection lock changes
 * anything but the latency mode, so it may read a value and write it back later. */
#ifndef CORE_COLLECT_BUDGETING_H
#define CORE_COLLECT_BUDGETING_H

#include "core/heap/space.h"
#include "core/policy/budgets.h"

struct budgeting {
    struct space *space;
    struct lock lock; /* guards the rest */
    struct tuning tuning;
    struct budgets budgets;
    size_t old_trigger_bytes; /* also read without the lock, as are the rest */
    size_t direct_limit_bytes;
    bool is_suspended;  /* see collector_suspend_budgets */
    bool has_compacted; /* a step has emptied regions since the last sweep; atomic */
    uint64_t epoch;
};

void budgeting_init(struct budgeting *budgeting, struct space *space, const struct tuning *tuning);

struct tuning budgeting_tuning(struct budgeting *budgeting);

/* The lower of the setting and what other processes leave; SIZE_MAX if there is neither. */
size_t budgeting_soft_limit_bytes(struct budgeting *budgeting);

struct heap_state budgeting_measure(struct budgeting *budgeting);

struct budgets budgeting_get(struct budgeting *budgeting);

/* Takes what policy has learnt, and puts the budgets that follow from it in force. */
void budgeting_settle(struct budgeting *budgeting, struct budgets budgets);

/* After a pause, or a change of the cycle's state, on which the trigger depends. */
void budgeting_refresh(struct budgeting *budgeting);

void budgeting_retune(struct budgeting *budgeting, const struct tuning *tuning);
bool budgeting_set_latency_mode(struct budgeting *budgeting, enum latency_mode mode);
void budgeting_suspend(struct budgeting *budgeting, bool is_suspended);

/* See fullness.h. */
double budgeting_waste(struct budgeting *budgeting);

#endif
