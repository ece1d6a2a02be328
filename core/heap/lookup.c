/* See lookup.h. */
#include "core/heap/lookup.h"

/* 0 for a null type. The old copy of a forwarded object still has its length. */
static size_t bytes_in_any_state(const struct object *object) {
    const struct type *type = load_acquire(&object->type);
    if (is_forwarding(type))
        type = forwarding_target(type)->type;
    return type ? object_bytes_as(object, type) : 0;
}

/* The last object of `bitmap` that starts at or before `address`, if it is near enough to reach it. */
static struct object *candidate_for(const struct space *space, struct bitmap bitmap, uintptr_t address) {
    struct object *covering = load_acquire(&region_at(space, address)->covering);
    if (covering && bitmap_test(bitmap, covering) &&
        address_of(covering) + bytes_in_any_state(covering) > address)
        return covering;
    return object_at(bitmap_previous(bitmap, round_down(address, REGION_BYTES), address));
}

/* `adjacent` is the address that an object directly after another would have. A walk of gen0 normally ends at
 * a null type. But if one free word lies between two pinned objects, the place for that null is the second
 * object's header, which is the host's. So the start bit of that object ends the walk instead. */
ALWAYS_INLINE bool ends_walk(struct bitmap starts, uintptr_t adjacent) {
    return bitmap_test(starts, object_at(adjacent + HEADER_BYTES));
}

static struct object *walk_on(const struct space *space, uintptr_t adjacent) {
    return ends_walk(space->map.starts, adjacent) ? NULL : object_at(adjacent);
}

struct object *object_containing(const struct space *space, uintptr_t address) {
    enum area area = in_space(&space->map, (void *)address) ? area_at(space, address) : AREA_FREE;
    if (area == AREA_FREE)
        return NULL;
    struct object *object = candidate_for(space, space->map.starts, address);
    for (size_t bytes; object && (bytes = bytes_in_any_state(object));) {
        if (address < address_of(object) + bytes)
            return object;
        object = area == AREA_GEN0 ? walk_on(space, address_of(object) + bytes) : NULL;
    }
    return NULL;
}

struct object *region_next_object(const struct space *space, const struct region *region,
                                  const struct object *object) {
    uintptr_t at = region_start(space, region), end = at + REGION_BYTES;
    if (object) {
        at = address_of(object) + bytes_in_any_state(object);
        if (region_area(region) == AREA_GEN0 && at < end && walk_on(space, at) && object_at(at)->type)
            return object_at(at);
    }
    while ((at = bitmap_next(space->map.starts, at, end)) < end && !object_at(at)->type)
        at += WORD_BYTES;
    return at < end ? object_at(at) : NULL;
}

/* Lists the objects that follow each other from `at`, and returns where they end. Each address depends on the
 * size before it, so the size of a repeated type is kept in a register instead of being loaded again. */
static uintptr_t list_adjacent_objects(const struct space *space, struct bitmap bitmap, uintptr_t at,
                                       uintptr_t end) {
    enum { PREFETCHED_AHEAD_BYTES = 1024 };
    const struct type *type, *repeated_type = NULL;
    const struct bitmap starts = space->map.starts;
    size_t bytes = 0;
    uint64_t bits = *bitmap_word(bitmap, at);
    uintptr_t prefetched_to = 0;
    while ((type = object_at(at)->type)) {
        if (type != repeated_type) {
            bytes = object_bytes_as(object_at(at), type);
            repeated_type = type->flags & TYPE_IS_ARRAY ? NULL : type;
        }
        for (prefetched_to = larger(prefetched_to, at); prefetched_to < at + PREFETCHED_AHEAD_BYTES;
             prefetched_to += CACHE_LINE_BYTES)
            __builtin_prefetch((void *)prefetched_to);
        count_work(WORK_WALKED_OBJECT, 1);
        count_prefetched_touch(object_at(at));
        *bitmap_word(bitmap, at) = bits |= bitmap_bit(at);
        bits = (at ^ (at + bytes)) >= BLOCK_BYTES ? 0 : bits;
        at += bytes;
        if (at >= end || ends_walk(starts, at))
            break;
    }
    return at;
}

size_t region_list_gen0(const struct space *space, const struct region *region, struct bitmap bitmap) {
    require_paused(space);
    uintptr_t at = region_start(space, region), end = at + REGION_BYTES;
    size_t bytes = 0;
    while ((at = bitmap_next(space->map.starts, at, end)) < end) {
        uintptr_t after = list_adjacent_objects(space, bitmap, at, end);
        bytes += after - at;
        at = after + WORD_BYTES;
    }
    return bytes;
}

void walk_seek(struct object_walk *walk, const struct space *space, uintptr_t from) {
    count_touch(bitmap_word(walk->bitmap, from));
    struct object *object = candidate_for(space, walk->bitmap, from);
    const struct type *type = object ? load_acquire(&object->type) : NULL;
    if (type) {
        count_touch(object);
        walk->object = object, walk->type = type;
        walk->object_end = address_of(object) + object_bytes_as(object, type);
    }
}
