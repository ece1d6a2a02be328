/* A nursery: one processor's share of gen0 and of the pinned space, and the contexts that allocate from it.
 *
 * A thread takes a span of gen0 under the nursery's lock, then zeroes it a little at a time with no lock,
 * just before use. A context always ends in a zero word, so gen0 can be walked without fillers. Its spans
 * start short, grow while it uses them up, and shrink at each pause, so a thread that allocates little holds
 * little of the budget.
 *
 * The regions of gen0 that hold pins are listed in their arena, and any nursery may take one. Their gaps are
 * used before fresh regions, the smallest that fits first. So new pins settle among the old.
 *
 * Running threads allocate; the functions under "In a pause" are the collector's. */
#ifndef CORE_HEAP_NURSERY_H
#define CORE_HEAP_NURSERY_H

#include "core/heap/gap_bins.h"

/* Laid out as .NET's, whose compiled code bumps `next`. The host owns it, zeroed at first. */
struct allocation_context {
    uintptr_t next;      /* address of the next object */
    uintptr_t limit;     /* which `next` may not pass */
    int64_t small_bytes; /* allocated by this thread, counting up to `limit` */
    int64_t large_bytes;
    union {
        uintptr_t span_end;
        struct filler *filler; /* while allocation is direct: see direct.h */
    };
    /* .NET leaves one word for these. */
    uintptr_t span_doublings : 4;       /* of the least length, for its next span */
    uintptr_t last_nursery : 11;        /* that it allocated from, counting from 1; or 0 */
    uintptr_t spare_registrations : 49; /* the address of the first, or 0: see instance/allocate.c */
};

struct nursery {
    _Alignas(UNSHARED_BYTES) struct lock lock; /* guards the rest */
    unsigned index, arena_index;
    struct gap open_gap;     /* where the next span of a fresh region comes from */
    struct gap between_pins; /* the same for a region with pins */
    struct gap_search pinned_search;
    struct gap pinned;    /* where the next pinned object goes */
    struct region *gen0;  /* in use */
    struct region *spare; /* emptied by a collection, and still in this processor's cache */
    size_t spare_count;
    size_t taken_bytes;       /* in spans, since the last collection; atomic */
    struct gap_finder finder; /* of gaps between pins */
    struct old_source {       /* for direct allocation: a region with gaps, and a fresh one */
        struct gap_search rest;
        double free_share;
    } old_sources[2];
    size_t uncharged_bytes;                /* of their ranges, to gen2's budget */
    _Alignas(UNSHARED_BYTES) bool is_open; /* see nursery_in_use_near; atomic, and read from afar */
};

/* All threads draw on the one budget. */
ALWAYS_INLINE size_t gen0_spent_bytes(const struct space *space) {
    return load_relaxed(&space->gen0.allocated_bytes) + load_relaxed(&space->gen0.charged_bytes);
}

ALWAYS_INLINE bool gen0_is_spent(const struct space *space, const struct nursery *nursery) {
    return gen0_spent_bytes(space) >= load_relaxed(&space->gen0.budget_bytes) ||
           load_relaxed(&nursery->taken_bytes) >= load_relaxed(&space->gen0.one_nursery_bytes);
}

/* Between two collections only so many nurseries are in use: the first that threads ask for, and one on any
 * node that would have none. Returns the one to allocate from at place `home`, which is on the same node. */
struct nursery *nursery_in_use_near(struct space *space, unsigned home);

/* Whether its thread has allocated much over the last few pauses. */
ALWAYS_INLINE bool context_is_busy(const struct allocation_context *context) {
    enum { BUSY_DOUBLINGS = 3 };
    return context->span_doublings >= BUSY_DOUBLINGS;
}

/* In a pause: which share of the roots its thread belongs to. A busy thread's is that of the worker beside
 * it, which has its objects near. The others go by any `number` that spreads them. */
ALWAYS_INLINE unsigned context_root_share(const struct space *space, const struct allocation_context *context,
                                          size_t number, unsigned share_count) {
    if (!context->last_nursery || !context_is_busy(context))
        return (unsigned)(number % share_count);
    return ((unsigned)context->last_nursery - 1) * share_count / space->nursery_places.count;
}

/* A span also holds the header and the null type word that end it. */
ALWAYS_INLINE size_t least_span_bytes(size_t object_bytes) {
    return object_bytes + 2 * (size_t)WORD_BYTES;
}

ALWAYS_INLINE bool context_span_fits(const struct allocation_context *context, size_t bytes) {
    return context->next + bytes + WORD_BYTES <= context->span_end;
}

/* Allocates from the context's span, zeroing up to `ahead_bytes` ahead. NULL if the span is used up. */
struct object *context_allocate(const struct space *space, struct allocation_context *context, size_t bytes,
                                size_t ahead_bytes);

/* The same, but what follows the object's first cache line may hold anything. */
struct object *context_allocate_unzeroed(const struct space *space, struct allocation_context *context,
                                         size_t bytes);

/* How long the context's next span should be, for an object of `bytes`. Only that object can take it past
 * `limit_bytes`. */
size_t context_span_bytes(const struct space *space, const struct allocation_context *context, size_t bytes,
                          size_t limit_bytes);

/* After it has taken one of that length: the next may be longer. */
void context_lengthen_spans(const struct space *space, struct allocation_context *context);

/* Gives the context a new span that fits `bytes`, of `span_bytes` if it can. Returns false if there is no
 * memory. */
bool context_take_span(struct space *space, struct allocation_context *context, struct nursery *nursery,
                       size_t bytes, size_t span_bytes);

/* Both leave the context empty. The first is for a thread that ends, and must not overlap a pause. */
void context_retire(struct space *space, struct allocation_context *context);
void context_retire_in_pause(struct space *space, struct allocation_context *context);

ALWAYS_INLINE size_t least_pinned_gap_bytes(size_t object_bytes) {
    return larger(object_bytes + WORD_BYTES, MIN_GAP_BYTES);
}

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

/* Hands gen0 over to the collection, as a list, and closes the nursery. */
struct region *nursery_surrender_gen0(struct space *space, struct nursery *nursery);

/* Takes back a region of gen0, with the survivors that its starts and traced bytes show. For any worker. */
void gen0_keep_region(struct space *space, struct region *region);

#endif
