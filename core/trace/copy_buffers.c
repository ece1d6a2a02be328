/* See copy_buffers.h. */
#include "core/trace/copy_buffers.h"

#include "core/heap/pool.h"
#include "core/heap/region_lists.h"
#include "core/heap/touching.h"
#include "os/pages.h"

/* For one object. Without a bound, a big one could have all of gen2 searched in one pause. */
enum { MAX_REGIONS_PASSED = 4 };

static size_t buffer_count(const struct trace *trace) {
    return (size_t)trace->scope.space->arena_count * ROUTE_COUNT;
}

bool copy_buffers_create(struct trace *trace) {
    for_each_tracer(tracer, trace) {
        if (!(tracer->buffers = allocate_unshared(buffer_count(trace), sizeof(struct copy_buffer))))
            return false;
        for (unsigned arena_index = 0; arena_index < trace->scope.space->arena_count; arena_index++)
            for (enum copy_route route = 0; route < ROUTE_COUNT; route++)
                tracer->buffers[copy_buffer_index(arena_index, route)] =
                    (struct copy_buffer){.route = route, .arena_index = arena_index};
    }
    return true;
}

static void count(struct tracer *tracer, struct copy_buffer *buffer) {
    size_t bytes = buffer->gap.from - buffer->counted_to;
    if (bytes == 0)
        return;
    buffer->counted_to = buffer->gap.from;
    buffer->gap.region->live_bytes += (uint32_t)bytes;
    gap_note_filled(tracer->trace->scope.space, &buffer->gap);
    if (route_target(buffer->route) == AREA_GEN2 && tracer->trace->cycle_marking)
        add_relaxed(&buffer->gap.region->traced_bytes, (uint32_t)bytes);
    tracer->copied_bytes[buffer->route] += bytes;
    tracer->traced_bytes += bytes;
}

static bool find_gap(struct space *space, struct copy_buffer *buffer, size_t bytes, bool fills_small_gaps) {
    size_t least_bytes = fills_small_gaps ? MIN_SMALL_GAP_BYTES : MIN_GAP_BYTES;
    for (unsigned passed = 0; !gap_finder_take(space, &buffer->finder, bytes, least_bytes, &buffer->gap);
         passed++) {
        const struct region *region =
            passed == MAX_REGIONS_PASSED
                ? NULL
                : arena_take_with_gaps(space, buffer->arena_index, route_target(buffer->route),
                                       fills_small_gaps);
        if (!region)
            return false;
        buffer->finder.search = gap_search_of(space, region);
    }
    return true;
}

static void open_fresh_region(struct tracer *tracer, struct copy_buffer *buffer) {
    struct space *space = tracer->trace->scope.space;
    enum area area = route_target(buffer->route);
    struct region *region = pool_take(space, buffer->arena_index, area, FOR_RESERVED_ROOM);
    if (!region)
        report_fatal("no region is left for survivors, although one was set aside");
    uint64_t cpu_before_ns = thread_cpu_ns();
    touch_bitmaps(space, region_start(space, region));
    space_zero(space, region_start(space, region), region_start(space, region) + WORD_BYTES);
    struct team *team = tracer->trace->scope.team;
    if (team->is_in_phase)
        team->workers[tracer->index].fault_ns += thread_cpu_ns() - cpu_before_ns;
    region->nursery = (uint16_t)(tracer->index % space->nursery_places.count);
    if (area == AREA_GEN1)
        arena_list_gen1(space, region);
    buffer->gap =
        (struct gap){region_start(space, region), region_start(space, region) + REGION_BYTES, region};
}

void copy_buffer_refill(struct tracer *tracer, struct copy_buffer *buffer, size_t bytes) {
    struct space *space = tracer->trace->scope.space;
    count(tracer, buffer);
    bool fills_gaps = tracer->trace->fills_small_gaps && route_target(buffer->route) == AREA_GEN2;
    if (!find_gap(space, buffer, bytes, fills_gaps))
        open_fresh_region(tracer, buffer);
    DCHECK(gap_usable_bytes(buffer->gap) >= bytes && !*region_fate(space, buffer->gap.region));
    DCHECK(!is_tracked(space, (void *)buffer->gap.from));
    buffer->counted_to = buffer->gap.from;
    space_unpoison(space, buffer->gap.from, buffer->gap.to);
}

void copy_buffers_count(struct tracer *tracer) {
    for (size_t i = 0; i < buffer_count(tracer->trace); i++)
        count(tracer, &tracer->buffers[i]);
}

void copy_buffers_drop(struct trace *trace, enum area area) {
    require_paused(trace->scope.space);
    for_each_tracer(tracer, trace) {
        for (struct copy_buffer *buffer = tracer->buffers; buffer < tracer->buffers + buffer_count(trace);
             buffer++) {
            CHECK(buffer->counted_to == buffer->gap.from);
            if (route_target(buffer->route) != area)
                continue;
            buffer->gap = (struct gap){0}, buffer->counted_to = 0;
            gap_finder_forget(&buffer->finder);
        }
    }
}

/* A region is given up only for an object that does not fit it, and each buffer may end up barely used. */
size_t copy_buffers_worst_regions(const struct trace *trace, size_t bytes, unsigned route_count) {
    const struct space *space = trace->scope.space;
    size_t filled_bytes = REGION_BYTES - space->large_object_bytes - MIN_OBJECT_BYTES;
    return bytes / filled_bytes + (size_t)route_count * trace->scope.team->size * space->arena_count;
}
