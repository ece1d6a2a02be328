/* See sparse.h. */
#include "core/background/sparse.h"

#include "core/background/remembered.h"
#include "core/heap/sweep.h"
#include "core/policy/budgets.h"
#include "core/policy/compaction.h"

#include <stdlib.h>

static size_t cost_bytes(const struct region *region) {
    return region->live_bytes + remembered_card_count(region) * BYTES_PER_CARD;
}

static int compare_by_live_bytes(const void *left, const void *right) {
    uint32_t a = (*(struct region *const *)left)->live_bytes,
             b = (*(struct region *const *)right)->live_bytes;
    return (a > b) - (a < b);
}

static void give_up(struct space *space, struct region *region) {
    remembered_untrack(space, region);
    sweep_reopen_region(space, region);
}

void sparse_give_up(struct sparse_queue *queue, struct space *space) {
    while (!sparse_is_empty(queue))
        give_up(space, queue->list.regions[queue->taken_count++]);
    queue->taken_count = queue->list.count = 0;
}

void sparse_track(struct sparse_queue *queue, struct space *space, unsigned strictness,
                  size_t region_card_limit) {
    struct region_list *list = &queue->list;
    size_t reclaimable_bytes = 0;
    CHECK(queue->taken_count == 0);
    for (size_t i = 0; i < list->count; i++)
        reclaimable_bytes += REGION_BYTES - list->regions[i]->live_bytes;
    if (!compaction_pays(reclaimable_bytes, load_relaxed(&space->totals.footprint_bytes[AREA_GEN2]),
                         strictness)) {
        sparse_give_up(queue, space);
        return;
    }
    qsort(list->regions, list->count, sizeof(struct region *), compare_by_live_bytes);
    for (size_t i = 0; i < list->count; i++)
        remembered_track(space, list->regions[i], region_card_limit);
}

void sparse_pin_popular(const struct sparse_batch *batch, struct trace *young) {
    for (size_t i = 0; i < batch->count; i++)
        remembered_pin_popular(leading_tracer(young), batch->regions[i]);
}

/* The batch is gathered in the part of the list that has been taken. */
struct sparse_batch sparse_take_batch(struct sparse_queue *queue, struct space *space, size_t wanted_bytes) {
    struct sparse_batch batch = {.regions = queue->list.regions + queue->taken_count};
    for (; !sparse_is_empty(queue); queue->taken_count++) {
        struct region *region = queue->list.regions[queue->taken_count];
        if (!is_tracked(space, (void *)region_start(space, region))) {
            give_up(space, region);
            continue;
        }
        if (batch.count && batch.cost_bytes + cost_bytes(region) > wanted_bytes)
            break;
        batch.cost_bytes += cost_bytes(region);
        remembered_replay(space, region);
        batch.regions[batch.count++] = region;
    }
    return batch;
}
