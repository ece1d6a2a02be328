/* From addresses to objects. Dead objects are never found: see the rule for `starts` in space.h.
 *
 * For the collector's threads. A type is null between an object's allocation and the host writing it, which
 * only the background marker can see; such an object is skipped. */
#ifndef CORE_HEAP_LOOKUP_H
#define CORE_HEAP_LOOKUP_H

#include "core/heap/space.h"

/* In a pause, or in gen2 while it is being marked: the object `o` with o <= address < o+size, or NULL. It may
 * have been forwarded. */
struct object *object_containing(const struct space *space, uintptr_t address);

/* In a pause: the object of the region that follows `object`, or the first if that is NULL. Either may have
 * been forwarded. */
struct object *region_next_object(const struct space *space, const struct region *region,
                                  const struct object *object);

/* In a pause: sets the bit of every object of a gen0 region in `bitmap`, which is clear there, and returns
 * their bytes. */
size_t region_list_gen0(const struct space *space, const struct region *region, struct bitmap bitmap);

#define for_each_object(object, space, region)                                                               \
    for (struct object * (object) = NULL; ((object) = region_next_object(space, region, object));)

/* The objects of `bitmap` that overlap a range within one region outside gen0. A walk starts zeroed, and may
 * be given further ranges, in ascending order. */
struct object_walk {
    struct bitmap bitmap;
    struct object *object; /* the one just returned */
    const struct type *type;
    uintptr_t object_end;
    uintptr_t from, to;
    uintptr_t prefetched_to;
    bool repeat; /* `object` reaches into the new range */
};

void walk_seek(struct object_walk *walk, const struct space *space, uintptr_t from);

ALWAYS_INLINE void walk_range(struct object_walk *walk, const struct space *space, struct bitmap bitmap,
                              uintptr_t from, uintptr_t to) {
    walk->bitmap = bitmap, walk->from = from, walk->to = to;
    walk->prefetched_to = round_down(from, BLOCK_BYTES);
    if (walk->object_end <= from)
        walk_seek(walk, space, from);
    walk->repeat = walk->object_end > from;
}

ALWAYS_INLINE bool walk_next(struct object_walk *walk) {
    if (walk->repeat) {
        walk->repeat = false;
        return true;
    }
    /* The search does not start from the end of the last object, whose size may still be on its way from
     * memory. */
    for (uintptr_t at = larger(address_of(walk->object) + WORD_BYTES, walk->from);
         (at = bitmap_next(walk->bitmap, at, walk->to)) < walk->to; at += WORD_BYTES) {
        const struct type *type = published_type(object_at(at));
        if (type) {
            count_work(WORK_WALKED_OBJECT, 1);
            count_prefetched_touch(object_at(at));
            walk->object = object_at(at), walk->type = type;
            walk->object_end = at + object_bytes_as(walk->object, type);
            return true;
        }
    }
    return false;
}

/* The same for a long range. Objects with gaps between them are more than the processor foresees by itself.
 */
ALWAYS_INLINE bool walk_next_prefetching(struct object_walk *walk) {
    enum { AHEAD_BYTES = 4 << 10 };
    uintptr_t until = smaller(larger(address_of(walk->object), walk->from) + AHEAD_BYTES, walk->to);
    for (; walk->prefetched_to < until; walk->prefetched_to += BLOCK_BYTES)
        for (uint64_t bits = load_relaxed(bitmap_word(walk->bitmap, walk->prefetched_to)); bits;
             bits &= bits - 1)
            __builtin_prefetch((void *)bitmap_lowest(walk->prefetched_to, bits));
    return walk_next(walk);
}

#endif
