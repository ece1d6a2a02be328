/* Which regions are worth emptying. Pure functions; `fullness` is a region's share of live bytes, 0 to 1. */
#ifndef CORE_POLICY_COMPACTION_H
#define CORE_POLICY_COMPACTION_H

#include "core/policy/tuning.h"

enum { MAX_STRICTNESS = 9 };

/* How little waste to tolerate, 0 to 9: what ConserveMemory asks for, or more as the room under a limit runs
 * out. */
unsigned choose_strictness(unsigned conserve_memory, size_t room_bytes, size_t footprint_bytes);

/* A young region this full is promoted where it is. */
bool region_is_dense(double fullness);

/* What holds a region in place. */
struct pins {
    uint32_t count, bytes; /* of the objects that are pinned */
    uint32_t cards;        /* that lead to them */
};

/* Whether a region that is emptied around these pins may be young, where its gaps are soon filled again.
 * Otherwise it grows older. */
bool pins_may_be_young(struct pins pins, size_t region_bytes, unsigned strictness);

/* Room around pins, in each young generation. */
struct pin_room {
    size_t bytes[GEN2];
};

/* Gives the room of one such region to the youngest generation that still wants some, or else to gen2. */
enum generation pin_room_give(struct pin_room *wanted, size_t bytes);

/* A gen2 region this empty is emptied when gen2 is compacted. */
bool region_is_sparse(double fullness, unsigned strictness);

/* The same for compaction in steps, where each byte moved lengthens a pause. */
bool region_is_worth_a_step(double fullness, unsigned strictness);

/* Its gaps are offered for survivors and pinned objects. */
bool region_has_useful_gaps(double fullness);
/* Failing that: they are offered for survivors, when the memory goal calls for it. */
bool region_has_small_gaps(double fullness);

/* Short of room, filling gaps is cheaper than compacting. But the young generations and large objects need
 * whole regions, so this much must be won back. */
size_t compaction_needed_bytes(size_t room_bytes, size_t gap_bytes);

/* Moving anything in gen2 means visiting every reference in the heap, so it must win enough back. */
bool compaction_pays(size_t reclaimable_bytes, size_t footprint_bytes, unsigned strictness);

#endif
