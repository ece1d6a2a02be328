/* See pinned_block.h. */
#include "core/heap/pinned_block.h"

void pinned_block_retire(struct space *space, struct pinned_block *block) {
    size_t unused_bytes = block->end - block->next;
    if (unused_bytes) {
        struct region *region = region_at(space, block->next);
        struct nursery *nursery = &space->nurseries[region->nursery];
        lock_acquire(&nursery->lock);
        region->live_bytes -= (uint32_t)unused_bytes;
        lock_release(&nursery->lock);
        if (space_is_being_marked(space))
            subtract_relaxed(&region->traced_bytes, (uint32_t)unused_bytes);
        totals_enter(&space->totals, AREA_PINNED, -unused_bytes);
        totals_add(&space->totals, allocated_bytes, -unused_bytes);
    }
    *block = (struct pinned_block){0};
}
