/* The work stacks of one trace: their memory, stealing between them, and the end of the trace.
 *
 * A worker leaves the trace when it finds no packet to take and no worker busy. That is sound because one
 * that has joined stays busy until its stack and its packet are both empty, and a thief counts itself busy
 * after it has locked a packet but before it empties it. Until then the owner either sees the packet full or
 * waits for the lock, and so is still busy: the count cannot fall to zero while work changes hands.
 *
 * A packet whose owner has not joined is in nobody's count, so others may leave while a thief holds its lock.
 * That thief then does the work, and the phase waits for it. What stays on the stack of such an owner, or is
 * left at a deadline, is for trace_run to find. tests/models/stealing.pml checks all this but the
 * deadline. */
#ifndef CORE_WORK_STEALING_H
#define CORE_WORK_STEALING_H

#include "core/work/work_stack.h"

struct stack_set {
    struct places places; /* of the stacks */
    struct work_stack *stacks;

    _Alignas(UNSHARED_BYTES) unsigned busy_count; /* atomic */
};

/* After a failure too, it must be destroyed. */
bool stack_set_create(struct stack_set *set, struct places places, size_t capacity);
void stack_set_destroy(struct stack_set *set);

/* These two are for a set that nobody is using. The first drops whatever is on the stacks, and gives their
 * memory back. */
void stack_set_reset(struct stack_set *set, size_t capacity);
bool stack_set_is_empty(const struct stack_set *set);

/* Refills the empty stack `index` from the nearest packet, which may be its own. False if there is none. */
bool steal_once(struct stack_set *set, unsigned index);

/* The leader is busy from before it opens the phase, so no helper can find the trace over before it has
 * begun. A helper that comes once it is over normally stays out: the others have left, and it would trace its
 * stack alone. */
void steal_begin(struct stack_set *set);
bool steal_join(struct stack_set *set);

/* Within a phase. A worker that is busy and has run out of work either becomes idle for good, or waits: then
 * it returns true, busy and with stolen work, or false and idle once the trace is over. */
void steal_become_idle(struct stack_set *set);
bool steal_or_finish(struct stack_set *set, unsigned index);

#endif
