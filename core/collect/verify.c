/* See verify.h. Gen0 has no bitmap of its objects, so the check builds one, and clears it again. */
/* Checking is no work of the collector's, so the simulated machine neither counts it nor switches in it. */
#undef HARROW_SIMULATED

#include "core/collect/verify.h"

#include "core/heap/cards.h"
#include "core/heap/edges.h"
#include "core/observe/walk.h"

struct check {
    struct collector *collector;
    const char *moment;
    bool wants_marks;
    const struct object *holder; /* whose edges are being checked */
};

#define FAIL(check, format, ...)                                                                             \
    report_fatal("heap check failed %s a collection: " format, (check)->moment, __VA_ARGS__)

static const char *type_name(const struct check *check, const struct object *object) {
    return check->collector->host.type_name(check->collector->host.self, object->type);
}

static bool is_object(const struct space *space, const struct object *address) {
    enum area area = area_at(space, address_of(address));
    return area != AREA_FREE &&
           bitmap_test(area == AREA_GEN0 ? gen0_starts_of(space) : space->map.starts, address);
}

/* What is wrong with a reference, or NULL. */
static const char *fault_of(const struct check *check, const struct object *target) {
    const struct space *space = &check->collector->space;
    enum area area = area_at(space, address_of(target));
    if (!is_object(space, target))
        return object_containing(space, address_of(target))
                   ? "which is not a live object but the inside of one: it is an interior pointer, or was "
                     "moved while no root held it"
                   : "which is not a live object: it was freed or moved while no root held it, or was never "
                     "one";
    if (check->wants_marks && area >= AREA_GEN2 && !bitmap_test(space->map.marks, target))
        return "which the background marker missed";
    return NULL;
}

/* It may be a number, so this is no fault. */
static void warn_if_tagged(const struct check *check, struct edge edge) {
    const uintptr_t usual_address_mask = ((uintptr_t)1 << 48) - WORD_BYTES;
    struct collector *collector = check->collector;
    const struct space *space = &collector->space;
    struct object *value = edge_value(space, edge),
                  *address = space->map.tagging ? strip_tag(&space->map, address_of(value))
                                                : object_at(address_of(value) & usual_address_mask);
    if ((edge.holds_value && space->map.tagging) || collector->has_warned_of_tags ||
        !in_space(&space->map, address) || !is_object(space, address))
        return;
    collector->has_warned_of_tags = true;
    report_warning(
        "a slot of an object of type %s holds %p, which looks like a tagged reference to the %s at %p; "
        "it keeps nothing alive and is not updated, since %s",
        type_name(check, check->holder), (void *)value, type_name(check, address), (void *)address,
        space->map.tagging ? "its type calls it a pointer slot" : "the heap's format has no tags");
}

static bool has_card(const struct space *space, const void *place, const struct object *target) {
    return card_is_set(space, place) ||
           (age_at(&space->map, target) == AGE_GEN1 && gen1_card_is_set(space, place));
}

static void check_edge(void *context, struct edge edge) {
    const struct check *check = context;
    const struct space *space = &check->collector->space;
    const struct object *object = check->holder;
    const void *slot = edge.place;
    struct object *target = edge_target(space, edge);
    if (!target) {
        warn_if_tagged(check, edge);
        return;
    }
    const char *fault = fault_of(check, target);
    if (!fault && age_at(&space->map, target) < age_at(&space->map, object) && !has_card(space, slot, target))
        fault = "which is younger, but its card is not set: the store was made without the write barrier";
    if (fault && slot != edge.slot)
        FAIL(check, "the slot at %p, owned by the gen%d object %p, of type %s, refers to %p, %s",
             (void *)edge.slot, generation_at(&space->map, object), (const void *)object,
             type_name(check, object), (void *)target, fault);
    if (!fault)
        return;
    const struct host *host = &check->collector->host;
    size_t offset = address_of(slot) - address_of(object);
    const char *name = host->field_name ? host->field_name(object->type, offset) : NULL;
    FAIL(check, "the slot %s%sat offset %zu of the gen%d object %p, of type %s, refers to %p, %s",
         name ? name : "", name ? " " : "", offset, generation_at(&space->map, object), (const void *)object,
         type_name(check, object), (void *)target, fault);
}

static void check_edges(struct object *object, void *context) {
    struct check *check = context;
    const struct address_map *map = &check->collector->space.map;
    if (check->wants_marks && age_at(map, object) == AGE_GEN2 && !bitmap_test(map->marks, object))
        return;
    check->holder = object;
    const char *fault = custom_report_fault(object);
    if (fault)
        FAIL(check, "for the object at %p, the trace callback of type %s reports %s", (void *)object,
             type_name(check, object), fault);
    visit_edges(object, object->type, 0, UINTPTR_MAX, check_edge, check);
}

/* A region that the cycle has yet to sweep still counts its dead objects, and has the true figure beside. */
static void check_counts(const struct check *check, const struct region *region, size_t bytes,
                         size_t marked_bytes) {
    const struct space *space = &check->collector->space;
    bool is_unswept = space_cycle_state(space) == CYCLE_SWEEPING && region->traced_bytes == bytes;
    if (region->live_bytes != bytes && !is_unswept)
        FAIL(check, "the region at %p is counted as %u bytes, but holds %zu",
             (void *)region_start(space, region), region->live_bytes, bytes);
    if (check->wants_marks && region->traced_bytes != marked_bytes)
        FAIL(check, "the region at %p is counted as %u marked bytes, but holds %zu",
             (void *)region_start(space, region), region->traced_bytes, marked_bytes);
}

static void check_layout(const struct check *check, struct region *region) {
    const struct space *space = &check->collector->space;
    enum area area = region_area(region);
    uintptr_t start = region_start(space, region), free_from = start;
    size_t bytes = 0, marked_bytes = 0;
    const struct type *known_type = NULL;
    for_each_object(object, space, region) {
        if (!object->type ||
            (object->type != known_type && (is_forwarding(object->type) || !type_name(check, object))))
            FAIL(check, "the object at %p has no valid type (%p): something wrote past its neighbour",
                 (void *)object, (const void *)object->type);
        known_type = object->type;
        uintptr_t end = address_of(object) - space->map.header_bytes + object_bytes(object);
        if (address_of(object) - space->map.header_bytes < free_from ||
            (area != AREA_LARGE && end > start + REGION_BYTES))
            FAIL(check, "the object at %p, of type %s, overlaps another", (void *)object,
                 type_name(check, object));
        free_from = end;
        bytes += object_bytes(object);
        marked_bytes +=
            check->wants_marks && bitmap_test(space->map.marks, object) ? object_bytes(object) : 0;
        if (area == AREA_GEN0)
            bitmap_set(gen0_starts_of(space), object);
    }
    if (area != AREA_GEN0 && area != AREA_LARGE)
        check_counts(check, region, bytes, marked_bytes);
}

static void check_root(struct object *object, const void *slot, enum root_kind kind, void *context) {
    const struct check *check = context;
    const char *fault = fault_of(check, object);
    if (fault)
        FAIL(check, "the %s at %p refers to %p, %s", kind == ROOT_OF_HANDLE ? "handle" : "root", slot,
             (void *)object, fault);
}

static void check_everything(struct check *check) {
    struct collector *collector = check->collector;
    struct space *space = &collector->space;
    for_each_region(region, space) check_layout(check, region);
    walk_roots(space, &collector->host, &collector->handles, check_root, check);
    walk_objects(space, check_edges, check);
    for_each_region(region, space) {
        if (region_area(region) == AREA_GEN0)
            bitmap_clear_blocks(gen0_starts_of(space), region_start(space, region), REGION_BYTES);
    }
}

void verify_heap(struct collector *collector, const char *moment) {
    check_everything(&(struct check){.collector = collector, .moment = moment});
}

void verify_marking(struct collector *collector) {
    check_everything(&(struct check){.collector = collector, .moment = "during", .wants_marks = true});
}
