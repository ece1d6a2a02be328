/* Where an object is: in which generation, or in a frozen segment.
 *
 * Frozen segments are the runtime's memory, outside the heap, so the core already leaves their objects alone.
 * They are listed only to answer questions. Any thread may enter. */
#include "core/heap/direct.h"
#include "core/heap/lookup.h"
#include "hosts/dotnet/plugin.h"

#include <stdlib.h>

struct frozen_segment {
    struct frozen_segment *next;
    uintptr_t start, end;
};

static struct lock frozen_lock;
static struct frozen_segment *frozen_segments;

static void *register_frozen_segment(void *self, struct frozen_segment_info *info) {
    struct frozen_segment *segment = malloc(sizeof *segment);
    if (!segment)
        return NULL;
    lock_acquire(&frozen_lock);
    *segment = (struct frozen_segment){frozen_segments, address_of(info->base),
                                       address_of(info->base) + info->reserved_bytes};
    frozen_segments = segment;
    lock_release(&frozen_lock);
    return segment;
}

static void unregister_frozen_segment(void *self, void *segment) {
    lock_acquire(&frozen_lock);
    struct frozen_segment **link = &frozen_segments;
    while (*link != segment)
        link = &(*link)->next;
    *link = (*link)->next;
    lock_release(&frozen_lock);
    free(segment);
}

/* All that a segment reserves counts from the start. */
static void update_frozen_segment(void *self, void *segment, char *allocated, char *committed) {}

static bool is_frozen(void *self, struct object *object) {
    if (in_space(&the_space()->map, object))
        return false;
    lock_acquire(&frozen_lock);
    const struct frozen_segment *segment = frozen_segments;
    while (segment && (address_of(object) < segment->start || address_of(object) >= segment->end))
        segment = segment->next;
    lock_release(&frozen_lock);
    return segment != NULL;
}

static enum area area_of(const void *address) {
    const struct space *space = the_space();
    return in_space(&space->map, address) ? area_at(space, address_of(address)) : AREA_FREE;
}

static uint32_t generation_of(void *self, struct object *object) {
    return in_space(&the_space()->map, object) ? apparent_generation(the_space(), object) : INT32_MAX;
}

static uint32_t generation_with_range(void *self, struct object *object, uintptr_t *start,
                                      uintptr_t *allocated, uintptr_t *reserved) {
    *start = round_down(address_of(object), REGION_BYTES);
    *allocated = *reserved = *start + REGION_BYTES;
    return area_of(object) == AREA_FREE ? INT32_MAX : area_of(object);
}

static bool is_large(void *self, struct object *object) {
    return area_of(object) == AREA_LARGE;
}

static bool is_heap_pointer(void *self, void *address, bool only_small) {
    return area_of(address) < (only_small ? AREA_LARGE : AREA_FREE) || is_frozen(self, address);
}

/* The runtime asks only with its threads suspended. */
static struct object *containing_object(void *self, void *address, bool only_condemned) {
    return object_containing(the_space(), address_of(address));
}

void fill_object_methods(struct heap_methods *methods) {
    methods->register_frozen_segment = register_frozen_segment;
    methods->unregister_frozen_segment = unregister_frozen_segment;
    methods->update_frozen_segment = update_frozen_segment;
    methods->is_frozen = is_frozen;
    methods->generation_of = generation_of;
    methods->generation_with_range = generation_with_range;
    methods->is_large = is_large;
    methods->is_heap_pointer = is_heap_pointer;
    methods->containing_object = containing_object;
}
