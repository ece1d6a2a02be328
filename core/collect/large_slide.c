/* See large_slide.h. */
#include "core/collect/large_slide.h"

#include "core/heap/large.h"

#include <string.h>

static struct large_block *highest_block(const struct arena *arena) {
    struct large_block *block = arena->lowest_block;
    while (block && block->higher)
        block = block->higher;
    return block;
}

/* What the granules in use would cost if [from, to) joined them, and what leaving it would give back. */
static size_t unused_granules_bytes(const struct space *space, uintptr_t from, uintptr_t to, unsigned users) {
    size_t bytes = 0;
    for (uintptr_t at = round_down(from, GRANULE_BYTES); at < to; at += GRANULE_BYTES)
        bytes += granule_at(space, at)->users == users ? GRANULE_COST_BYTES : 0;
    return bytes;
}

static void shift_users(struct space *space, uintptr_t from, uintptr_t to, int change) {
    for (uintptr_t at = round_down(from, GRANULE_BYTES); at < to; at += GRANULE_BYTES)
        granule_at(space, at)->users = (uint16_t)(granule_at(space, at)->users + change);
}

static uintptr_t planned_start(const struct space *space, const struct large_block *block) {
    if (block->state != LARGE_IN_USE || !bitmap_test(moving_words_of(space), large_object(block)))
        return block->start;
    return *destination_of(space, block->start) - HEADER_BYTES;
}

/* While an object moves, both its old and its new place are committed, and the limit may not have room for
 * both. To find out, the plan rehearses each move on the granules' user counts: a granule that gains its
 * first user will have to be committed, and one that loses its last will be given back. An object whose move
 * would pass the limit stays. The second loop undoes the rehearsal. */
void large_plan_slide(struct space *space, struct arena *arena) {
    require_paused(space);
    size_t headroom_bytes = commit_headroom_bytes(space, FOR_COLLECTOR);
    uintptr_t top = arena->end;
    lock_acquire(&arena->lock);
    for (struct large_block *block = highest_block(arena); block; block = block->lower) {
        if (block->state == LARGE_FREE)
            continue;
        uintptr_t start = top - block->bytes;
        size_t cost_bytes = unused_granules_bytes(space, start, top, 0);
        if (block->state == LARGE_IN_USE && !block->immovable &&
            !bitmap_test(pins_of(space), large_object(block)) && start != block->start &&
            cost_bytes <= headroom_bytes) {
            shift_users(space, start, top, +1);
            headroom_bytes +=
                unused_granules_bytes(space, block->start, large_block_end(block), 1) - cost_bytes;
            shift_users(space, block->start, large_block_end(block), -1);
            bitmap_set(moving_words_of(space), large_object(block));
            *destination_of(space, block->start) = start + HEADER_BYTES;
            *fate_at(&space->map, large_object(block)) = FATE_SLIDE;
        }
        top = planned_start(space, block);
    }
    for (struct large_block *block = arena->lowest_block; block; block = block->higher) {
        uintptr_t start = planned_start(space, block);
        if (start != block->start) {
            shift_users(space, block->start, large_block_end(block), +1);
            shift_users(space, start, start + block->bytes, -1);
        }
    }
    lock_release(&arena->lock);
}

static void discard_if_unused(struct space *space, struct arena *arena, uintptr_t from, uintptr_t to) {
    for (uintptr_t at = round_down(from, GRANULE_BYTES); at < to; at += GRANULE_BYTES)
        if (granule_at(space, at)->users == 0)
            granule_discard(space, arena, at);
}

static void move_block(struct space *space, struct arena *arena, struct large_block *block, uintptr_t start) {
    uintptr_t old_start = block->start;
    bitmap_clear(moving_words_of(space), large_object(block));
    *destination_of(space, old_start) = 0;
    *fate_at(&space->map, large_object(block)) = FATE_NONE;
    large_swap_with_gap(space, arena, block);
    CHECK(block->start == start);

    granules_commit(space, arena, start, start + block->bytes, FOR_RESERVED_ROOM);
    granules_add_user(space, arena, start, start + block->bytes);
    space_unpoison(space, start, start + block->bytes);
    memmove((void *)start, (void *)old_start, block->bytes);
    count_work(WORK_COPIED_BYTE, block->bytes);
    count_touched_range(start, start + block->bytes);
    granules_remove_user(space, arena, old_start, old_start + block->bytes);
    discard_if_unused(space, arena, old_start, old_start + block->bytes);
}

void large_slide(struct space *space, struct arena *arena) {
    require_paused(space);
    lock_acquire(&arena->lock);
    for (struct large_block *block = highest_block(arena); block; block = block->lower)
        if (planned_start(space, block) != block->start)
            move_block(space, arena, block, planned_start(space, block));
    lock_release(&arena->lock);
}
