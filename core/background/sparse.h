/* The sparse regions that a sweep found, which are emptied a few in each pause, the sparsest first.
 *
 * Until its turn comes or it is given up, such a region is neither allocated from nor copied into. Sweepers
 * add to the queue; the rest is for whoever has parked the markers. */
#ifndef CORE_BACKGROUND_SPARSE_H
#define CORE_BACKGROUND_SPARSE_H

#include "core/heap/region_lists.h"
#include "core/trace/trace.h"

struct sparse_queue {
    struct region_list list;
    size_t taken_count; /* from the front */
};

/* Some regions for one pause to empty. Every reference into them from the rest of gen2 has its card, or leads
 * to a popular object. */
struct sparse_batch {
    struct region **regions;
    size_t count;
    size_t live_bytes;
};

static inline bool sparse_is_empty(const struct sparse_queue *queue) {
    return queue->taken_count == queue->list.count;
}

/* What to empty: the regions that are worth it by `waste`, and as many more as win back `needed_bytes`.
 */
struct sparse_choice {
    double waste;
    size_t needed_bytes;
    size_t refilled_bytes; /* see struct plan */
    size_t step_bytes;     /* that one step can move */
    size_t pin_room_bytes; /* that the young generations want */
};

/* After the sweep: tracks the regions that are to be emptied, and gives up the others. */
void sparse_track(struct sparse_queue *queue, struct space *space, const struct sparse_choice *choice);

/* In a pause, once the written pages are logged. It takes at least one region, unless none is left. */
struct sparse_batch sparse_take_batch(struct sparse_queue *queue, struct space *space, size_t wanted_bytes);

/* For the leader, once the batch is condemned: pins the objects of it that must stay. */
void sparse_pin_popular(const struct sparse_batch *batch, struct trace *young);

/* Lets the regions that are still queued be allocated from instead. */
void sparse_give_up(struct sparse_queue *queue, struct space *space);

#endif
