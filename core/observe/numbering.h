/* Numbers the objects in the order of their addresses, in 0.1% of the heap's size and without touching them.
 * For the leader, after a blocking collection of gen2, when the bitmap of starts has every object. It is
 * valid until that pause ends. */
#ifndef CORE_OBSERVE_NUMBERING_H
#define CORE_OBSERVE_NUMBERING_H

#include "core/heap/space.h"

struct numbering {
    const struct space *space;
    struct region_numbers **regions; /* by index; NULL for a free one */
    size_t count;
};

/* Returns false if there is no memory. After that too, the numbering must be released. */
bool numbering_take(struct numbering *numbering, const struct space *space);
void numbering_release(struct numbering *numbering);

/* From 0. Returns false if no object starts there. */
bool numbering_find(const struct numbering *numbering, const struct object *object, size_t *number);

#endif
