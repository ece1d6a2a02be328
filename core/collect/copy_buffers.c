/* See copy_buffers.h. */
#include "core/collect/copy_buffers.h"

#include "core/collect/remembered.h"
#include "core/heap/pool.h"

/* A bigger object would pass over many gaps that smaller ones can use. */
enum { MAX_GAP_SEEKER_BYTES = 4 << 10, MAX_GAP_REGIONS_TRIED = 4 };

static enum generation generation_of(const struct worker *worker, const struct copy_buffer *buffer) {
    return (buffer - worker->buffers) % 2 ? GEN2 : GEN1;
}

static void count(struct worker *worker, struct copy_buffer *buffer) {
    size_t bytes = buffer->gap.from - buffer->counted_to;
    if (bytes == 0)
        return;
    enum generation generation = generation_of(worker, buffer);
    buffer->counted_to = buffer->gap.from;
    buffer->gap.region->live_bytes += (uint32_t)bytes;
    if (generation == GEN2 && worker->collector->marker)
        add_relaxed(&buffer->gap.region->traced_bytes, (uint32_t)bytes);
    worker->copied_bytes[generation] += bytes;
    worker->record.traced_bytes += bytes;
}

static bool find_used_gap(struct space *space, struct gap *gap, unsigned arena_index, enum area area,
                          size_t bytes) {
    for (unsigned tried = 0; !gap_advance(space, gap, bytes); tried++) {
        if (bytes > MAX_GAP_SEEKER_BYTES || tried == MAX_GAP_REGIONS_TRIED ||
            !(gap->region = pool_take_with_gaps(space, arena_index, area)))
            return false;
        /* Slots that cards led to are not logged, so nobody will know all that refers into this region. */
        remembered_untrack(space, gap->region);
    }
    return true;
}

void copy_buffer_refill(struct worker *worker, struct copy_buffer *buffer, size_t bytes) {
    struct space *space = &worker->collector->space;
    unsigned arena_index = (unsigned)(buffer - worker->buffers) / 2;
    enum area area = (enum area)generation_of(worker, buffer);
    count(worker, buffer);
    if (!find_used_gap(space, &buffer->gap, arena_index, area, bytes)) {
        struct region *region = pool_take(space, arena_index, area, FOR_PROMISE);
        if (!region)
            report_fatal("no region is left for survivors, although one was set aside");
        region->heap = (uint16_t)worker->heap->index;
        if (area == AREA_GEN1)
            pool_list_gen1(space, region);
        buffer->gap.region = region;
        gap_advance(space, &buffer->gap, bytes);
    }
    buffer->counted_to = buffer->gap.from;
    space_unpoison(space, buffer->gap.from, buffer->gap.to);
}

void copy_buffers_count(struct worker *worker) {
    for (size_t i = 0; i < (size_t)2 * worker->collector->space.arena_count; i++)
        count(worker, &worker->buffers[i]);
}

void copy_buffers_drop(struct collector *collector, enum generation generation) {
    for (unsigned i = 0; i < collector->heap_count; i++)
        for (unsigned arena_index = 0; arena_index < collector->space.arena_count; arena_index++)
            collector->workers[i].buffers[copy_buffer_index(arena_index, generation)] =
                (struct copy_buffer){0};
}

/* A region is given up only for an object that does not fit it, and each buffer may end up barely used. */
size_t copy_buffers_worst_regions(const struct collector *collector, size_t bytes, unsigned workers) {
    size_t filled_bytes = REGION_BYTES - collector->large_object_bytes - 3 * (size_t)WORD_BYTES;
    return bytes / filled_bytes + (size_t)2 * workers * collector->space.arena_count;
}
