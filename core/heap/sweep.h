/* Sweeps the small-object regions of gen2 and the pinned space, for a full collection and for a cycle alike.
 *
 * Once the marks have become the starts, the dead objects are already gone; what is left is the accounting.
 * Each region is swept by one thread, and nobody allocates from it meanwhile. */
#ifndef CORE_HEAP_SWEEP_H
#define CORE_HEAP_SWEEP_H

#include "core/heap/space.h"

/* In a pause, before the regions are swept: the program stops allocating from them. */
void sweep_close_regions(struct space *space);

/* After space_adopt_marks. Returns false if the region was empty, and is now free. */
bool sweep_region(struct space *space, struct region *region);

/* Lets a region whose starts have changed be allocated from, if its gaps are worth it. */
void sweep_reopen_region(struct space *space, struct region *region);

#endif
