/* What a collection has found alive among the objects that it looked at, and where each will be afterwards.
 * It costs nothing unless an observer asks. For the leader, during EVENT_SURVIVORS_FOUND. */
#ifndef CORE_OBSERVE_SURVIVORS_H
#define CORE_OBSERVE_SURVIVORS_H

#include "core/heap/region_lists.h"

struct trace;

struct survivors {
    const struct region_list *regions; /* NULL: all */
    bool are_in_starts;                /* that bitmap has them all, even in gen0 */
    /* Returns NULL for a dead object. If there is no function, all are alive and stay where they are. */
    struct object *(*place_of)(const struct trace *trace, struct object *object);
    const struct trace *trace;
};

/* Neighbours that stay neighbours, by their addresses from before the collection. */
struct survivor_run {
    uintptr_t from, to;
    intptr_t distance_bytes;
};

typedef void run_visitor(struct survivor_run run, void *context);

void survivors_visit(const struct space *space, const struct survivors *survivors, run_visitor *visit,
                     void *context);

#endif
