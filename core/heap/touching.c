/* See touching.h. */
#include "core/heap/touching.h"

#include "core/heap/pool.h"
#include "os/pages.h"
#include "os/threads.h"

void touch_bitmap_words(const struct space *space, uintptr_t address) {
    for (size_t i = 0; i < 2; i++) {
        count_prefetched_touch(bitmap_word(space->bitmap_tables[i], address));
        compare_exchange(bitmap_word(space->bitmap_tables[i], address), &(uint64_t){0}, 0);
    }
}

void touch_bitmaps(const struct space *space, uintptr_t start) {
    enum { PAGE_REACH_BYTES = 4096 * HEAP_BYTES_PER_BITMAP_BYTE };
    for (uintptr_t at = start; start % REGION_BYTES == 0 && at < start + REGION_BYTES; at += PAGE_REACH_BYTES)
        touch_bitmap_words(space, at);
}

/* If a trim comes in between, the granule stays resident until it is next committed, which wastes no more
 * than its size. */
bool touch_granule(struct space *space, unsigned arena_index) {
    uintptr_t granule = pool_commit_ahead(space, arena_index);
    if (!granule)
        return false;
    pages_populate((void *)granule, GRANULE_BYTES);

    pages_populate(bitmap_word(space->bitmap_tables[0], granule), GRANULE_BYTES / HEAP_BYTES_PER_BITMAP_BYTE);
    pages_populate(bitmap_word(space->bitmap_tables[1], granule), GRANULE_BYTES / HEAP_BYTES_PER_BITMAP_BYTE);
    return true;
}

/* The count is bounded, since the caller has other work and the program may be faster. */
bool touch_ahead(struct space *space) {
    for (unsigned arena_index = 0; arena_index < space->arena_count; arena_index++) {
        for (size_t i = 0; i < AHEAD_REGIONS; i++) {
            if (!processor_is_spare())
                return false;
            if (!touch_granule(space, arena_index))
                break;
        }
    }
    return true;
}

void touch_collapse_first_pages(struct space *space) {
    for_each_arena(arena, space) {
        size_t bytes = load_relaxed(&arena->collapse_bytes) ? exchange_ordered(&arena->collapse_bytes, 0) : 0;
        if (bytes)
            pages_collapse((void *)arena->start, bytes);
    }
}
