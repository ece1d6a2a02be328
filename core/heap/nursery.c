/* See nursery.h. */
#include "core/heap/nursery.h"

#include "core/heap/direct.h"
#include "core/heap/pool.h"
#include "core/heap/region_lists.h"
#include "core/heap/touching.h"
#include "os/pages.h"

#include <string.h>

/* Long spans take the lock less often; short ones waste less of a small budget when threads are many. */
enum { MAX_SPAN_BYTES = 128 << 10, MIN_SPAN_BYTES = 1 << 10, SPANS_PER_BUDGET = 32 };

/* Gaps this small fill a region only when it has enough pins to grow older. */
enum { NEGLIGIBLE_GAP_BYTES = 1 << 10 };

/* Resolving an interior pointer walks about this far at most. */
enum { START_SPACING_BYTES = 8 << 10 };

bool nurseries_create(struct space *space, struct places places) {
    if (!(space->nurseries = allocate_unshared(places.count, sizeof(struct nursery))))
        return false;
    space->nursery_places = places;
    space->totals.last_tally = (unsigned)smaller((places.count - 1) / PROCESSORS_PER_TALLY, MOST_TALLIES - 1);
    for (unsigned i = 0; i < places.count; i++)
        space->nurseries[i] =
            (struct nursery){.lock.rank = RANK_NURSERY, .index = i, .arena_index = place_arena(&places, i)};
    return true;
}

/* A lone thread that has moved to another processor would otherwise take its budget's memory twice. */
static void release_others_spares(struct space *space, const struct nursery *own) {
    for_each_nursery(nursery, space) {
        if (nursery != own && nursery->arena_index == own->arena_index)
            nursery_release_spares(space, nursery);
    }
}

struct nursery *nursery_in_use_near(struct space *space, unsigned home) {
    struct nursery *own = &space->nurseries[home];
    if (load_relaxed(&own->is_open))
        return own;
    if (load_relaxed(&space->nurseries_open) >= load_relaxed(&space->nurseries_in_use)) {
        for_each_nearest(index, &space->nursery_places, home) {
            if (space->nurseries[index].arena_index != own->arena_index)
                break;
            if (load_relaxed(&space->nurseries[index].is_open))
                return &space->nurseries[index];
        }
    }
    if (!exchange_ordered(&own->is_open, true) && add_relaxed(&space->nurseries_open, 1) == 0 &&
        load_relaxed(&space->nurseries_in_use) == 1)
        release_others_spares(space, own);
    return own;
}

/* A context owns the header and the null type word that follow its last object. */
static uintptr_t zeroed_end(const struct allocation_context *context) {
    return context->limit + WORD_BYTES;
}

struct object *context_allocate(const struct space *space, struct allocation_context *context, size_t bytes,
                                size_t ahead_bytes) {
    struct object *object = object_at(context->next);
    uintptr_t next = context->next + bytes;
    if (next > context->limit) {
        if (!context_span_fits(context, bytes))
            return NULL;
        uintptr_t from = zeroed_end(context), to = next + WORD_BYTES;
        if (ahead_bytes)
            to = smaller(round_up(larger(to, from + ahead_bytes), CACHE_LINE_BYTES), context->span_end);
        if ((from ^ to) >= START_SPACING_BYTES)
            bitmap_set_shared(space->map.starts, object);
        space_zero(space, from, to);
        space_prefetch(to, ahead_bytes);
        context->small_bytes += (int64_t)(to - from);
        context->limit = to - WORD_BYTES;
    }
    context->next = next;
    return object;
}

struct object *context_allocate_unzeroed(const struct space *space, struct allocation_context *context,
                                         size_t bytes) {
    uintptr_t object = context->next, next = object + bytes;
    DCHECK(space->map.header_bytes == HEADER_BYTES);
    if (!context_span_fits(context, bytes) ||
        next - HEADER_BYTES <= larger(object + CACHE_LINE_BYTES, zeroed_end(context)))
        return context_allocate(space, context, bytes, 0);
    context_allocate(space, context, CACHE_LINE_BYTES, 0);
    bitmap_set_shared(space->map.starts, object_at(object));
    space_unpoison(space, object, next);
    space_zero(space, next - HEADER_BYTES, next + WORD_BYTES);
    context->small_bytes += (int64_t)(next - context->limit);
    context->next = context->limit = next;
    return object_at(object);
}

/* ---- Spans ---- */

/* Takes the context off its span, and counts the next one instead, if `next_bytes` is not 0. */
static void leave_span(struct space *space, struct allocation_context *context, size_t next_bytes) {
    if (next_bytes || context->span_end)
        add_relaxed(&space->gen0.allocated_bytes, next_bytes - (context->span_end - context->next));
    if (!next_bytes != !context->span_end)
        add_relaxed(&space->gen0.spans_in_hand, next_bytes ? 1 : SIZE_MAX);
    context->small_bytes -= (int64_t)(context->limit - context->next);
    context->next = context->limit = context->span_end = 0;
}

/* If the nursery's last span is this one, its unused end is handed out again. The null type word stays.
 * Returns the bytes that are lost. */
static size_t hand_back_span(const struct space *space, const struct allocation_context *context,
                             struct nursery *nursery) {
    require_locked(&nursery->lock);
    uintptr_t from = round_up(context->next + WORD_BYTES, CACHE_LINE_BYTES), to = context->span_end;
    struct gap *gap = to == nursery->between_pins.from ? &nursery->between_pins : &nursery->open_gap;
    bool is_last = from < to && to == gap->from && region_at(space, to - 1) == gap->region;
    if (is_last) {
        gap->from = from;
        gap->region->live_bytes -= (uint32_t)(to - from);
    }
    return to - context->next - (is_last ? to - from : 0);
}

void context_retire(struct space *space, struct allocation_context *context) {
    if (space->is_direct)
        direct_retire(space, context);
    if (!context->span_end)
        return;
    struct nursery *nursery = &space->nurseries[region_at(space, context->span_end - 1)->nursery];
    lock_acquire(&nursery->lock);
    add_relaxed(&space->gen0.charged_bytes, hand_back_span(space, context, nursery));
    leave_span(space, context, 0);
    lock_release(&nursery->lock);
}

void context_retire_in_pause(struct space *space, struct allocation_context *context) {
    if (space->is_direct)
        direct_retire(space, context);
    leave_span(space, context, 0);
    context->span_doublings -= context->span_doublings > 0;
}

static struct region *enter_in_gen0(struct nursery *nursery, struct region *region) {
    require_locked(&nursery->lock);
    if (region) {
        region->nursery = (uint16_t)nursery->index;
        region->next = nursery->gen0;
        nursery->gen0 = region;
    }
    return region;
}

static struct region *take_fresh_region(struct space *space, struct nursery *nursery) {
    struct region *region = nursery->spare;
    if (!region)
        return pool_take(space, nursery->arena_index, AREA_GEN0, FOR_PROGRAM);
    nursery->spare = region->next;
    nursery->spare_count--;
    return region;
}

static struct gap *find_fresh_gap(struct space *space, struct nursery *nursery, size_t span_bytes) {
    struct gap *gap = &nursery->open_gap;
    if (gap->to - gap->from < span_bytes) {
        struct region *region = enter_in_gen0(nursery, take_fresh_region(space, nursery));
        if (!region)
            return NULL;
        uintptr_t start = region_start(space, region);
        *gap = (struct gap){start + region->resume_offset, start + REGION_BYTES, region};
        region->resume_offset = REGION_BYTES;
    }
    return gap;
}

static struct gap *find_gap_between_pins(struct space *space, struct nursery *nursery, unsigned arena_index,
                                         size_t span_bytes) {
    while (!gap_finder_take(space, &nursery->finder, span_bytes, MIN_GAP_BYTES, &nursery->between_pins)) {
        const struct region *region = enter_in_gen0(
            nursery, arena_take_gen0_with_gap(space, arena_index, larger(span_bytes, MIN_GAP_BYTES)));
        if (!region)
            return NULL;
        nursery->finder.search = gap_search_of(space, region);
    }
    return &nursery->between_pins;
}

static bool has_unused_gaps(const struct space *space, const struct nursery *nursery) {
    return nursery->finder.bins.bytes >= REGION_BYTES ||
           load_relaxed(&space->arenas[nursery->arena_index].gen0_gap_bound_bytes) > MIN_GAP_BYTES;
}

static struct gap *find_gen0_gap(struct space *space, struct nursery *nursery, size_t span_bytes) {
    struct gap *gap = find_gap_between_pins(space, nursery, nursery->arena_index, span_bytes);
    gap = gap ? gap : find_fresh_gap(space, nursery, span_bytes);
    for (unsigned i = 0; !gap && i < space->arena_count; i++)
        gap = find_gap_between_pins(space, nursery, nth_nearest_arena(space, nursery->arena_index, i),
                                    span_bytes);
    return gap;
}

static size_t nursery_share_bytes(const struct space *space) {
    return load_relaxed(&space->gen0.budget_bytes) / load_relaxed(&space->nurseries_in_use);
}

static size_t usual_span_bytes(const struct space *space, const struct allocation_context *context) {
    size_t most_bytes = smaller(nursery_share_bytes(space) / SPANS_PER_BUDGET, MAX_SPAN_BYTES);
    return larger(smaller((size_t)MIN_SPAN_BYTES << context->span_doublings, most_bytes), MIN_SPAN_BYTES);
}

size_t context_span_bytes(const struct space *space, const struct allocation_context *context, size_t bytes,
                          size_t limit_bytes) {
    size_t span_bytes = smaller(usual_span_bytes(space, context), limit_bytes);
    /* The remainder would often be too short for another of these. */
    return bytes > span_bytes / 4 ? bytes : span_bytes;
}

void context_lengthen_spans(const struct space *space, struct allocation_context *context) {
    context->span_doublings += usual_span_bytes(space, context) == (size_t)MIN_SPAN_BYTES
                                                                       << context->span_doublings;
}

bool context_take_span(struct space *space, struct allocation_context *context, struct nursery *nursery,
                       size_t bytes, size_t span_bytes) {
    lock_acquire(&nursery->lock);
    hand_back_span(space, context, nursery);
    struct gap *gap = find_gen0_gap(space, nursery, least_span_bytes(bytes));
    if (!gap) {
        leave_span(space, context, 0);
        lock_release(&nursery->lock);
        return false;
    }
    /* The smaller objects that follow this one belong in the gaps that it was too big for. In its span, each
     * one that is pinned would make another such gap. */
    if (gap == &nursery->open_gap && bytes > NEGLIGIBLE_GAP_BYTES && has_unused_gaps(space, nursery))
        span_bytes = 0;
    uintptr_t from = gap->from;
    uintptr_t to =
        smaller(round_up(from + larger(span_bytes, least_span_bytes(bytes)), CACHE_LINE_BYTES), gap->to);
    gap->from = to;
    gap->region->live_bytes += (uint32_t)(to - from);
    store_relaxed(&nursery->taken_bytes, nursery->taken_bytes + (to - from));
    leave_span(space, context, to - from - space->map.header_bytes);
    lock_release(&nursery->lock);

    touch_bitmaps(space, from);
    context_lengthen_spans(space, context);
    context->last_nursery = nursery->index + 1;
    context->span_end = to;
    context->next = context->limit = from + space->map.header_bytes;
    bitmap_set_shared(space->map.starts, object_at(context->next));
    space_zero(space, from, zeroed_end(context));
    return true;
}

static bool find_pinned_gap(struct space *space, struct nursery *nursery, size_t bytes) {
    while (!gap_fits(&nursery->pinned, bytes) &&
           !gap_next(space, &nursery->pinned_search, least_pinned_gap_bytes(bytes), &nursery->pinned)) {
        struct region *region = arena_take_with_gaps(space, nursery->arena_index, AREA_PINNED, false);
        region = region ? region : pool_take(space, nursery->arena_index, AREA_PINNED, FOR_PROGRAM);
        for (unsigned i = 0; !region && i < space->arena_count; i++)
            region = arena_take_with_gaps(space, nth_nearest_arena(space, nursery->arena_index, i),
                                          AREA_PINNED, false);
        if (!region)
            return false;
        region->nursery = (uint16_t)nursery->index;
        nursery->pinned_search = gap_search_of(space, region);
    }
    return true;
}

struct object *nursery_allocate_pinned(struct space *space, struct nursery *nursery, size_t bytes) {
    struct object *object = NULL;
    lock_acquire(&nursery->lock);
    if (find_pinned_gap(space, nursery, bytes)) {
        object = object_at(nursery->pinned.from + space->map.header_bytes);
        space_zero(space, nursery->pinned.from, nursery->pinned.from + bytes);
        nursery->pinned.from += bytes;
        nursery->pinned.region->live_bytes += (uint32_t)bytes;
        gap_note_filled(space, &nursery->pinned);
        totals_enter(&space->totals, AREA_PINNED, bytes);
        if (space_is_being_marked(space)) {
            bitmap_set_shared(space->map.marks, object);
            add_relaxed(&nursery->pinned.region->traced_bytes, (uint32_t)bytes);
        }
        bitmap_set_shared(space->map.starts, object);
    }
    lock_release(&nursery->lock);
    return object;
}

void nursery_release_spares(struct space *space, struct nursery *nursery) {
    lock_acquire(&nursery->lock);
    for (struct region *region; (region = nursery->spare);) {
        nursery->spare = region->next;
        pool_give_back(space, region);
    }
    nursery->spare_count = 0;
    lock_release(&nursery->lock);
}

struct region *nursery_surrender_gen0(struct space *space, struct nursery *nursery) {
    nursery->is_open = false;
    nursery->taken_bytes = 0;
    space->nurseries_open = 0;
    if (!nursery->gen0 || space->is_direct)
        nursery_release_spares(space, nursery);
    lock_acquire(&nursery->lock);
    struct region *regions = nursery->gen0;
    if (nursery->open_gap.region)
        nursery->open_gap.region->resume_offset =
            (uint32_t)(nursery->open_gap.from - round_down(nursery->open_gap.to - 1, REGION_BYTES));
    nursery->gen0 = NULL;
    nursery->open_gap = nursery->between_pins = (struct gap){0};
    gap_finder_forget(&nursery->finder);
    lock_release(&nursery->lock);
    return regions;
}

/* Under Verify, allocation goes on where it stopped, so that a stale reference keeps pointing at filled
 * memory instead of at the next object allocated. */
static void reset_empty_region(const struct space *space, struct region *region) {
    uintptr_t start = region_start(space, region);
    space_poison(space, start + region->resume_offset - smaller(region->resume_offset, region->live_bytes),
                 start + region->resume_offset);
    if (!space->fills_free || region->resume_offset > REGION_BYTES / 2)
        region->resume_offset = 0;
    region->live_bytes = 0;
}

void gen0_keep_region(struct space *space, struct region *region) {
    require_paused(space);
    CHECK(region_area(region) == AREA_GEN0);
    if (region->traced_bytes) {
        region->live_bytes = region->traced_bytes;
        region->traced_bytes = 0;
        gaps_reset(space, region);
        arena_offer_gaps(space, region, false);
        return;
    }
    struct nursery *nursery = &space->nurseries[region->nursery];
    reset_empty_region(space, region);
    lock_acquire(&nursery->lock);
    if (!space->is_direct && nursery->spare_count * REGION_BYTES <= nursery_share_bytes(space)) {
        region->next = nursery->spare, nursery->spare = region;
        nursery->spare_count++;
    } else {
        pool_give_back(space, region);
    }
    lock_release(&nursery->lock);
}
