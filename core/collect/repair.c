/* See repair.h. */
#include "core/collect/repair.h"

#include "core/collect/full.h"
#include "core/collect/pause.h"
#include "core/collect/remembered.h"
#include "core/collect/young.h"
#include "core/heap/lookup.h"
#include "core/policy/compaction.h"
#include "core/policy/pacer.h"

#include <math.h>
#include <stdlib.h>

/* Scanning a card costs about as much as copying this many bytes. */
enum { BYTES_PER_CARD = 128 };
static const double initial_ns_per_byte = 2;

static size_t cost_bytes(const struct region *region) {
    return region->live_bytes + (region->incoming ? (size_t)region->incoming->count * BYTES_PER_CARD : 0);
}

static int compare_by_live_bytes(const void *left, const void *right) {
    uint32_t a = (*(struct region *const *)left)->live_bytes,
             b = (*(struct region *const *)right)->live_bytes;
    return (a > b) - (a < b);
}

static void give_up(struct space *space, struct region *region) {
    remembered_untrack(space, region);
    old_reopen_region(space, region);
}

void repair_give_up(struct collector *collector, struct repair_queue *queue) {
    while (queue->next < queue->end)
        give_up(&collector->space, *queue->next++);
    collector->tracks_incoming = false;
}

void repair_plan(struct collector *collector, struct repair_queue *queue, struct region **regions,
                 size_t count) {
    size_t reclaimable_bytes = 0;
    for (size_t i = 0; i < count; i++)
        reclaimable_bytes += REGION_BYTES - regions[i]->live_bytes;
    queue->next = regions, queue->end = regions + count;
    if (compaction_pays(reclaimable_bytes, load_relaxed(&collector->space.footprint_bytes[AREA_GEN2]),
                        old_thrift(collector)))
        qsort(regions, count, sizeof(struct region *), compare_by_live_bytes);
    else
        repair_give_up(collector, queue);
}

static void log_if_tracked(struct space *space, const void *slot, const struct object *target) {
    if (is_reference(&space->map, target))
        remembered_note(space, slot, target);
}

void repair_log_pages(struct worker *worker, uintptr_t from, uintptr_t to) {
    struct space *space = &worker->collector->space;
    const struct host *host = &worker->collector->host;
    struct object_walk walk = {0};
    for (walk_range(&walk, space, space->map.starts, from, to); walk_next(&walk);) {
        if ((walk.type->flags & TYPE_IS_COLLECTIBLE) && address_of(walk.object) >= from)
            log_if_tracked(space, walk.object, host->type_owner(host->self, walk.object));
        for_each_slot(slot, slots_within(walk.object, walk.type, from, to))
            log_if_tracked(space, slot, load_relaxed(slot));
    }
}

/* Gathers the batch at the front of what it takes from the queue. Returns its cost. */
static size_t take_batch(struct space *space, struct repair_queue *queue, size_t wanted_bytes,
                         size_t *count) {
    struct region **batch = queue->next;
    size_t bytes = 0;
    while (queue->next < queue->end && (bytes == 0 || bytes + cost_bytes(*queue->next) <= wanted_bytes)) {
        struct region *region = *queue->next++;
        if (!is_tracked(space, (void *)region_start(space, region))) {
            give_up(space, region);
            continue;
        }
        bytes += cost_bytes(region);
        remembered_replay(space, region);
        batch[(*count)++] = region;
    }
    return bytes;
}

uint64_t repair_some(struct collector *collector, struct repair_queue *queue, bool impatient) {
    struct collection_record record = {0};
    if (!pause_begin(collector, &(struct request){GEN1, REASON_REPAIR, .impatient = impatient}, &record))
        return 0;
    watch_scan_all(collector->workers, repair_log_pages);
    double ns_per_byte = queue->ns_per_byte > 0 ? queue->ns_per_byte : initial_ns_per_byte;
    size_t young_bytes = young_expected_survivor_bytes(collector), count = 0;
    struct region **batch = queue->next;
    size_t bytes = take_batch(
        &collector->space, queue,
        pacer_repair_bytes(&collector->tuning, &collector->budgets, young_bytes, ns_per_byte), &count);
    collect_young(collector, GEN1, batch, count);
    collector->tracks_incoming = queue->next < queue->end;
    pause_close(collector);
    record_complete(collector, &record);
    pause_resume(collector);
    record_publish(collector, &record);

    double young_ns = (double)(record.survived_bytes[GEN0] + record.survived_bytes[GEN1]) *
                      collector->budgets.copy_ns_per_byte;
    double copy_ns = (double)record.pauses[0].phase_ns[PHASE_COPY];
    if (bytes)
        queue->ns_per_byte =
            smoothed_cost(ns_per_byte, fmax(copy_ns - young_ns, copy_ns / 4) / (double)bytes);
    return record.pauses[0].total_ns;
}
