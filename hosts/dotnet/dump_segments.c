/* Tells a debugger where the objects are. See dump_parts.h.
 *
 * A debugger walks a segment from each object to the next, and .NET's collector fills the gaps with free
 * objects for that. Our gaps may be too small for one, and the allocators keep their own words in them. So
 * each run of objects with no gap is a segment of its own. The collection before an out-of-memory compacts,
 * which leaves about one run in each region.
 *
 * Threads allocate inline, where we cannot see it. So a thread's latest segment reaches to the limit of its
 * context, whose unused part the debugger knows and passes over. When the thread comes back for more, the
 * segment is cut to what was used. */
#include "hosts/dotnet/dump_parts.h"

#include "core/heap/lookup.h"
#include "os/pages.h"

#include <string.h>

/* A heap with more runs than fit in so much memory is not described. */
enum { LEAST_ALLOWED_BYTES = 4 << 20, HEAP_BYTES_PER_ALLOWED_BYTE = 32 };

static size_t allowed_count; /* of further segments */

/* The latest segment of each context that has had room since the last pause. */
static struct user {
    struct user *next;
    const struct allocation_context *context;
    struct dac_segment *segment; /* or NULL */
    bool is_open;                /* it reaches to the context's limit */
} * users;

static struct dac_segment *add_segment(enum area area, uintptr_t first_object, uintptr_t end) {
    struct dac_segment *segment = allowed_count ? dump_memory_take(sizeof *segment, WORD_BYTES) : NULL;
    if (!segment)
        return NULL;
    allowed_count--;
    *segment = debugger_segment(first_object, end);
    segment->next = debugger_heap.generations[area].first;
    store_release(&debugger_heap.generations[area].first, segment);
    return segment;
}

static void set_end(struct dac_segment *segment, uintptr_t end) {
    segment->committed_end = segment->reserved_end = segment->used_end = larger(segment->committed_end, end);
    store_release(&segment->objects_end, end);
}

/* ---- In a pause ---- */

/* A program may be dumped because it has damaged its heap, which must not end it. So the kernel reads each
 * type first, where it lets us. These are the types that it could read, by their hashes. */
enum { READABLE_BITS = 12 };
static const struct type *readable_types[1 << READABLE_BITS];
static bool has_met_damage;

static bool is_readable(const void *address) {
    struct type copy;
    return pages_copy_readable(&copy, address_of(address), sizeof copy) == sizeof copy;
}

static bool has_type(const struct object *object) {
    const struct type **known = &readable_types[hash_word(address_of(object->type)) >> (64 - READABLE_BITS)];
    if (*known && *known == object->type)
        return true;
    if (is_forwarding(object->type) || (!is_readable(object->type) && is_readable(readable_types))) {
        has_met_damage = true;
        return false;
    }
    *known = object->type;
    return true;
}

/* A damaged object ends its segment, where verifyheap finds it. */
static uintptr_t end_of(const struct object *object) {
    return address_of(object) + (has_type(object) ? object_bytes(object) : MIN_OBJECT_BYTES);
}

static const struct object *next_object(const struct space *space, const struct region *region,
                                        const struct object *object) {
    if (has_type(object))
        return region_next_object(space, region, object);
    uintptr_t end = region_start(space, region) + REGION_BYTES;
    uintptr_t next = bitmap_next(space->map.starts, address_of(object) + WORD_BYTES, end);
    return next < end ? object_at(next) : NULL;
}

/* Where a region's count of bytes is exact, it shows that there is no gap without a look at each object. That
 * keeps the pauses short in a large heap. The count is not exact in gen0 or before a sweep. */
static bool is_one_run(const struct space *space, const struct region *region, const struct object *first) {
    enum area area = region_area(region);
    if (area == AREA_GEN0 || area == AREA_LARGE || space_cycle_state(space) == CYCLE_SWEEPING)
        return false;
    uintptr_t start = region_start(space, region);
    uintptr_t last = bitmap_previous(space->map.starts, start, start + REGION_BYTES - WORD_BYTES);
    return end_of(object_at(last)) - address_of(first) == region->live_bytes;
}

static bool add_region(const struct space *space, const struct region *region) {
    const struct object *first = region_next_object(space, region, NULL);
    if (first && is_one_run(space, region, first))
        return add_segment(region_area(region), address_of(first), address_of(first) + region->live_bytes);
    while (first) {
        uintptr_t end = end_of(first);
        const struct object *next = next_object(space, region, first);
        for (; address_of(next) == end; next = next_object(space, region, next))
            end = end_of(next);
        if (!add_segment(region_area(region), address_of(first), end))
            return false;
        first = next;
    }
    return true;
}

bool dump_segments_make(void) {
    const struct space *space = the_space();
    require_paused(space);
    size_t heap_bytes = load_relaxed(&space->account.committed_bytes);
    allowed_count =
        larger(LEAST_ALLOWED_BYTES, heap_bytes / HEAP_BYTES_PER_ALLOWED_BYTE) / sizeof(struct dac_segment);
    has_met_damage = false;
    memset(readable_types, 0, sizeof readable_types);
    debugger_heap.generations[AREA_GEN2].first = objects_first_frozen_segment();
    for_each_region(region, space) {
        if (!add_region(space, region))
            return false;
    }
    return true;
}

bool dump_segments_met_damage(void) {
    return has_met_damage;
}

void dump_segments_forget(void) {
    for (enum area area = 0; area < AREA_COUNT; area++)
        store_ordered(&debugger_heap.generations[area].first, NULL);
    users = NULL;
}

/* ---- Between pauses ---- */

static struct user *find_user(const struct allocation_context *context) {
    struct user *user = users;
    while (user && user->context != context)
        user = user->next;
    return user;
}

static struct user *find_or_add_user(const struct allocation_context *context) {
    struct user *user = find_user(context);
    if (!user && (user = dump_memory_take(sizeof *user, WORD_BYTES))) {
        *user = (struct user){users, context, NULL, false};
        users = user;
    }
    return user;
}

void dump_segments_leave(const struct allocation_context *context) {
    struct user *user = find_user(context);
    if (user && user->is_open) {
        set_end(user->segment, context->next);
        user->is_open = false;
    }
}

/* What is allocated directly in gen2 is listed as gen0, which is also what the program is told. */
static bool open_segment(const struct allocation_context *context, uintptr_t from) {
    struct user *user = find_or_add_user(context);
    if (!user)
        return false;
    if (user->segment && user->segment->objects_end == from)
        set_end(user->segment, context->limit);
    else
        user->segment = add_segment(AREA_GEN0, from, context->limit);
    return user->is_open = user->segment != NULL;
}

bool dump_segments_enter(const struct allocation_context *context, struct object *allocated, size_t bytes) {
    uintptr_t start = address_of(allocated), end = start + round_up(bytes, WORD_BYTES);
    enum area area = allocated ? area_at(the_space(), start) : AREA_FREE;
    bool is_apart = area == AREA_LARGE || area == AREA_PINNED;
    if (is_apart && !add_segment(area, start, end))
        return false;
    uintptr_t from = allocated && !is_apart ? start : context->next;
    return from >= context->limit || open_segment(context, from);
}
