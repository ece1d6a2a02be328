/* See heap.h. */
#include "core/heap/heap.h"

#include "core/heap/pool.h"

#include <string.h>

/* Long spans take the lock less often; short ones waste less of a small budget when threads are many. */
enum { MAX_SPAN_BYTES = 128 << 10, MIN_SPAN_BYTES = 4 << 10, SPANS_PER_BUDGET = 32 };

/* Resolving an interior pointer walks about this far at most. */
enum { START_SPACING_BYTES = 8 << 10 };

/* A context owns the header and the null type word that follow its last object. */
static uintptr_t zeroed_end(const struct allocation_context *context) {
    return context->limit + WORD_BYTES;
}

static void zero(const struct space *space, uintptr_t from, uintptr_t to) {
    space_unpoison(space, from, to);
    memset((void *)from, 0, to - from);
}

struct object *context_allocate(const struct space *space, struct allocation_context *context, size_t bytes,
                                size_t piece_bytes) {
    struct object *object = object_at(context->next);
    uintptr_t next = context->next + bytes;
    if (next > context->limit) {
        if (next + WORD_BYTES > context->span_end)
            return NULL;
        uintptr_t from = zeroed_end(context), to = next + WORD_BYTES;
        if (piece_bytes)
            to = smaller(round_up(larger(to, from + piece_bytes), CACHE_LINE_BYTES), context->span_end);
        if ((from ^ to) >= START_SPACING_BYTES)
            bitmap_set_shared(space->map.starts, object);
        zero(space, from, to);
        /* The next piece arrives while the program fills this one. */
        for (size_t offset = 0; offset < piece_bytes; offset += CACHE_LINE_BYTES)
            __builtin_prefetch((void *)(to + offset), 0, 2);
        context->small_bytes += (int64_t)(to - from);
        context->limit = to - WORD_BYTES;
    }
    context->next = next;
    return object;
}

void context_retire(struct allocation_context *context) {
    if (context->span_end) {
        context->small_bytes -= (int64_t)(context->limit - context->next);
        subtract_relaxed(&context->heap->allocated_bytes, context->span_end - context->next);
    }
    context->next = context->limit = context->span_end = 0;
}

static struct region *next_gen0_region(struct space *space, struct heap *heap) {
    struct region *region = heap->with_gaps;
    if (region) {
        heap->with_gaps = region->next_with_gaps;
        return region;
    }
    if ((region = heap->spare)) {
        heap->spare = region->next;
        heap->spare_count--;
    } else if (!(region = pool_take(space, heap->arena_index, AREA_GEN0, FOR_PROGRAM))) {
        return NULL;
    }
    region->heap = (uint16_t)heap->index;
    region->next = heap->gen0;
    heap->gen0 = region;
    return region;
}

/* A span also holds the null type word that ends it. */
static bool find_nursery_gap(struct space *space, struct heap *heap, size_t bytes) {
    if (gap_fits(&heap->nursery, bytes + WORD_BYTES))
        return true;
    while (!gap_advance(space, &heap->nursery, bytes + WORD_BYTES))
        if (!(heap->nursery.region = next_gen0_region(space, heap)))
            return false;
    return true;
}

bool context_take_span(struct space *space, struct allocation_context *context, struct heap *heap,
                       size_t bytes) {
    context_retire(context);
    lock_acquire(&heap->lock);
    if (!find_nursery_gap(space, heap, bytes)) {
        lock_release(&heap->lock);
        return false;
    }
    size_t span_bytes =
        smaller(larger(load_relaxed(&heap->budget_bytes) / SPANS_PER_BUDGET, MIN_SPAN_BYTES), MAX_SPAN_BYTES);
    if (bytes > span_bytes / 4) /* the remainder would often be too short for another of these */
        span_bytes = bytes + 2 * (size_t)WORD_BYTES;
    uintptr_t from = heap->nursery.from;
    uintptr_t to = smaller(round_up(from + span_bytes, CACHE_LINE_BYTES), heap->nursery.to);
    heap->nursery.from = to;
    heap->nursery.region->live_bytes += (uint32_t)(to - from);
    add_relaxed(&heap->allocated_bytes, to - from - HEADER_BYTES);
    lock_release(&heap->lock);

    context->heap = heap;
    context->span_end = to;
    context->next = context->limit = from + HEADER_BYTES;
    bitmap_set_shared(space->map.starts, object_at(context->next));
    zero(space, from, zeroed_end(context));
    return true;
}

static bool find_pinned_gap(struct space *space, struct heap *heap, size_t bytes) {
    if (gap_fits(&heap->pinned, bytes))
        return true;
    while (!gap_advance(space, &heap->pinned, bytes)) {
        struct region *region = pool_take_with_gaps(space, heap->arena_index, AREA_PINNED);
        if (!region && !(region = pool_take(space, heap->arena_index, AREA_PINNED, FOR_PROGRAM)))
            return false;
        region->heap = (uint16_t)heap->index;
        heap->pinned.region = region;
    }
    return true;
}

struct object *heap_allocate_pinned(struct space *space, struct heap *heap, size_t bytes) {
    struct object *object = NULL;
    lock_acquire(&heap->lock);
    if (find_pinned_gap(space, heap, bytes)) {
        object = object_at(heap->pinned.from + HEADER_BYTES);
        zero(space, heap->pinned.from, heap->pinned.from + bytes);
        heap->pinned.from += bytes;
        heap->pinned.region->live_bytes += (uint32_t)bytes;
        add_relaxed(&space->object_bytes[AREA_PINNED], bytes);
        if (space->born_marked) {
            bitmap_set_shared(space->map.marks, object);
            add_relaxed(&heap->pinned.region->traced_bytes, (uint32_t)bytes);
        }
        bitmap_set_shared(space->map.starts, object);
    }
    lock_release(&heap->lock);
    return object;
}

void heap_release_spares(struct space *space, struct heap *heap) {
    lock_acquire(&heap->lock);
    for (struct region *region; (region = heap->spare);) {
        heap->spare = region->next;
        pool_give_back(space, region);
    }
    heap->spare_count = 0;
    lock_release(&heap->lock);
}

bool heap_has_gap(const struct space *space, const struct heap *heap, size_t bytes) {
    for (struct region *region = heap->with_gaps; region; region = region->next_with_gaps) {
        bool fits = gap_advance(space, &(struct gap){.region = region}, bytes + WORD_BYTES);
        region->gap_offset = 0;
        if (fits)
            return true;
    }
    return false;
}

struct region *heap_surrender_gen0(struct heap *heap) {
    lock_acquire(&heap->lock);
    struct region *regions = heap->gen0;
    if (heap->nursery.region)
        heap->nursery.region->gap_offset =
            (uint32_t)(heap->nursery.from - round_down(heap->nursery.to - 1, REGION_BYTES));
    heap->gen0 = heap->with_gaps = NULL;
    heap->nursery = (struct gap){0};
    store_relaxed(&heap->allocated_bytes, 0);
    lock_release(&heap->lock);
    return regions;
}

/* Under Verify, allocation goes on where it stopped, so that a stale reference keeps pointing at filled
 * memory instead of at the next object allocated. */
static void reset_empty_region(const struct space *space, struct region *region) {
    uintptr_t start = region_start(space, region);
    space_poison(space, start + region->gap_offset - smaller(region->gap_offset, region->live_bytes),
                 start + region->gap_offset);
    if (!space->fills_free || region->gap_offset > REGION_BYTES / 2)
        region->gap_offset = 0;
    region->live_bytes = 0;
}

void heap_keep_gen0(struct space *space, struct heap *heap, struct region *region) {
    bool is_empty = region->traced_bytes == 0;
    if (is_empty) {
        reset_empty_region(space, region);
    } else {
        region->live_bytes = region->traced_bytes;
        region->traced_bytes = 0;
        gaps_reset(space, region);
    }
    lock_acquire(&heap->lock);
    if (!is_empty) {
        region->next = heap->gen0, heap->gen0 = region;
        region->next_with_gaps = heap->with_gaps, heap->with_gaps = region;
    } else if (heap->spare_count * REGION_BYTES <= load_relaxed(&heap->budget_bytes)) {
        region->next = heap->spare, heap->spare = region;
        heap->spare_count++;
    } else {
        pool_give_back(space, region);
    }
    lock_release(&heap->lock);
}
