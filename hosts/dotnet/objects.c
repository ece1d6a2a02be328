/* Where an object is: in which generation, or in a frozen segment.
 *
 * Frozen segments are the runtime's memory, outside the heap, so the core already leaves their objects alone.
 * They are listed only to answer questions, the runtime's and a debugger's. Any thread may enter. */
#include "core/heap/direct.h"
#include "core/heap/lookup.h"
#include "hosts/dotnet/debugger.h"

#include <stdlib.h>

static struct lock frozen_lock;

/* A debugger's list of gen2 goes on with this one. New segments come last, and the runtime keeps the one that
 * it starts with, so the first stays the same. */
static struct dac_segment *frozen_segments;

struct dac_segment *objects_first_frozen_segment(void) {
    return load_acquire(&frozen_segments);
}

static struct dac_segment **link_to(const struct dac_segment *segment) {
    require_locked(&frozen_lock);
    struct dac_segment **link = &frozen_segments;
    while (*link != segment)
        link = &(*link)->next;
    return link;
}

static void *register_frozen_segment(void *self, struct frozen_segment_info *info) {
    struct dac_segment *segment = malloc(sizeof *segment);
    if (!segment)
        return NULL;
    uintptr_t base = address_of(info->base);
    *segment = debugger_segment(base + info->first_object_offset, base + info->allocated_bytes);
    segment->committed_end = base + info->committed_bytes;
    segment->reserved_end = base + info->reserved_bytes;
    segment->flags = DAC_SEGMENT_IS_FROZEN;
    lock_acquire(&frozen_lock);
    store_release(link_to(NULL), segment);
    lock_release(&frozen_lock);
    return segment;
}

static void unregister_frozen_segment(void *self, void *argument) {
    struct dac_segment *segment = argument;
    lock_acquire(&frozen_lock);
    store_release(link_to(segment), segment->next);
    lock_release(&frozen_lock);
    free(segment);
}

/* Only a debugger reads these. For us, all that a segment reserves counts from the start. */
static void update_frozen_segment(void *self, void *argument, char *allocated, char *committed) {
    struct dac_segment *segment = argument;
    store_relaxed(&segment->committed_end, address_of(committed));
    store_release(&segment->objects_end, address_of(allocated));
}

static bool is_frozen(void *self, struct object *object) {
    if (in_space(&the_space()->map, object))
        return false;
    lock_acquire(&frozen_lock);
    const struct dac_segment *segment = frozen_segments;
    while (segment &&
           (address_of(object) < segment->first_object || address_of(object) >= segment->reserved_end))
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
