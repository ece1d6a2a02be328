/* See direct.h. */
#include "core/heap/direct.h"

#include "core/heap/cards.h"
#include "core/heap/edges.h"
#include "core/heap/pool.h"
#include "core/heap/region_lists.h"
#include "core/heap/touching.h"

#include <stdlib.h>

/* An object that fits no gap in so many ranges gets fresh room, and leaves the others to smaller ones. */
enum { MAX_RANGES_PASSED = 4 };

/* One allocation in so many bytes is noted, so the samples reach back as far as a usual gen0 does. Each is
 * the object over the latest of a thread's probes, whose spacing is prime so that no pattern keeps in step.
 * Chosen by count, small objects would stand for far more bytes than they have. */
enum { BYTES_PER_SAMPLE = 128 << 10, BYTES_PER_PROBE = 4093 };

/* A context's state, beside what the inline allocator needs. */
struct filler {
    struct gap gap;       /* being filled; its stretch is from `gap.from` to the context's limit */
    size_t listed_bytes;  /* that are not in the totals yet */
    size_t charged_bytes; /* see direct_take_charged_bytes */
    size_t probe_bytes;   /* to list before the next probe */
    uintptr_t sample;     /* the object over the last one */
    uintptr_t prefetched_to;
    uint64_t searched_ns;
    struct gap_finder finder;
};

void direct_set(struct space *space, bool is_direct) {
    require_paused(space);
    if (is_direct && !space->is_direct)
        direct_take_survival(space); /* the samples are too old */
    space->is_direct = is_direct;
    add_relaxed(&space->pause_number, 1);
}

/* ---- Listing ---- */

/* The bits of [from, to) in the word of `block`. */
ALWAYS_INLINE uint64_t bits_within(uintptr_t block, uintptr_t from, uintptr_t to) {
    return (from > block ? -bitmap_bit(from) : UINT64_MAX) &
           (to < block + BLOCK_BYTES ? bitmap_bit(to) - 1 : UINT64_MAX);
}

ALWAYS_INLINE void watch_if_unmarked(void *context, struct edge edge) {
    const struct space *space = context;
    const struct object *target = edge_target(space, edge);
    if (target && !bitmap_test(space->map.marks, target))
        watch_set(space, edge.place);
}

/* A marker that takes a written page passes over the objects that it has no start bits for. Those are set
 * before the slots are read here, so a store that the marker misses in that way is seen by this thread. */
static NEVER_INLINE void show_to_cycle(struct space *space, uintptr_t from, uintptr_t to, uintptr_t limit) {
    for (uintptr_t block = round_down(from, BLOCK_BYTES); block < limit; block += BLOCK_BYTES)
        and_relaxed(bitmap_word(space->map.marks, block),
                    load_relaxed(bitmap_word(space->map.starts, block)) | ~bits_within(block, from, limit));
    add_ordered(&region_at(space, from)->traced_bytes, (uint32_t)(to - from));
    for (size_t bytes; from < to; from += bytes) {
        const struct object *object = object_at(from);
        bytes = object_bytes(object);
        if (type_is_simple(object->type, false))
            visit_simple_edges(object, object->type, bytes, false, watch_if_unmarked, space);
        else if (object->type->flags & TYPE_NEEDS_SCAN)
            watch_set_range(space, from, from + bytes - space->map.header_bytes);
    }
}

/* Neighbouring gaps may be other threads', so each word of the bitmap is set at once. */
ALWAYS_INLINE void list_stretch(struct space *space, struct allocation_context *context) {
    struct filler *filler = context->filler;
    const struct bitmap starts = space->map.starts;
    uintptr_t from = filler->gap.from + space->map.header_bytes, to = context->next;
    if (!context->limit)
        return;
    for (uintptr_t at = from; at < to;) {
        uint64_t bits = 0;
        uintptr_t block = round_down(at, BLOCK_BYTES), end = smaller(block + BLOCK_BYTES, to);
        for (; at < end; at += object_bytes(object_at(at))) {
            count_work(WORK_WALKED_OBJECT, 1);
            bits |= bitmap_bit(at);
        }
        or_release(bitmap_word(starts, block), bits);
    }
    if (space_is_being_marked(space))
        show_to_cycle(space, from, to, context->limit);
    add_relaxed(&filler->gap.region->live_bytes, (uint32_t)(to - from));
    filler->listed_bytes += to - from;
    filler->gap.from += to - from;
    for (; filler->probe_bytes < to - from; filler->probe_bytes += BYTES_PER_PROBE)
        filler->sample = bitmap_previous(starts, round_down(from, BLOCK_BYTES), from + filler->probe_bytes);
    filler->probe_bytes -= to - from;
    context->small_bytes -= (int64_t)(context->limit - to);
    context->next = context->limit = 0;
}

/* The samples must reach as far back in each thread's work on a large machine as on a small one, so they are
 * further apart there. What is born marked says nothing about survival. */
static void add_to_totals(struct space *space, struct filler *filler) {
    size_t bytes = filler->listed_bytes, before_bytes = totals_add(&space->totals, allocated_bytes, bytes);
    size_t spacing_bytes = BYTES_PER_SAMPLE / 2 * larger(load_relaxed(&space->nurseries_in_use), 2);
    totals_put_back(&space->totals, AREA_GEN2, bytes);
    filler->listed_bytes = 0;
    for (size_t i = before_bytes / spacing_bytes;
         i < (before_bytes + bytes) / spacing_bytes && !space_is_being_marked(space); i++)
        store_relaxed(&space->samples[add_relaxed(&space->sample_count, 1) % SAMPLE_COUNT], filler->sample);
}

void direct_retire(struct space *space, struct allocation_context *context) {
    if (!context->filler)
        return;
    list_stretch(space, context);
    add_to_totals(space, context->filler);
    free(context->filler);
    context->filler = NULL;
}

/* ---- Allocating ---- */

ALWAYS_INLINE bool find_gap(struct space *space, struct filler *filler, size_t bytes) {
    return gap_usable_bytes(filler->gap) >= bytes ||
           gap_finder_take(space, &filler->finder, bytes, MIN_SMALL_GAP_BYTES, &filler->gap);
}

struct object *direct_allocate(struct space *space, struct allocation_context *context, size_t bytes,
                               size_t ahead_bytes) {
    struct filler *filler = context->filler;
    if (context->next + bytes <= context->limit)
        return object_at((context->next += bytes) - bytes);
    if (!filler)
        return NULL;
    list_stretch(space, context);
    if (!find_gap(space, filler, bytes))
        return NULL;
    uintptr_t from = filler->gap.from, object = from + space->map.header_bytes;
    size_t zeroed_bytes = smaller(larger(bytes, ahead_bytes), gap_usable_bytes(filler->gap));
    context->next = object + bytes;
    context->limit = object + zeroed_bytes;
    context->small_bytes += (int64_t)zeroed_bytes;
    if (space_is_being_marked(space)) {
        for (uintptr_t block = round_down(object, BLOCK_BYTES); block < context->limit; block += BLOCK_BYTES)
            or_ordered(bitmap_word(space->map.marks, block), bits_within(block, object, context->limit));
        release_fence();
    }
    space_zero(space, from, from + zeroed_bytes);
    /* The next gaps follow this one, unless it is one that the search has left behind. */
    if (filler->gap.to == filler->finder.search.at) {
        uintptr_t ahead = larger(filler->prefetched_to, from + zeroed_bytes);
        filler->prefetched_to = from + zeroed_bytes + PREFETCHED_BYTES;
        space_prefetch(ahead, excess(filler->prefetched_to, ahead));
    }
    return object_at(object);
}

/* ---- Ranges ---- */

static struct region *take_region(struct space *space, unsigned arena_index, bool is_fresh) {
    struct region *region = is_fresh ? pool_take(space, arena_index, AREA_GEN2, FOR_PROGRAM)
                                     : arena_take_with_gaps(space, arena_index, AREA_GEN2, true);
    if (region)
        region_set_tail(space, region, 0);
    if (region && is_fresh)
        touch_bitmaps(space, region_start(space, region));
    return region;
}

/* The objects that the region has before its first range since the last pause is filled are not new. */
static void note_old_objects(struct space *space, struct region *region) {
    if (region->scratch_pause == space->pause_number)
        return;
    if ((region->has_starts_in_scratch = load_relaxed(&region->live_bytes)))
        bitmap_copy_blocks(space->scratch, space->map.starts, region_start(space, region), REGION_BYTES);
    store_release(&region->scratch_pause, space->pause_number);
}

/* A range ends where an object begins, so that no gap is cut in two, unless that gap is very long. */
static uintptr_t range_end(const struct space *space, struct gap_search rest, size_t range_bytes) {
    uintptr_t cut = rest.at + range_bytes, bound = smaller(cut + 3 * range_bytes, rest.end);
    uintptr_t following = bitmap_next(space->map.starts, cut, bound);
    if (following < bound || bound == rest.end)
        return following < bound ? following - space->map.header_bytes : bound;
    uintptr_t last = bitmap_previous(space->map.starts, round_down(rest.at, BLOCK_BYTES), cut);
    return last < rest.at ? cut : larger(cut, last - space->map.header_bytes + object_bytes(object_at(last)));
}

/* All processors read what has entered gen2, so where there are many, each changes it only in lumps. */
static void charge(struct space *space, struct nursery *nursery, size_t bytes) {
    enum { LUMP_BYTES = 128 << 10 };
    nursery->uncharged_bytes += bytes;
    if (nursery->uncharged_bytes >= LUMP_BYTES || !space->totals.last_tally) {
        totals_charge(&space->totals, GEN2, nursery->uncharged_bytes);
        nursery->uncharged_bytes = 0;
    }
}

static bool take_range(struct space *space, struct filler *filler, struct nursery *nursery,
                       unsigned arena_index, bool is_fresh, size_t range_bytes) {
    struct old_source *source = &nursery->old_sources[is_fresh];
    lock_acquire(&nursery->lock);
    struct region *region =
        source->rest.at < source->rest.end ? NULL : take_region(space, arena_index, is_fresh);
    if (region)
        *source = (struct old_source){gap_search_of(space, region), 1 - region_fullness(region)};
    bool has_range = source->rest.at < source->rest.end;
    if (has_range) {
        note_old_objects(space, region_at(space, source->rest.at));
        uintptr_t at = source->rest.at, end = source->rest.at = range_end(space, source->rest, range_bytes);
        size_t free_bytes = (size_t)((double)(end - at) * source->free_share);
        struct gap_search *search = &filler->finder.search;
        if ((at ^ (search->end - 1)) >> REGION_SHIFT) /* what it has learnt holds for the rest of a region */
            *search = (struct gap_search){0};
        search->at = at, search->end = end, search->prefetched_to = 0;
        filler->prefetched_to = 0;
        filler->charged_bytes += free_bytes;
        charge(space, nursery, free_bytes);
    }
    lock_release(&nursery->lock);
    return has_range;
}

/* Gaps on this node come first, then fresh memory, then the spared gaps and those of other nodes. */
static bool take_ranges(struct space *space, struct filler *filler, struct nursery *nursery, size_t bytes,
                        size_t range_bytes) {
    range_bytes = round_up(larger(range_bytes, 2 * bytes), CACHE_LINE_BYTES);
    unsigned home = nursery->arena_index;
    for (unsigned i = 0;
         i < MAX_RANGES_PASSED && take_range(space, filler, nursery, home, false, range_bytes); i++)
        if (find_gap(space, filler, bytes))
            return true;
    while (take_range(space, filler, nursery, home, true, range_bytes))
        if (find_gap(space, filler, bytes))
            return true;
    for (unsigned i = 0; i < space->arena_count; i++)
        while (take_range(space, filler, nursery, nth_nearest_arena(space, home, i), false, range_bytes))
            if (find_gap(space, filler, bytes))
                return true;
    return false;
}

bool direct_find_room(struct space *space, struct allocation_context *context, struct nursery *nursery,
                      size_t bytes, size_t range_bytes) {
    if (!context->filler && !(context->filler = calloc(1, sizeof(struct filler))))
        return false;
    struct filler *filler = context->filler;
    add_to_totals(space, filler);
    context_lengthen_spans(space, context);
    context->last_nursery = nursery->index + 1;
    uint64_t began_ns = now_ns();
    bool has_room = take_ranges(space, filler, nursery, bytes, range_bytes);
    filler->searched_ns += now_ns() - began_ns;
    return has_room;
}

uint64_t direct_searched_ns(const struct allocation_context *context) {
    return context->filler ? context->filler->searched_ns : 0;
}

size_t direct_take_charged_bytes(struct allocation_context *context) {
    size_t bytes = context->filler ? context->filler->charged_bytes : 0;
    if (bytes)
        context->filler->charged_bytes = 0;
    return bytes;
}

/* ---- Questions ---- */

enum generation apparent_generation(const struct space *space, const struct object *object) {
    const struct region *region = region_at(space, address_of(object));
    bool is_new = space->is_direct && area_at(space, address_of(object)) == AREA_GEN2 &&
                  load_acquire(&region->scratch_pause) == space->pause_number &&
                  !bitmap_test(space->scratch, object);
    return is_new ? GEN0 : generation_at(&space->map, object);
}

void direct_clear_scratch(struct space *space, struct region *region) {
    if (region->has_starts_in_scratch)
        bitmap_clear_blocks(space->scratch, region_start(space, region), REGION_BYTES);
    region->has_starts_in_scratch = false;
    store_relaxed(&region->scratch_pause, 0);
}

double direct_take_survival(struct space *space) {
    require_paused(space);
    size_t count = 0, alive_count = 0;
    for (uintptr_t *sample = space->samples; sample < space->samples + SAMPLE_COUNT; *sample++ = 0) {
        count += *sample != 0;
        alive_count += *sample && bitmap_test(space->map.marks, object_at(*sample));
    }
    return count ? (double)alive_count / (double)count : 1;
}
