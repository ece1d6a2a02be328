/* The large space: blocks of one object each, with best-fit free lists that coalesce.
 *
 * Blocks are described outside the heap, so free ones need no committed memory. They tile
 * [large_bottom, end) of each arena and start on a bitmap word. Any thread may enter unless a function says
 * otherwise; each takes the arena's lock itself, unless it says that the caller does. */
#ifndef CORE_HEAP_LARGE_H
#define CORE_HEAP_LARGE_H

#include "core/heap/commit.h"

/* Work stacks name a piece of an object in a limited number of bits. */
#define MAX_OBJECT_BYTES ((size_t)1 << 38)

enum large_state {
    LARGE_FREE,
    LARGE_RESERVED, /* being zeroed: no collection sees it */
    LARGE_IN_USE,
};

struct large_block {
    uintptr_t start;
    size_t bytes;
    struct large_block *lower, *higher;
    struct large_block *bin_previous, *bin_next;
    uintptr_t dirty_from, dirty_to; /* the part that is not known to be zero */
    size_t gap_bytes;               /* of a free block: what counts as fragmentation */
    enum large_state state;
    bool has_references;
    bool immovable;
};

ALWAYS_INLINE uintptr_t large_block_end(const struct large_block *block) {
    return block->start + block->bytes;
}

ALWAYS_INLINE enum area large_block_area(const struct large_block *block) {
    return block->immovable ? AREA_PINNED : AREA_LARGE;
}

/* There is room for a header even in a heap that has none. */
ALWAYS_INLINE struct object *large_object(const struct large_block *block) {
    return object_at(block->start + HEADER_BYTES);
}

/* Allocation is three steps, so that a thread may let collections run during the second. */
struct large_block *large_reserve(struct space *space, unsigned arena_index, size_t bytes,
                                  bool has_references);
void large_zero(const struct space *space, const struct large_block *block);
struct object *large_publish(struct space *space, struct large_block *block, bool immovable);

/* Whether a thread is at the second step, with a block that no collection can move. */
bool large_has_reserved(struct space *space);
/* In the child of a fork, where those threads are gone. */
void large_forget_reserved(struct space *space);

/* Whether large_reserve would succeed now, leaving injected failures aside. */
bool large_has_room(struct space *space, size_t bytes);

/* After space_adopt_marks: frees the blocks that have no start bit and clears the marks. It looks at up to
 * `count` blocks in use, from `*position` (NULL at first), and returns false when the arena is done.
 * One thread at a time sweeps an arena. */
bool large_sweep(struct space *space, struct arena *arena, struct large_block **position, size_t count);

/* Lets a block change places with the free one above it. The caller holds the lock, and moves the bytes. */
void large_swap_with_gap(struct space *space, struct arena *arena, struct large_block *block);

/* Gives up free, uncommitted addresses at the bottom of the space. The caller holds the lock. */
void large_retreat(struct space *space, struct arena *arena);

void large_destroy(struct space *space);

#endif
