/* A blocking collection of every generation: mark, sweep, and slide where that pays. It needs no spare
 * memory. For the leader, in a pause. */
#ifndef CORE_COLLECT_FULL_H
#define CORE_COLLECT_FULL_H

#include "core/collect/collector.h"

void collect_full(struct collector *collector);

/* Shared with the background cycle. */

/* Gen2's objects, whatever their area, in bytes. */
size_t old_bytes(const struct heap_sizes *sizes);

/* How much of the heap a full collection might have to scan. */
size_t traceable_bytes(const struct collector *collector);

/* See choose_thrift. */
unsigned old_thrift(struct collector *collector);

/* Before gen2's regions are swept: nothing goes on allocating from them. */
void old_close_regions(struct collector *collector);

/* After space_adopt_marks: accounts for a region of gen2 or the pinned space, and clears its marks. Returns
 * false if it was empty, and is now free. */
bool old_sweep_region(struct space *space, struct region *region);

/* Lets a swept region that stays as it is be allocated from. */
void old_reopen_region(struct space *space, struct region *region);

#endif
