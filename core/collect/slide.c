/* See slide.h. */
#include "core/collect/slide.h"

#include "core/collect/roots.h"
#include "core/collect/team.h"
#include "core/heap/cards.h"
#include "core/heap/large.h"
#include "core/heap/pool.h"
#include "core/policy/compaction.h"

#include <stdlib.h>
#include <string.h>

/* More chains balance better, but each ends in a partly filled region. */
enum { CHAINS_PER_WORKER = 4, MIN_CHAIN_REGIONS = 16, MAX_CHAINS = 1024 };

struct chain {
    struct region **first, **end;
};

struct slide {
    struct chain chains[MAX_CHAINS];
    size_t chain_count;
    size_t region_count;   /* in `condemned` before any were added */
    bool old_objects_move; /* so that cards do not lead to every reference that changes */
};

/* ---- Chains ---- */

/* One region in use keeps a whole granule committed. So the last resort slides all of a group as one chain,
 * and fills the free regions between its members too. */
static bool frees_granules(const struct collector *collector) {
    return collector->collection.request.compaction == COMPACT_ALL;
}

static enum area target_area(const struct region *region) {
    return region_area(region) == AREA_GEN0 ? AREA_GEN1 : AREA_GEN2;
}

static size_t group_of(const struct space *space, const struct region *region) {
    return (size_t)(arena_at(space, region_start(space, region)) - space->arenas) * 2 +
           (target_area(region) == AREA_GEN2);
}

static int compare_for_chains(const void *left, const void *right, void *space) {
    const struct region *a = *(struct region *const *)left, *b = *(struct region *const *)right;
    size_t group_a = group_of(space, a), group_b = group_of(space, b);
    if (group_a != group_b)
        return group_a < group_b ? -1 : 1;
    if (a->has_pins != b->has_pins)
        return a->has_pins ? 1 : -1;
    return (a > b) - (a < b);
}

static void form_chains(struct collector *collector, struct slide *slide) {
    struct space *space = &collector->space;
    struct collection *collection = &collector->collection;
    struct region_list *sliding = &collection->card_regions; /* a full collection has no other use for it */
    sliding->count = 0;
    for (size_t i = 0; i < collection->condemned.count; i++) {
        struct region *region = collection->condemned.regions[i];
        if (*region_fate(space, region) != FATE_SLIDE)
            continue;
        region_list_add(sliding, region);
        if (region_area(region) == AREA_GEN2)
            subtract_relaxed(&space->object_bytes[AREA_GEN2], region->live_bytes);
    }
    qsort_r(sliding->regions, sliding->count, sizeof(struct region *), compare_for_chains, space);

    size_t wanted = collection->team_size == 1 || frees_granules(collector)
                        ? 1
                        : smaller((size_t)collection->team_size * CHAINS_PER_WORKER, MAX_CHAINS / 2);
    size_t length = larger(sliding->count / wanted + 1, MIN_CHAIN_REGIONS);
    struct chain *chain = NULL;
    for (struct region **at = sliding->regions; at < sliding->regions + sliding->count; at++) {
        if (!chain || group_of(space, *at) != group_of(space, at[-1]) ||
            ((size_t)(at - chain->first) >= length && !(*at)->has_pins))
            (chain = &slide->chains[slide->chain_count++])->first = at;
        chain->end = at + 1;
    }
}

/* ---- Planning ---- */

struct planner {
    struct collector *collector;
    struct region **next_member, **end;
    enum area area;
    struct gap destination;
};

static void close_destination(struct planner *planner) {
    struct gap *destination = &planner->destination;
    if (destination->region)
        destination->region->traced_bytes = (uint32_t)(destination->from - (destination->to - REGION_BYTES));
}

static struct region *enlist(struct planner *planner, struct region *region, const struct region *source) {
    if (region) {
        region->heap = source->heap;
        *region_fate(&planner->collector->space, region) = FATE_SLIDE;
        region_list_add_shared(&planner->collector->collection.condemned, region);
    }
    return region;
}

/* The next member is never past the source, since a region's objects fit in itself. Only the objects around
 * pins can outgrow the chain. */
static struct region *next_destination(struct planner *planner, const struct region *source) {
    struct space *space = &planner->collector->space;
    if (planner->next_member == planner->end || (*planner->next_member)->has_pins) {
        unsigned arena_index = (unsigned)(arena_at(space, region_start(space, source)) - space->arenas);
        return enlist(planner, pool_take(space, arena_index, planner->area, FOR_COLLECTOR), source);
    }
    struct region *member = *planner->next_member;
    struct region *lower =
        frees_granules(planner->collector) ? pool_take_vacant_below(space, member, planner->area) : NULL;
    if (lower)
        return enlist(planner, lower, source);
    planner->next_member++;
    region_set_area(space, member, planner->area);
    return member;
}

static bool open_destination(struct planner *planner, const struct region *source) {
    const struct space *space = &planner->collector->space;
    struct region *region = next_destination(planner, source);
    if (!region)
        return false;
    close_destination(planner);
    uintptr_t start = region_start(space, region);
    planner->destination = (struct gap){start, start + REGION_BYTES, region};
    space_unpoison(space, start, start + REGION_BYTES);
    return true;
}

static size_t total_bytes(uintptr_t block, uint64_t starts) {
    size_t bytes = 0;
    for (; starts; starts &= starts - 1)
        bytes += object_bytes(object_at(bitmap_lowest(block, starts)));
    return bytes;
}

/* Returns the bytes that stay. */
static size_t plan_block(struct planner *planner, struct region *region, uintptr_t block, uint64_t starts) {
    const struct space *space = &planner->collector->space;
    uint64_t pins = region->has_pins ? *bitmap_word(space->plan, block) : 0, movers = starts & ~pins;
    size_t moving_bytes = total_bytes(block, movers);
    if (!movers || (!gap_fits(&planner->destination, moving_bytes) && !open_destination(planner, region)))
        return total_bytes(block, starts);
    /* The tail of an object from an earlier block is among the bits that slide_target counts. */
    size_t tail_bytes = (size_t)__builtin_popcountll(*bitmap_word(space->map.marks, block)) * WORD_BYTES;
    *bitmap_word(space->plan, block) = planner->destination.from + HEADER_BYTES - tail_bytes;
    planner->destination.from += moving_bytes;
    for (; movers; movers &= movers - 1) {
        uintptr_t object = bitmap_lowest(block, movers);
        bitmap_fill(space->map.marks, object, object_bytes(object_at(object)));
    }
    return total_bytes(block, pins);
}

/* Many pins can hold every region of a small heap, and only gen0's gaps can be allocated from. So just before
 * out-of-memory, a region that is left with little but pins goes back to gen0. */
static void demote_if_desperate(struct collector *collector, struct region *region) {
    struct collection *collection = &collector->collection;
    if (!region->has_pins || !frees_granules(collector) || !collection->request.wanted_bytes ||
        !region_has_useful_gaps((double)region->traced_bytes / REGION_BYTES))
        return;
    region_set_area(&collector->space, region, AREA_GEN0);
    store_relaxed(&collection->has_demoted, true);
}

static void plan_chain(struct collector *collector, const struct chain *chain) {
    const struct space *space = &collector->space;
    struct planner planner = {collector, chain->first, chain->end, target_area(*chain->first), {0}};
    for (struct region **member = chain->first; member < chain->end; member++) {
        size_t staying_bytes = 0;
        uintptr_t start = region_start(space, *member);
        for (uintptr_t block = start; block < start + REGION_BYTES; block += BLOCK_BYTES) {
            uint64_t starts = *bitmap_word(space->map.starts, block);
            __builtin_prefetch((void *)(block + 4 * (size_t)BLOCK_BYTES));
            if (starts)
                staying_bytes += plan_block(&planner, *member, block, starts);
        }
        (*member)->traced_bytes = (uint32_t)staying_bytes;
        demote_if_desperate(collector, *member);
    }
    close_destination(&planner);
}

static void plan_and_take_cards(struct worker *worker) {
    struct collector *collector = worker->collector;
    const struct slide *slide = collector->collection.slide;
    const struct region_list *granules = &collector->collection.card_granules;
    for_each_claimed(task, collector, slide->chain_count + granules->count) {
        if (task < slide->chain_count) {
            plan_chain(collector, &slide->chains[task]);
            continue;
        }
        for (size_t i = 0; i < REGIONS_PER_GRANULE; i++) {
            struct region *region = granules->regions[task - slide->chain_count] + i;
            region->has_taken_cards = cards_take(&collector->space, region) != 0;
        }
    }
}

/* ---- Updating references ---- */

ALWAYS_INLINE struct object *slide_target(const struct space *space, struct object *object) {
    if (*fate_at(&space->map, object) != FATE_SLIDE)
        return object;
    uint64_t moving = *bitmap_word(space->map.marks, address_of(object)),
             bit = bitmap_bit(address_of(object));
    if (!(moving & bit))
        return object;
    return object_at(*bitmap_word(space->plan, address_of(object)) +
                     (size_t)__builtin_popcountll(moving & (bit - 1)) * WORD_BYTES);
}

static struct object *forward(const struct collector *collector, struct object *object) {
    return is_reference(&collector->space.map, object) ? slide_target(&collector->space, object) : object;
}

/* In a long array each target costs two cache misses, and the next ones are known. */
ALWAYS_INLINE void prefetch_plan(const struct space *space, struct object **slot, struct slot_run run) {
    enum { SLOTS_AHEAD = 16 };
    if (run.to - slot > SLOTS_AHEAD && is_reference(&space->map, slot[SLOTS_AHEAD])) {
        __builtin_prefetch(bitmap_word(space->map.marks, address_of(slot[SLOTS_AHEAD])));
        __builtin_prefetch(bitmap_word(space->plan, address_of(slot[SLOTS_AHEAD])));
    }
}

/* Few and scattered survivors are more than the processor foresees by itself. */
enum { OBJECTS_AHEAD_BYTES = 4 << 10 };

ALWAYS_INLINE void prefetch_objects(const struct space *space, uintptr_t block) {
    for (uint64_t starts = load_relaxed(bitmap_word(space->map.starts, block)); starts; starts &= starts - 1)
        __builtin_prefetch((void *)bitmap_lowest(block, starts));
}

/* Cards are set where the object is going. */
static void update_range(const struct space *space, struct object_walk *walk, uintptr_t from, uintptr_t to) {
    uintptr_t prefetched_to = round_down(from, BLOCK_BYTES);
    for (walk_range(walk, space, space->map.starts, from, to); walk_next(walk);) {
        for (; prefetched_to < smaller(address_of(walk->object) + OBJECTS_AHEAD_BYTES, to);
             prefetched_to += BLOCK_BYTES)
            prefetch_objects(space, prefetched_to);
        if (!(walk->type->flags & TYPE_NEEDS_SCAN))
            continue;
        struct object *holder = slide_target(space, walk->object);
        uintptr_t distance = address_of(holder) - address_of(walk->object);
        uint8_t holder_age = age_at(&space->map, holder);
        /* The type's owner may be young, and its handle is being updated, so it cannot be asked for. */
        if (unlikely(walk->type->flags & TYPE_IS_COLLECTIBLE) && address_of(walk->object) >= from)
            card_set(space, holder, true);
        for_each_slot(slot, slots_within(walk->object, walk->type, from, to)) {
            prefetch_plan(space, slot, slot_cursor.run);
            if (!is_reference(&space->map, *slot))
                continue;
            struct object *target = slide_target(space, *slot);
            if (target != *slot)
                *slot = target;
            if (age_at(&space->map, target) < holder_age)
                card_set(space, (char *)slot + distance, true);
        }
    }
}

static void update_region(const struct collector *collector, struct region *region) {
    const struct space *space = &collector->space;
    uintptr_t start = region_start(space, region);
    struct object_walk walk = {0};
    if (collector->collection.slide->old_objects_move || *region_fate(space, region)) {
        update_range(space, &walk, start, start + REGION_BYTES);
    } else if (region->has_taken_cards) {
        for (struct card_runs runs = card_runs_of(space, region); card_runs_next(&runs);)
            update_range(space, &walk, runs.from, runs.to);
    }
}

static void update_references(struct worker *worker) {
    struct collector *collector = worker->collector;
    const struct collection *collection = &collector->collection;
    size_t root_tasks = collection->root_task_count;
    for_each_claimed(task, collector, root_tasks + collection->slide->region_count) {
        if (task < root_tasks)
            roots_update(worker, ROOTS_SLIDE, ALL_HANDLES, forward, task);
        else
            update_region(collector, collection->condemned.regions[task - root_tasks]);
    }
}

/* ---- Moving ---- */

/* Neighbours that stay neighbours move together. */
struct pending_move {
    uintptr_t from, to;
    size_t bytes;
};

static void carry_out(const struct pending_move *move) {
    if (move->from != move->to)
        memmove((void *)(move->to - HEADER_BYTES), (void *)(move->from - HEADER_BYTES), move->bytes);
}

static void move_region(const struct space *space, const struct region *region) {
    uintptr_t start = region_start(space, region);
    struct pending_move move = {0};
    for (uintptr_t block = start; block < start + REGION_BYTES; block += BLOCK_BYTES) {
        uint64_t *starts = bitmap_word(space->map.starts, block);
        uint64_t movers = *starts & *bitmap_word(space->map.marks, block);
        for (*starts &= ~movers; movers; movers &= movers - 1) {
            struct object *object = object_at(bitmap_lowest(block, movers)),
                          *target = slide_target(space, object);
            size_t bytes = object_bytes(object);
            if (address_of(object) != move.from + move.bytes || address_of(target) != move.to + move.bytes) {
                carry_out(&move);
                move = (struct pending_move){address_of(object), address_of(target), 0};
            }
            move.bytes += bytes;
            bitmap_set(space->map.starts, target);
        }
    }
    carry_out(&move);
    bitmap_clear_blocks(space->map.marks, start, REGION_BYTES);
    bitmap_clear_blocks(space->plan, start, REGION_BYTES);
}

static void move_objects(struct worker *worker) {
    struct collector *collector = worker->collector;
    const struct slide *slide = collector->collection.slide;
    for_each_claimed(task, collector, slide->chain_count) {
        for (struct region **member = slide->chains[task].first; member < slide->chains[task].end; member++)
            move_region(&collector->space, *member);
    }
}

static void forget_taken_cards(const struct region_list *granules) {
    for (size_t i = 0; i < granules->count * REGIONS_PER_GRANULE; i++)
        granules->regions[i / REGIONS_PER_GRANULE][i % REGIONS_PER_GRANULE].has_taken_cards = false;
}

void slide_regions(struct collector *collector, bool gen2_slides, bool large_slides) {
    struct space *space = &collector->space;
    struct collection *collection = &collector->collection;
    struct slide slide;
    slide.chain_count = 0;
    slide.region_count = collection->condemned.count;
    slide.old_objects_move = gen2_slides || large_slides;
    collection->slide = &slide;
    collection->record->compacted = slide.old_objects_move;
    form_chains(collector, &slide);
    collection->card_granules.count = cards_take_bundles(space, collection->card_granules.regions);
    team_run(collector, plan_and_take_cards);
    if (large_slides)
        pool_trim(space, SIZE_MAX);
    for (unsigned i = 0; large_slides && i < space->arena_count; i++)
        large_plan_slide(space, &space->arenas[i]);

    team_run(collector, update_references);
    weak_table_update(collector, forward);
    forget_taken_cards(&collection->card_granules);

    team_run(collector, move_objects);
    for (unsigned i = 0; large_slides && i < space->arena_count; i++)
        large_slide(space, &space->arenas[i]);
    collection->slide = NULL;
}
