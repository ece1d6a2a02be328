/* See gaps.h. */
#include "core/heap/gaps.h"

/* Of the starts in the word of `block`, those after which no other comes within `words` words, at most 63. */
ALWAYS_INLINE uint64_t with_room_after(struct bitmap starts, uintptr_t block, uintptr_t to, size_t words) {
    uint64_t bits = load_relaxed(bitmap_word(starts, block));
    uint64_t later = block + BLOCK_BYTES < to ? load_relaxed(bitmap_word(starts, block + BLOCK_BYTES)) : 0;
    /* Each start is spread over the words before it. Of the later word, only the first start matters. */
    uint64_t followed = bits >> 1;
    size_t spread = 1;
    for (; 2 * spread <= words; spread *= 2)
        followed |= followed >> spread;
    count_work(WORK_TABLE_BYTE, sizeof bits);
    return bits & ~(followed | followed >> (words - spread) | -((later & -later) << (64 - words)));
}

/* The first such object of the search from `from` on, or else its end. Those that follow are prefetched. */
ALWAYS_INLINE uintptr_t next_with_room_after(struct bitmap starts, struct gap_search *search, uintptr_t from,
                                             size_t words) {
    enum { AHEAD_BYTES = 8 << 10 };
    uintptr_t block = round_down(from, BLOCK_BYTES), end = search->end;
    uint64_t bits = with_room_after(starts, block, end, words) & -bitmap_bit(from);
    while (!bits && (block += BLOCK_BYTES) < end)
        bits = with_room_after(starts, block, end, words);
    uintptr_t ahead = larger(search->prefetched_to, block);
    for (; ahead < smaller(block + AHEAD_BYTES, end); ahead += BLOCK_BYTES)
        for (uint64_t due = with_room_after(starts, ahead, end, words); due; due &= due - 1) {
            __builtin_prefetch(object_at(bitmap_lowest(ahead, due)));
            __builtin_prefetch(&object_at(bitmap_lowest(ahead, due))->length);
        }
    search->prefetched_to = ahead;
    return bits ? smaller(bitmap_lowest(block, bits), end) : end;
}

/* An object's size costs a cache miss, so only those are read that are far enough from the next for a gap.
 * That distance is doubled once the reads which this would save have nearly all been in vain. It cannot pass
 * a block, so where bigger objects have long been all of one size, those that are just so far from the next
 * are taken to be of it too; but only in gen2, where a compaction recovers what this misses. */
bool gap_next(const struct space *space, struct gap_search *search, size_t least_bytes, struct gap *gap) {
    enum { READS_PER_GAP = 32 };
    const struct bitmap starts = space->map.starts;
    const size_t header_bytes = space->map.header_bytes;
    size_t words = smaller(((least_bytes + header_bytes) / WORD_BYTES + 1) << search->doublings, 63);
    count_work(WORK_GAP, 1);
    for (uintptr_t from = search->at, end = search->end, read = 0; from + least_bytes <= end;) {
        uintptr_t object = bitmap_next(starts, from, end), to = object < end ? object - header_bytes : end;
        bool is_gap = to - from >= least_bytes;
        if (object - read < 2 * words * WORD_BYTES && words < 63)
            search->vain_reads += is_gap ? -READS_PER_GAP : 1;
        if (is_gap) {
            *gap = (struct gap){from, search->at = to, region_at(space, from)};
            return true;
        }
        if (search->vain_reads == READS_PER_GAP)
            search->vain_reads = 0, search->doublings++, words = smaller(2 * words, 63);
        while (search->alike_reads >= READS_PER_GAP && object + search->alike_bytes < end &&
               bitmap_next(starts, object + WORD_BYTES, end) == object + search->alike_bytes)
            object += search->alike_bytes;
        if (object == end || (read = next_with_room_after(starts, search, object, words)) == end)
            break;
        count_work(WORK_WALKED_OBJECT, 1);
        count_prefetched_touch(object_at(read));
        size_t bytes = object_bytes(object_at(read));
        bool is_alike = bytes == search->alike_bytes && bytes >= BLOCK_BYTES &&
                        region_area(region_at(space, read)) == AREA_GEN2;
        search->alike_reads = is_alike ? search->alike_reads + 1 : 0;
        search->alike_bytes = (uint32_t)bytes;
        from = read - header_bytes + bytes;
    }
    search->at = search->end;
    *gap = (struct gap){0};
    return false;
}

void gaps_reset(const struct space *space, struct region *region) {
    region->resume_offset = 0;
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
