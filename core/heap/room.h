/* The one answer to "how much is there, and how much room is left?"
 *
 * Room is whatever the commit account would grant, so it leaves out what work stacks, handles and the
 * collector's reserve take of the limit. Any thread may ask; the answers are exact only in a pause. */
#ifndef CORE_HEAP_ROOM_H
#define CORE_HEAP_ROOM_H

#include "core/heap/nursery.h"
#include "core/policy/plan.h"

struct area_sizes {
    size_t object_bytes[AREA_COUNT];
    size_t free_bytes[AREA_COUNT];       /* around the objects */
    size_t fragmented_bytes[AREA_COUNT]; /* the same, without what follows the last object of each region */
};

struct area_sizes space_sizes(const struct space *space);

/* Gen2's objects, whatever their area. */
static inline size_t old_bytes(const struct area_sizes *sizes) {
    return sizes->object_bytes[AREA_GEN2] + sizes->object_bytes[AREA_LARGE] +
           sizes->object_bytes[AREA_PINNED];
}

/* What has entered the generation since it was last collected. */
size_t space_entered_bytes(const struct space *space, enum generation generation);
size_t space_allocated_bytes(const struct space *space);

/* Of the regions that gen0 and gen1 are in, roughly. */
size_t space_young_footprint_bytes(const struct space *space);
/* Of gen2's regions and large blocks. */
size_t space_old_footprint_bytes(const struct space *space);

/* What the program could still fill if gen0 were empty, under the limit and within the reservation. */
size_t room_bytes(const struct space *space);
/* The same under another limit, and negative past it. */
double room_under_bytes(const struct space *space, size_t limit_bytes);
/* Besides that: between gen2's objects, where survivors could still be copied. */
size_t room_in_old_gaps_bytes(const struct space *space);

/* In a pause: how many regions the collector is sure to get, having tried to make that `wanted`. */
size_t room_for_copies(struct space *space, size_t wanted_regions);

/* In a pause, straight after a collection: whether the program can have what it needs. */
bool room_fits(struct space *space, struct need need);

/* Whether the program is sure to get so much in small objects and so much in large ones, of any sizes and
 * kinds, if nothing is trimmed meanwhile. Opens the addresses for them, since the system may refuse that
 * later. */
bool room_is_certain(struct space *space, size_t small_bytes, size_t large_bytes);

/* No object bigger than this can ever fit. */
size_t room_for_largest_object(const struct space *space);

#endif
