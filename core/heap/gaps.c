/* See gaps.h. */
#include "core/heap/gaps.h"

bool gap_advance(const struct space *space, struct gap *gap, size_t bytes) {
    return gap_advance_to(space, gap, larger(bytes + WORD_BYTES, MIN_GAP_BYTES));
}

bool gap_advance_to(const struct space *space, struct gap *gap, size_t wanted_bytes) {
    struct region *region = gap->region;
    *gap = (struct gap){0};
    if (!region)
        return false;

    uintptr_t start = region_start(space, region), end = start + REGION_BYTES;
    uintptr_t from = start + region->gap_offset;
    count_work(WORK_GAP, 1);
    uintptr_t object = region->live_bytes ? bitmap_next(space->map.starts, from, end) : end;
    while (object < end && object - space->map.header_bytes - from < wanted_bytes) {
        uintptr_t following = bitmap_next(space->map.starts, object + WORD_BYTES, end);
        /* An object's size costs a cache miss, so read it only if a gap might follow. */
        size_t skipped_bytes =
            following - object < wanted_bytes ? following - object : object_bytes(object_at(object));
        from = object - space->map.header_bytes + skipped_bytes;
        count_work(WORK_WALKED_OBJECT, 1);
        if (following - object >= wanted_bytes)
            count_touch(object_at(object));
        object = following;
    }
    uintptr_t to = object < end ? object - space->map.header_bytes : end;
    region->gap_offset = (uint32_t)(to - start);
    if (to - from < wanted_bytes)
        return false;
    *gap = (struct gap){from, to, region};
    return true;
}

void gaps_reset(const struct space *space, struct region *region) {
    region->gap_offset = 0;
    bool is_walked = region_area(region) == AREA_GEN0;
    if (!is_walked && !space->poisons)
        return;
    uintptr_t from = region_start(space, region), end = from + REGION_BYTES;
    size_t longest_bytes = 0;
    for (uintptr_t object = bitmap_next(space->map.starts, from, end); object < end;) {
        space_poison(space, from, object - space->map.header_bytes);
        longest_bytes = larger(longest_bytes, excess(object - space->map.header_bytes, from));
        uintptr_t adjacent = object + object_bytes(object_at(object));
        from = adjacent - space->map.header_bytes;
        object = bitmap_next(space->map.starts, adjacent, end);
        if (is_walked && adjacent < end && (object == end || object > adjacent + space->map.header_bytes)) {
            from = adjacent + WORD_BYTES;
            space_unpoison(space, adjacent - space->map.header_bytes, from);
            object_at(adjacent)->type = NULL;
        }
    }
    space_poison(space, from, end);
    /* Too little by a few words, if anything. */
    region->longest_gap_bytes = (uint32_t)larger(longest_bytes, excess(end - WORD_BYTES, from));
}
