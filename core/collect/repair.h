/* Empties the sparse regions that a background cycle found, a few in each pause, the sparsest first.
 *
 * What refers into them is in their logs (remembered.h), but for the stores that the write watch has seen
 * since. So a repair is a gen1 collection that condemns the regions too, after those are turned into cards.
 * For the holder of the collection lock. */
#ifndef CORE_COLLECT_REPAIR_H
#define CORE_COLLECT_REPAIR_H

#include "core/collect/watch.h"

struct repair_queue {
    struct region **next, **end; /* all tracked when queued; some may have stopped being */
    double ns_per_byte;          /* measured; 0 at first */
};

/* Queues the regions if emptying them pays, and else gives them up. */
void repair_plan(struct collector *collector, struct repair_queue *queue, struct region **regions,
                 size_t count);

/* A page_scanner that logs the references into tracked regions. */
void repair_log_pages(struct worker *worker, uintptr_t from, uintptr_t to);

/* One pause. Returns its length, or 0 if an impatient stop failed. */
uint64_t repair_some(struct collector *collector, struct repair_queue *queue, bool impatient);

/* Lets the regions that are still queued be allocated from instead. */
void repair_give_up(struct collector *collector, struct repair_queue *queue);

#endif
