/* See large.h. */
#include "core/heap/large.h"

#include "core/heap/access.h"
#include "core/heap/touching.h"
#include "core/heap/trim.h"

#include <stdlib.h>
#include <string.h>

/* Eight bins for each power of two, so that any block of a bin is within an eighth of the best. */
enum { BINS_PER_DOUBLING_SHIFT = 3, MAX_BLOCKS_COMPARED = 32 };

/* The spare word keeps a pointer just past the last element inside the block. */
static size_t block_bytes_for(size_t object_bytes) {
    return round_up(object_bytes + WORD_BYTES, BLOCK_BYTES);
}

/* ---- Free lists ---- */

static size_t bin_of(size_t bytes) {
    unsigned doubling = 63 - (unsigned)__builtin_clzll(bytes);
    size_t fraction = bytes >> (doubling - BINS_PER_DOUBLING_SHIFT) & ((1 << BINS_PER_DOUBLING_SHIFT) - 1);
    return (size_t)(doubling - BLOCK_SHIFT) << BINS_PER_DOUBLING_SHIFT | fraction;
}

/* Whole granules can go back to the system, and the lowest block is only room to grow into. */
static size_t gap_bytes_of(const struct large_block *block) {
    uintptr_t from = round_up(block->start, GRANULE_BYTES),
              to = round_down(large_block_end(block), GRANULE_BYTES);
    return block->lower ? block->bytes - (larger(from, to) - from) : 0;
}

static void bin_insert(struct arena *arena, struct large_block *block) {
    struct large_block **bin = &arena->large_bins[bin_of(block->bytes)];
    block->gap_bytes = gap_bytes_of(block);
    add_relaxed(&arena->large_gap_bytes, block->gap_bytes);
    block->bin_previous = NULL;
    block->bin_next = *bin;
    if (*bin)
        (*bin)->bin_previous = block;
    *bin = block;
}

static void bin_remove(struct arena *arena, struct large_block *block) {
    add_relaxed(&arena->large_gap_bytes, -block->gap_bytes);
    *(block->bin_previous ? &block->bin_previous->bin_next : &arena->large_bins[bin_of(block->bytes)]) =
        block->bin_next;
    if (block->bin_next)
        block->bin_next->bin_previous = block->bin_previous;
}

static struct large_block *best_fit(const struct arena *arena, size_t bytes) {
    struct large_block *best = NULL;
    for (size_t bin = bin_of(bytes); !best && bin < LARGE_BIN_COUNT; bin++) {
        struct large_block *block = arena->large_bins[bin];
        for (unsigned compared = 0; block && compared < MAX_BLOCKS_COMPARED;
             compared++, block = block->bin_next)
            if (block->bytes >= bytes && (!best || block->bytes < best->bytes))
                best = block;
    }
    return best;
}

/* ---- The tiling ---- */

static void link_between(struct arena *arena, struct large_block *block, struct large_block *lower,
                         struct large_block *higher) {
    block->lower = lower, block->higher = higher;
    *(lower ? &lower->higher : &arena->lowest_block) = block;
    if (higher)
        higher->lower = block;
}

static void unlink_block(struct arena *arena, struct large_block *block) {
    *(block->lower ? &block->lower->higher : &arena->lowest_block) = block->higher;
    if (block->higher)
        block->higher->lower = block->lower;
}

static void absorb_if_free(struct arena *arena, struct large_block *block, struct large_block *neighbour) {
    if (!neighbour || neighbour->state != LARGE_FREE)
        return;
    bin_remove(arena, neighbour);
    unlink_block(arena, neighbour);
    DCHECK(block->lower != neighbour && block->higher != neighbour);
    block->start = smaller(block->start, neighbour->start);
    block->bytes += neighbour->bytes;
    free(neighbour);
}

static void make_free(struct arena *arena, struct large_block *block) {
    block->state = LARGE_FREE;
    absorb_if_free(arena, block, block->lower);
    absorb_if_free(arena, block, block->higher);
    bin_insert(arena, block);
}

static size_t growth_needed_bytes(const struct arena *arena, size_t bytes) {
    const struct large_block *lowest = arena->lowest_block;
    size_t free_bytes = lowest && lowest->state == LARGE_FREE ? lowest->bytes : 0;
    return round_up(bytes - smaller(bytes, free_bytes), GRANULE_BYTES);
}

/* A free block of at least `bytes`, for which the space may have grown downwards. */
static struct large_block *find_or_grow(struct space *space, struct arena *arena, size_t bytes,
                                        bool for_references) {
    struct large_block *block = best_fit(arena, bytes);
    size_t growth_bytes = growth_needed_bytes(arena, bytes);
    if (block || growth_bytes == 0)
        return block ? block : arena->lowest_block;
    if (growth_bytes > arena->large_bottom - arena->small_top ||
        growth_bytes / GRANULE_BYTES > commit_headroom_bytes(space, FOR_PROGRAM) / GRANULE_COST_BYTES ||
        !access_open_large(space, arena, arena->large_bottom - growth_bytes, for_references) ||
        !(block = calloc(1, sizeof *block)))
        return NULL;
    block->start = arena->large_bottom - growth_bytes;
    block->bytes = growth_bytes;
    for (uintptr_t at = block->start; at < large_block_end(block); at += REGION_BYTES)
        region_set_area(space, region_at(space, at), AREA_LARGE);
    store_relaxed(&arena->large_bottom, block->start);
    link_between(arena, block, NULL, arena->lowest_block);
    make_free(arena, block);
    return block;
}

void large_retreat(struct space *space, struct arena *arena) {
    require_locked(&arena->lock);
    struct large_block *lowest = arena->lowest_block;
    if (!lowest || lowest->state != LARGE_FREE)
        return;
    bin_remove(arena, lowest);
    while (lowest->bytes >= GRANULE_BYTES && !granule_is_committed(space, lowest->start)) {
        for (size_t offset = 0; offset < GRANULE_BYTES; offset += REGION_BYTES)
            region_set_area(space, region_at(space, lowest->start + offset), AREA_FREE);
        space_unpoison(space, lowest->start, lowest->start + GRANULE_BYTES);
        lowest->start += GRANULE_BYTES, lowest->bytes -= GRANULE_BYTES;
    }
    store_relaxed(&arena->large_bottom, lowest->start);
    if (lowest->bytes) {
        bin_insert(arena, lowest);
    } else {
        unlink_block(arena, lowest);
        free(lowest);
    }
}

/* ---- Allocation ---- */

/* Up to here, the granule at `address` is as zeroed as the system gave it, or will give it. What
 * lies above a short sample is written all the same: see access.c. */
static uintptr_t clean_end(const struct space *space, uintptr_t address) {
    const struct large_sample *sample = &arena_at(space, address)->large_sample;
    uintptr_t granule = round_down(address, GRANULE_BYTES);
    size_t bytes =
        granule_is_committed(space, address) ? granule_at(space, address)->clean_bytes : GRANULE_BYTES;
    return granule + (granule == sample->start ? smaller(bytes, sample->bytes) : bytes);
}

/* A collection would read an array of references before the program has written all of it. The kernel then
 * puts it on small pages, and each faults again. So it is written now, unless it may be meant to stay sparse.
 */
static void note_dirty_part(const struct space *space, struct large_block *block) {
    enum { MAX_TOUCHED_BYTES = 64 << 20 };
    uintptr_t from = block->dirty_from = block->start, to = block->dirty_to = large_block_end(block);
    if (block->has_references && block->bytes <= MAX_TOUCHED_BYTES)
        return;
    while (from < to && from < clean_end(space, from))
        from = clean_end(space, from);
    while (from < to && to <= clean_end(space, to - 1))
        to = round_down(to - 1, GRANULE_BYTES);
    block->dirty_from = from, block->dirty_to = larger(from, to);
}

/* Takes the top of a free block, which leaves the bottom of the space free to retreat. */
static bool carve(struct space *space, struct arena *arena, struct large_block *block) {
    struct large_block *source = find_or_grow(space, arena, block->bytes, block->has_references);
    if (!source)
        return false;
    block->start = large_block_end(source) - block->bytes;
    note_dirty_part(space, block);
    if (!granules_commit(space, arena, block->start, large_block_end(block), FOR_PROGRAM))
        return false;
    granules_add_user(space, arena, block->start, large_block_end(block));
    bin_remove(arena, source);
    link_between(arena, block, source, source->higher);
    source->bytes -= block->bytes;
    if (source->bytes) {
        bin_insert(arena, source);
    } else {
        unlink_block(arena, source);
        free(source);
    }
    return true;
}

static bool carve_from_any(struct space *space, unsigned arena_index, struct large_block *block) {
    bool carved = false;
    for (unsigned i = 0; !carved && i < space->arena_count; i++) {
        struct arena *arena = &space->arenas[nth_nearest_arena(space, arena_index, i)];
        lock_acquire(&arena->lock);
        carved = carve(space, arena, block);
        lock_release(&arena->lock);
    }
    return carved;
}

struct large_block *large_reserve(struct space *space, unsigned arena_index, size_t bytes,
                                  bool has_references) {
    struct large_block *block = commit_failure_is_due(space) ? NULL : calloc(1, sizeof *block);
    if (!block)
        return NULL;
    block->bytes = block_bytes_for(bytes + HEADER_BYTES - space->map.header_bytes);
    block->state = LARGE_RESERVED;
    block->has_references = has_references;
    if (carve_from_any(space, arena_index, block))
        return block;
    /* Idle granules elsewhere may be using up the limit; failing that, the addresses. */
    const size_t trim_bytes[] = {block->bytes + GRANULE_BYTES, SIZE_MAX};
    for (size_t i = 0; i < sizeof trim_bytes / sizeof *trim_bytes; i++) {
        trim_idle_granules(space, trim_bytes[i]);
        if (carve_from_any(space, arena_index, block))
            return block;
    }
    free(block);
    return NULL;
}

bool large_has_room(struct space *space, size_t bytes) {
    bytes = block_bytes_for(bytes + HEADER_BYTES - space->map.header_bytes);
    bool has_room = false;
    for (struct arena *arena = space->arenas; !has_room && arena < space->arenas + space->arena_count;
         arena++) {
        lock_acquire(&arena->lock);
        const struct large_block *source = find_or_grow(space, arena, bytes, false);
        if (source) {
            size_t cost_bytes = 0;
            for (uintptr_t at = round_down(large_block_end(source) - bytes, GRANULE_BYTES);
                 at < large_block_end(source); at += GRANULE_BYTES)
                cost_bytes += granule_is_committed(space, at) ? 0 : GRANULE_COST_BYTES;
            has_room = cost_bytes <= commit_headroom_bytes(space, FOR_PROGRAM);
        }
        lock_release(&arena->lock);
    }
    return has_room;
}

bool large_has_reserved(struct space *space) {
    bool has_reserved = false;
    for_each_arena(arena, space) {
        lock_acquire(&arena->lock);
        for (const struct large_block *block = arena->lowest_block; block; block = block->higher)
            has_reserved |= block->state == LARGE_RESERVED;
        lock_release(&arena->lock);
    }
    return has_reserved;
}

void large_forget_reserved(struct space *space) {
    for_each_arena(arena, space) {
        lock_acquire(&arena->lock);
        for (struct large_block *block = arena->lowest_block; block; block = block->higher) {
            if (block->state == LARGE_RESERVED) {
                granules_remove_user(space, arena, block->start, large_block_end(block));
                make_free(arena, block);
            }
        }
        lock_release(&arena->lock);
    }
}

void large_zero(const struct space *space, const struct large_block *block) {
    space_unpoison(space, block->start, large_block_end(block));
    if (block->dirty_from < block->dirty_to)
        memset((void *)block->dirty_from, 0, block->dirty_to - block->dirty_from);
    count_work(WORK_LARGE_BYTE, excess(block->dirty_to, block->dirty_from));
    count_touched_range(block->dirty_from, block->dirty_to);
    touch_bitmap_words(space, block->start);
}

static void set_covering(struct space *space, const struct large_block *block, struct object *object) {
    for (uintptr_t at = round_up(block->start + 1, REGION_BYTES); at < large_block_end(block);
         at += REGION_BYTES)
        store_release(&region_at(space, at)->covering, object);
}

/* `bytes` is the block's, or their negative. */
static void count_block(struct totals *totals, const struct large_block *block, size_t bytes) {
    totals_add(totals, footprint_bytes[large_block_area(block)], bytes);
    if (block->has_references)
        totals_add(totals, large_reference_bytes, bytes);
}

/* An object without references is not born marked. A cycle finds it as it finds any other, at no cost, and so
 * can free the buffers that came and went while it ran. */
struct object *large_publish(struct space *space, struct large_block *block, bool immovable) {
    struct arena *arena = arena_at(space, block->start);
    struct object *object = large_object(block);
    lock_acquire(&arena->lock);
    block->state = LARGE_IN_USE;
    block->immovable = immovable;
    if (block->has_references && space_is_being_marked(space))
        bitmap_set(space->map.marks, object);
    bitmap_set(space->map.starts, object);
    set_covering(space, block, object);
    access_note_published(space, arena, block->start, large_block_end(block));
    lock_release(&arena->lock);
    totals_enter(&space->totals, large_block_area(block), block->bytes);
    count_block(&space->totals, block, block->bytes);
    return object;
}

/* ---- Collection ---- */

/* Filling all of a large block for Verify would cost more than it finds. */
static void poison_block(const struct space *space, const struct large_block *block) {
    space_poison(space, block->start,
                 space->fills_free ? block->start + BLOCK_BYTES : large_block_end(block));
}

static struct large_block *in_use_from(struct large_block *block) {
    while (block && block->state != LARGE_IN_USE)
        block = block->higher;
    return block;
}

/* Only the sweep frees a block in use, so `*position` stays valid while the lock is dropped. */
bool large_sweep(struct space *space, struct arena *arena, struct large_block **position, size_t count) {
    lock_acquire(&arena->lock);
    struct large_block *block = *position ? *position : in_use_from(arena->lowest_block);
    for (struct large_block *next; block && count--; block = next) {
        count_work(WORK_VISIT, 4); /* the block, its bits, its granule and its neighbours */
        next = in_use_from(block->higher);
        bitmap_clear(stale_starts_of(space), large_object(block));
        if (bitmap_test(space->map.starts, large_object(block)))
            continue;
        set_covering(space, block, NULL);
        totals_remove(&space->totals, large_block_area(block), block->bytes);
        count_block(&space->totals, block, -block->bytes);
        poison_block(space, block);
        granules_remove_user(space, arena, block->start, large_block_end(block));
        make_free(arena, block);
    }
    lock_release(&arena->lock);
    *position = block;
    return block != NULL;
}

void large_swap_with_gap(struct space *space, struct arena *arena, struct large_block *block) {
    require_locked(&arena->lock);
    struct large_block *gap = block->higher;
    CHECK(gap->state == LARGE_FREE);
    bitmap_clear(space->map.starts, large_object(block));
    set_covering(space, block, NULL);
    bin_remove(arena, gap);
    gap->start = block->start;
    block->start += gap->bytes;
    bitmap_set(space->map.starts, large_object(block));
    set_covering(space, block, large_object(block));
    unlink_block(arena, gap);
    link_between(arena, gap, block->lower, block);
    make_free(arena, gap);
}

void large_destroy(struct space *space) {
    for (unsigned i = 0; space->arenas && i < space->arena_count; i++) {
        for (struct large_block *block = space->arenas[i].lowest_block, *next; block; block = next) {
            next = block->higher;
            free(block);
        }
    }
}
