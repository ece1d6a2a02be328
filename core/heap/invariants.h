/* What must hold of the heap's structures between collections, as checks that end the process.
 *
 * None reads an object, so debug builds afford them in every pause; Verify runs them in any build. For the
 * leader, in a pause. */
#ifndef CORE_HEAP_INVARIANTS_H
#define CORE_HEAP_INVARIANTS_H

#include "core/heap/nursery.h"

/* Every region, nursery and arena. Also recounts the granules, vacancies, large blocks and totals. */
void space_check(const struct space *space);

#endif
