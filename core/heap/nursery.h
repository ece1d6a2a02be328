/* A nursery: one processor's share of gen0 and of the pinned space, and the contexts that allocate from it.
 *
 * A thread takes a span of gen0 under the nursery's lock, then zeroes it a little at a time with no lock,
 * just before use. A context always ends in a zero word, so gen0 can be walked without fillers.
 *
 * Running threads allocate; the functions under "In a pause" are the collector's. */
#ifndef CORE_HEAP_NURSERY_H
#define CORE_HEAP_NURSERY_H

#include "core/heap/gaps.h"

/* Laid out as .NET's, whose compiled code bumps `next`. The host owns it, zeroed at first. */
struct allocation_context {
    uintptr_t next;      /* address of the next object */
    uintptr_t limit;     /* which `next` may not pass */
    int64_t small_bytes; /* allocated by this thread, counting up to `limit` */
    int64_t large_bytes;
    uintptr_t span_end;
    struct nursery *nursery; /* the span's */
};

struct nursery {
    _Alignas(UNSHARED_BYTES) struct lock lock; /* guards the rest */
    unsigned index, arena_index;
    size_t budget_bytes;
    size_t allocated_bytes;   /* in gen0 since the last collection; read without the lock */
    struct gap open_gap;      /* where the next span comes from */
    struct gap pinned;        /* where the next pinned object goes */
    struct region *gen0;      /* in use */
    struct region *with_gaps; /* those of gen0 that were left with pinned objects */
    struct region *spare;     /* emptied by a collection, and still in this processor's cache */
    size_t spare_count;
};

ALWAYS_INLINE bool nursery_has_budget(const struct nursery *nursery) {
    return load_relaxed(&nursery->allocated_bytes) < load_relaxed(&nursery->budget_bytes);
}

/* Allocates from the context's span, zeroing up to `ahead_bytes` ahead. NULL if the span is used up. */
struct object *context_allocate(const struct space *space, struct allocation_context *context, size_t bytes,
                                size_t ahead_bytes);

/* How long a span for an object of `bytes` would be. */
size_t context_span_bytes(const struct nursery *nursery, size_t bytes);

/* Gives the context a new span that fits `bytes`. Returns false if there is no memory. */
bool context_take_span(struct space *space, struct allocation_context *context, struct nursery *nursery,
                       size_t bytes);

/* Leaves the context empty. For its own thread, or a pause. */
void context_retire(struct allocation_context *context);

/* A zeroed gen2 object that never moves. NULL if there is no memory. */
struct object *nursery_allocate_pinned(struct space *space, struct nursery *nursery, size_t bytes);

/* Gives the space its nurseries, one at each of the places. Returns false if there is no memory. */
bool nurseries_create(struct space *space, struct places places);

#define for_each_nursery(each, space)                                                                        \
    for (struct nursery * (each) = (space)->nurseries;                                                       \
         (each) < (space)->nurseries + (space)->nursery_places.count; (each)++)

/* Returns the spare regions to the pool. */
void nursery_release_spares(struct space *space, struct nursery *nursery);

/* ---- In a pause ---- */

/* Straight after a collection: whether an object of `bytes` fits between the pinned objects of gen0. */
bool nursery_has_gap(const struct space *space, const struct nursery *nursery, size_t bytes);

/* Hands gen0 over to the collection, as a list. */
struct region *nursery_surrender_gen0(struct nursery *nursery);

/* Takes back a region of gen0, with the survivors that its starts and traced bytes show. For any worker. */
void nursery_keep_gen0(struct space *space, struct nursery *nursery, struct region *region);

#endif
