/* See verify.h. Gen0 has no bitmap of its objects, so the check builds one in `plan`, and clears it again. */
#include "core/collect/verify.h"

#include "core/collect/roots.h"
#include "core/heap/cards.h"

struct check {
    struct root_visitor visitor; /* first, so that one leads to the other */
    struct collector *collector;
    const char *moment;
    bool wants_marks;
};

#define FAIL(check, format, ...)                                                                             \
    report_fatal("heap check failed %s a collection: " format, (check)->moment, __VA_ARGS__)

static const char *type_name(const struct check *check, const struct object *object) {
    return check->collector->host.type_name(check->collector->host.self, object->type);
}

/* What is wrong with a reference, or NULL. */
static const char *fault_of(const struct check *check, const struct object *target) {
    const struct space *space = &check->collector->space;
    enum area area = region_area(region_at(space, address_of(target)));
    if (area == AREA_FREE || !bitmap_test(area == AREA_GEN0 ? space->plan : space->map.starts, target))
        return "which is not a live object: it was freed or moved while no root held it, or was never one";
    if (check->wants_marks && area >= AREA_GEN2 && !bitmap_test(space->map.marks, target))
        return "which the background marker missed";
    return NULL;
}

/* `slot` stands for the edge in the card table. */
static void check_edge(const struct check *check, const struct object *object, const void *slot,
                       struct object *target) {
    const struct space *space = &check->collector->space;
    if (!is_reference(&space->map, target))
        return;
    const char *fault = fault_of(check, target);
    if (!fault && age_at(&space->map, target) < age_at(&space->map, object) && !card_is_set(space, slot))
        fault = "which is younger, but its card is not set: the store was made without the write barrier";
    if (fault)
        FAIL(check, "the slot at offset %zu of the gen%d object %p, of type %s, refers to %p, %s",
             address_of(slot) - address_of(object), generation_at(&space->map, object), (const void *)object,
             type_name(check, object), (void *)target, fault);
}

static void check_slots(const struct check *check, struct object *object) {
    const struct host *host = &check->collector->host;
    if (object->type->flags & TYPE_IS_COLLECTIBLE)
        check_edge(check, object, object, host->type_owner(host->self, object));
    for_each_slot(slot, slots_of(object)) check_edge(check, object, slot, *slot);
}

static void check_layout(const struct check *check, struct region *region) {
    const struct space *space = &check->collector->space;
    enum area area = region_area(region);
    uintptr_t start = region_start(space, region), free_from = start;
    if (*region_fate(space, region) || region->has_pins ||
        generation_at(&space->map, (void *)start) != smaller(area, GEN2))
        FAIL(check, "the region at %p is left in the wrong state", (void *)start);
    for_each_object(object, space, region) {
        if (is_forwarding(object->type) || !type_name(check, object))
            FAIL(check, "the object at %p has no valid type (%p): something wrote past its neighbour",
                 (void *)object, (const void *)object->type);
        uintptr_t end = address_of(object) - HEADER_BYTES + object_bytes(object);
        if (address_of(object) - HEADER_BYTES < free_from ||
            (area != AREA_LARGE && end > start + REGION_BYTES))
            FAIL(check, "the object at %p, of type %s, overlaps another", (void *)object,
                 type_name(check, object));
        free_from = end;
        if (area == AREA_GEN0)
            bitmap_set(space->plan, object);
    }
}

static void check_root(struct root_visitor *visitor, struct object **slot, unsigned flags) {
    const struct check *check = (const struct check *)visitor;
    struct object *object = root_object(&check->collector->space, *slot, flags);
    const char *fault = object ? fault_of(check, object) : NULL;
    if (fault)
        FAIL(check, "the root at %p refers to %p, %s", (void *)slot, (void *)object, fault);
}

static void check_handle(struct handle *handle, enum handle_kind kind, void *context) {
    struct check *check = context;
    struct object *object = load_relaxed(&handle->object);
    struct object *dependent = kind == HANDLE_DEPENDENT ? load_relaxed(&handle->dependent) : NULL;
    check_root(&check->visitor, &object, 0);
    check_root(&check->visitor, &dependent, 0);
}

static void check_everything(struct check *check) {
    struct collector *collector = check->collector;
    struct space *space = &collector->space;
    check->visitor = (struct root_visitor){ROOTS_GATHER, GEN1, check_root, collector->workers};
    for_each_region(region, space) check_layout(check, region);
    collector->host.visit_roots(collector->host.self, &check->visitor, 0, 1);
    for (unsigned shard = 0; shard < collector->handles.shard_count; shard++)
        handles_visit(&collector->handles.shards[shard], ALL_HANDLES, GEN2, check_handle, check);
    for_each_region(region, space) {
        bool needs_mark = check->wants_marks && region_area(region) >= AREA_GEN2;
        for_each_object(object, space, region) {
            if (!needs_mark || bitmap_test(space->map.marks, object))
                check_slots(check, object);
        }
    }
    for_each_region(region, space) {
        if (region_area(region) == AREA_GEN0)
            bitmap_clear_blocks(space->plan, region_start(space, region), REGION_BYTES);
    }
}

void verify_heap(struct collector *collector, const char *moment) {
    check_everything(&(struct check){.collector = collector, .moment = moment});
}

void verify_marking(struct collector *collector) {
    check_everything(&(struct check){.collector = collector, .moment = "during", .wants_marks = true});
}
