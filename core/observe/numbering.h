/* Numbers the objects in the order of their addresses, in 2.3% of the heap's size and without touching them.
 * For the leader, and valid until its pause ends. */
#ifndef CORE_OBSERVE_NUMBERING_H
#define CORE_OBSERVE_NUMBERING_H

#include "core/heap/space.h"

struct numbering {
    const struct space *space;
    struct region_numbers **regions; /* by index; NULL where no object starts */
    size_t count;
    bool is_short_of_memory;
};

/* Returns false if there is no memory. After that too, the numbering must be released. */
bool numbering_take(struct numbering *numbering, const struct space *space);
void numbering_release(struct numbering *numbering);

/* From 0. Returns false if no object starts there. */
bool numbering_find(const struct numbering *numbering, const struct object *object, size_t *number);

#endif
