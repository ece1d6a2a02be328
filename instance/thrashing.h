/* Says so when the program does little but collect, and has an allocation fail if OverheadLimit asks for
 * that. */
#ifndef INSTANCE_THRASHING_H
#define INSTANCE_THRASHING_H

#include "core/observe/record.h"
#include "core/policy/timer.h"

struct instance;

/* Starts zeroed. Under the collection lock. */
struct thrashing {
    struct overhead_window window;
    uint64_t searched_ns; /* for gen2's gaps since it was last collected: the most by any thread; atomic */
    uint64_t swept_ns;    /* the sum of those */
    bool has_warned;
    bool must_refuse; /* the next allocation that needs more memory; atomic */
};

/* Once a collection of gen2 is published. */
void thrashing_note_collection(struct instance *instance, const struct collection_record *record);

/* Any thread. True once for each time that the limit was passed. */
static inline bool thrashing_refuses(struct thrashing *thrashing) {
    return load_relaxed(&thrashing->must_refuse) && exchange_ordered(&thrashing->must_refuse, false);
}

#endif
