/* See sparse.h. */
#include "core/background/sparse.h"

#include "core/heap/sweep.h"
#include "core/policy/costs.h"
#include "core/policy/fullness.h"
#include "core/trace/remembered.h"

#include <stdlib.h>

static size_t cost_bytes(const struct region *region) {
    return region->live_bytes + remembered_card_count(region) * (size_t)nominal_costs().of[COST_CARD];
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

/* A region that still holds just what was pinned in it probably cannot be emptied. A step gains something
 * only by making it young, and until that step its gaps would be closed to survivors. */
static void give_up_those_held_by_pins(struct region_list *list, struct space *space, size_t wanted_bytes) {
    size_t count = list->count;
    list->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct region *region = list->regions[i];
        bool is_held = region->live_bytes == region->last_pinned_bytes;
        if (is_held && !wanted_bytes)
            give_up(space, region);
        else
            region_list_add(list, region);
        wanted_bytes = excess(wanted_bytes, is_held ? REGION_BYTES - region->live_bytes : 0);
    }
}

/* How many of the sorted regions to empty. */
static size_t count_chosen(const struct region_list *list, const struct space *space,
                           const struct sparse_choice *choice) {
    size_t count = 0, reclaimable_bytes = 0;
    while (count < list->count && (reclaimable_bytes < choice->needed_bytes ||
                                   is_sparse(region_fullness(list->regions[count]), choice->waste)))
        reclaimable_bytes += REGION_BYTES - list->regions[count++]->live_bytes;
    bool pays = compaction_pays(excess(reclaimable_bytes, choice->refilled_bytes),
                                total_of(&space->totals, footprint_bytes[AREA_GEN2]), choice->waste);
    return pays || choice->needed_bytes ? count : 0;
}

void sparse_track(struct sparse_queue *queue, struct space *space, const struct sparse_choice *choice) {
    struct region_list *list = &queue->list;
    CHECK(queue->taken_count == 0);
    qsort(list->regions, list->count, sizeof(struct region *), compare_by_live_bytes);
    for (size_t count = count_chosen(list, space, choice); list->count > count;)
        give_up(space, list->regions[--list->count]);
    give_up_those_held_by_pins(list, space, choice->pin_room_bytes);
    for (size_t i = 0; i < list->count; i++)
        remembered_track(space, list->regions[i], choice->step_bytes / (size_t)nominal_costs().of[COST_CARD]);
}

void sparse_pin_popular(const struct sparse_batch *batch, struct trace *young) {
    for (size_t i = 0; i < batch->count; i++)
        remembered_pin_popular(leading_tracer(young), batch->regions[i]);
}

/* The batch is gathered in the part of the list that has been taken. */
struct sparse_batch sparse_take_batch(struct sparse_queue *queue, struct space *space, size_t wanted_bytes) {
    struct sparse_batch batch = {.regions = queue->list.regions + queue->taken_count};
    size_t taken_bytes = 0;
    for (; !sparse_is_empty(queue); queue->taken_count++) {
        struct region *region = queue->list.regions[queue->taken_count];
        if (!is_tracked(space, (void *)region_start(space, region))) {
            give_up(space, region);
            continue;
        }
        if (batch.count && taken_bytes + cost_bytes(region) > wanted_bytes)
            break;
        taken_bytes += cost_bytes(region);
        batch.live_bytes += region->live_bytes;
        remembered_replay(space, region);
        batch.regions[batch.count++] = region;
    }
    return batch;
}
