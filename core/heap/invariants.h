/* What must hold of the heap's structures between collections, as checks that end the process.
 *
 * None reads an object, so debug builds afford them in every pause; Verify runs them in any build. For the
 * leader, in a pause. */
#ifndef CORE_HEAP_INVARIANTS_H
#define CORE_HEAP_INVARIANTS_H

#include "core/heap/nursery.h"

void region_check(const struct space *space, const struct region *region);
void nursery_check(const struct space *space, const struct nursery *nursery);

/* Also recounts the arena's granules, vacancies and large blocks. */
void arena_check(const struct space *space, struct arena *arena);

/* All of those, and the totals against the regions and large blocks that they sum up. */
void space_check(const struct space *space);

#endif
