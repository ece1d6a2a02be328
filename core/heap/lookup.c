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

/* The object of gen0 that directly follows another, where `adjacent` is the address that it would have. A
 * walk normally ends at a null type. But if one free word lies between two pinned objects, the place for that
 * null is the second object's header, which is the host's. So the start bit of that object ends the walk
 * instead. */
static struct object *walk_on(const struct space *space, uintptr_t adjacent) {
    return bitmap_test(space->map.starts, object_at(adjacent + HEADER_BYTES)) ? NULL : object_at(adjacent);
}

struct object *object_containing(const struct space *space, uintptr_t address) {
    if (!in_space(&space->map, (void *)address) || region_area(region_at(space, address)) == AREA_FREE)
        return NULL;
    bool is_walked = region_area(region_at(space, address)) == AREA_GEN0;
    struct object *object = candidate_for(space, space->map.starts, address);
    for (size_t bytes; object && (bytes = bytes_in_any_state(object));) {
        if (address < address_of(object) + bytes)
            return object;
        object = is_walked ? walk_on(space, address_of(object) + bytes) : NULL;
    }
    return NULL;
}

struct object *region_next_object(const struct space *space, const struct region *region,
                                  const struct object *object) {
    uintptr_t at = region_start(space, region), end = at + REGION_BYTES;
    if (object) {
        at = address_of(object) + object_bytes(object);
        if (region_area(region) == AREA_GEN0 && at < end && walk_on(space, at) && object_at(at)->type)
            return object_at(at);
    }
    while ((at = bitmap_next(space->map.starts, at, end)) < end && !object_at(at)->type)
        at += WORD_BYTES;
    return at < end ? object_at(at) : NULL;
}

void walk_seek(struct object_walk *walk, const struct space *space, uintptr_t from) {
    struct object *object = candidate_for(space, walk->bitmap, from);
    const struct type *type = object ? load_acquire(&object->type) : NULL;
    if (type) {
        walk->object = object, walk->type = type;
        walk->object_end = address_of(object) + object_bytes_as(object, type);
    }
}
