/* Counts committed memory against the hard limit, by the granule with its share of the side tables.
 *
 * The count never passes the limit, unless the limit is lowered under it. Any thread may enter; functions
 * that take an arena need its lock. */
#ifndef CORE_HEAP_COMMIT_H
#define CORE_HEAP_COMMIT_H

#include "core/heap/space.h"

/* Covers the byte tables of regions and granules, and a place in each list of regions. */
enum { REGION_ENTRIES_BYTES = 48 };

enum {
    GRANULE_TABLE_BYTES = 3 * (GRANULE_BYTES / HEAP_BYTES_PER_BITMAP_BYTE) +
                          3 * (GRANULE_BYTES >> CARD_BYTE_SHIFT) + (GRANULE_BYTES >> WATCH_SHIFT) +
                          REGIONS_PER_GRANULE * (sizeof(struct region) + REGION_ENTRIES_BYTES),
    GRANULE_COST_BYTES = GRANULE_BYTES + GRANULE_TABLE_BYTES,
};

enum requester {
    FOR_PROGRAM,       /* must leave the collector's reserve alone, and meets injected failures */
    FOR_COLLECTOR,     /* may have all that the limit allows */
    FOR_RESERVED_ROOM, /* the collector made sure of the room beforehand, and cannot turn back */
};

bool commit_charge(struct space *space, size_t bytes, enum requester requester);
void commit_refund(struct space *space, size_t bytes);

/* What may still be charged without giving anything back. */
size_t commit_headroom_bytes(const struct space *space, enum requester requester);

/* How far the count is past what the program may have. */
size_t commit_excess_bytes(const struct space *space);

/* Counts a request for memory, and tells whether an injected failure falls on it. */
bool commit_failure_is_due(struct space *space);

ALWAYS_INLINE bool granule_is_committed(const struct space *space, uintptr_t address) {
    return *table_entry(space->committed, address, GRANULE_SHIFT);
}

ALWAYS_INLINE struct granule *granule_at(const struct space *space, uintptr_t address) {
    return &space->granules[(address - space->map.base) >> GRANULE_SHIFT];
}

/* Commits the granules that overlap [from, to), all or none. */
bool granules_commit(struct space *space, struct arena *arena, uintptr_t from, uintptr_t to,
                     enum requester requester);
void granules_add_user(struct space *space, struct arena *arena, uintptr_t from, uintptr_t to);
void granules_remove_user(struct space *space, struct arena *arena, uintptr_t from, uintptr_t to);

/* Gives the system the pages of regions that are free, and those of their bitmaps. They stay committed. */
void range_discard(const struct space *space, uintptr_t from, size_t bytes);

/* Returns a granule with no user to the system. */
void granule_discard(struct space *space, struct arena *arena, uintptr_t granule);

#endif
