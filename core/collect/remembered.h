/* What refers into a gen2 region, so that it can be emptied in a short pause.
 *
 * A background cycle starts by tracking every gen2 region. Whoever scans a gen2 slot that refers into another
 * tracked region logs the slot's card there. Replaying the log into the card table lets a young collection
 * evacuate the region. Cards may be stale without harm, which slot addresses may not. A region that proves
 * dense or popular is no longer tracked, so the logs stay small.
 *
 * For the holder of the collection lock; the barrier may read `tracked`. */
#ifndef CORE_COLLECT_REMEMBERED_H
#define CORE_COLLECT_REMEMBERED_H

#include "core/heap/space.h"

struct card_log {
    uint32_t count, capacity;
    uintptr_t cards[];
};

ALWAYS_INLINE bool is_tracked(const struct space *space, const void *address) {
    return load_relaxed(table_entry(space->tracked, address_of(address), REGION_SHIFT));
}

void remembered_track(struct space *space, struct region *region);
void remembered_untrack(struct space *space, struct region *region);
void remembered_append(struct space *space, struct region *region, uintptr_t card);

/* `slot`, in gen2, refers to `target`, in gen2. */
ALWAYS_INLINE void remembered_note(struct space *space, const void *slot, const struct object *target) {
    if ((address_of(slot) ^ address_of(target)) >> REGION_SHIFT && is_tracked(space, target))
        remembered_append(space, region_at(space, address_of(target)),
                          round_down(address_of(slot), CARD_BYTES));
}

/* In a pause: sets the logged cards, and stops tracking the region. */
void remembered_replay(struct space *space, struct region *region);

#endif
