/* Lets one thread place several small objects in the pinned space for the price of one allocation.
 *
 * A block is allocated as if it were a single object, and so is zeroed and counted as alive. It must be
 * retired in every pause, which keeps a cycle's state the same for all of its objects. Blocks grow only while
 * the thread uses them up, so at most half of what it takes goes unused. */
#ifndef CORE_HEAP_PINNED_BLOCK_H
#define CORE_HEAP_PINNED_BLOCK_H

#include "core/heap/nursery.h"

/* Starts zeroed. */
struct pinned_block {
    uintptr_t next, end; /* as the addresses of objects */
    size_t bytes;
};

/* How much to allocate for the next block, whose first object has `bytes`. */
static inline size_t pinned_block_next_bytes(const struct pinned_block *block, size_t bytes) {
    enum { MAX_BLOCK_BYTES = 1 << 10 };
    return larger(smaller(2 * block->bytes, MAX_BLOCK_BYTES) / bytes, 1) * bytes;
}

/* NULL if it does not fit. */
ALWAYS_INLINE struct object *pinned_block_take(const struct space *space, struct pinned_block *block,
                                               size_t bytes) {
    struct object *object = object_at(block->next);
    if (block->next + bytes > block->end)
        return NULL;
    block->next += bytes;
    if (space_is_being_marked(space))
        bitmap_set_shared(space->map.marks, object);
    bitmap_set_shared(space->map.starts, object);
    return object;
}

/* Takes the unused part off the counts, and leaves the block zeroed. For its thread, or in a pause. */
void pinned_block_retire(struct space *space, struct pinned_block *block);

#endif
