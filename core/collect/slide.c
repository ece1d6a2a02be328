/* See slide.h. */
#include "core/collect/slide.h"

#include "core/trace/roots.h"

#include "core/collect/large_slide.h"
#include "core/collect/pause.h"
#include "core/heap/cards.h"
#include "core/heap/edges.h"
#include "core/heap/pool.h"
#include "core/heap/trim.h"
#include "core/policy/fullness.h"

#include <stdlib.h>
#include <string.h>

/* More chains balance better, but each ends in a partly filled region. */
enum { CHAINS_PER_WORKER = 4, MIN_CHAIN_REGIONS = 16, MAX_CHAINS = 1024 };

struct chain {
    struct region **first, **end;
    size_t bytes; /* of survivors */
};

struct slide {
    struct collector *collector;
    struct slide_scope scope;
    bool has_demoted; /* atomic */
    struct chain chains[MAX_CHAINS];
    size_t chain_count;
    size_t region_count;   /* in `condemned` before any were added */
    bool old_objects_move; /* so that cards do not lead to every reference that changes */
};

/* ---- Chains ---- */

/* One region in use keeps a whole granule committed. So the last resort slides all of a group as one chain,
 * and fills the free regions between its members too. */
static bool frees_granules(const struct collector *collector) {
    return collector->pause.plan->request.compaction == COMPACT_ALL;
}

static enum area target_area(const struct region *region) {
    return area_after(region_area(region));
}

static size_t group_of(const struct space *space, const struct region *region) {
    return (size_t)arena_index_of(space, region) * 2 + (target_area(region) == AREA_GEN2);
}

static int compare_for_chains(const void *left, const void *right, void *space) {
    const struct region *a = *(struct region *const *)left, *b = *(struct region *const *)right;
    count_work(WORK_VISIT, 1);
    size_t group_a = group_of(space, a), group_b = group_of(space, b);
    if (group_a != group_b)
        return group_a < group_b ? -1 : 1;
    if (region_has_pins(a) != region_has_pins(b))
        return region_has_pins(a) ? 1 : -1;
    return (a > b) - (a < b);
}

/* Regions with pins come last. The first `length` of them join a chain, to fill the regions that it has
 * emptied, and the rest form their own if they can fill a few. In gen0 each thread may have one, with all of
 * its survivors. Gen1 is soon collected again, so there each worker may have a chain. */
static bool ends_before(const struct chain *chain, struct region *const *next, size_t length,
                        size_t share_bytes) {
    if (target_area(*next) == AREA_GEN1 && chain->bytes >= share_bytes)
        return true;
    return (size_t)(next - chain->first) >= length &&
           (!region_has_pins(*next) || (region_has_pins(*(next - length)) &&
                                        chain->bytes >= MIN_CHAIN_REGIONS / 4 * (size_t)REGION_BYTES));
}

static void form_chains(struct collector *collector, struct slide *slide) {
    struct space *space = &collector->space;
    struct region_list *sliding = &collector->pause.sliding;
    size_t gen0_bytes = 0;
    count_work(WORK_VISIT, sliding->count);
    for (size_t i = 0; i < sliding->count; i++) {
        const struct region *region = sliding->regions[i];
        gen0_bytes += region_area(region) == AREA_GEN0 ? region->traced_bytes : 0;
        if (region_area(region) == AREA_GEN2)
            totals_remove(&space->totals, AREA_GEN2, region->live_bytes);
    }
    qsort_r(sliding->regions, sliding->count, sizeof(struct region *), compare_for_chains, space);

    size_t wanted = collector->team.size == 1 || frees_granules(collector)
                        ? 1
                        : smaller((size_t)collector->team.size * CHAINS_PER_WORKER, MAX_CHAINS / 2);
    size_t length = larger(sliding->count / wanted + 1, MIN_CHAIN_REGIONS);
    size_t share_bytes = wanted == 1 ? SIZE_MAX : larger(gen0_bytes / collector->team.size, REGION_BYTES / 2);
    size_t group_count = 2 * (size_t)space->arena_count, most_cuts = MAX_CHAINS - group_count;
    CHECK(group_count <= MAX_CHAINS);
    struct chain *chain = NULL;
    for (struct region **at = sliding->regions; at < sliding->regions + sliding->count; at++) {
        if (!chain || group_of(space, *at) != group_of(space, at[-1]) ||
            (slide->chain_count < most_cuts && ends_before(chain, at, length, share_bytes)))
            *(chain = &slide->chains[slide->chain_count++]) = (struct chain){at, .bytes = 0};
        chain->end = at + 1;
        chain->bytes += region_area(*at) == AREA_GEN2 ? (*at)->live_bytes : (*at)->traced_bytes;
    }
}

/* ---- Planning ---- */

struct planner {
    struct collector *collector;
    struct region **next_member, **end;
    enum area area;
    struct gap destination;
    bool is_refused; /* by the pool, which no planning refills, and whose locks all workers would queue for */
};

static void close_destination(struct planner *planner) {
    struct gap *destination = &planner->destination;
    if (destination->region)
        destination->region->slid_bytes = (uint32_t)(destination->from - (destination->to - REGION_BYTES));
}

static struct region *enlist(struct planner *planner, struct region *region, const struct region *source) {
    if (region) {
        region->nursery = source->nursery;
        *region_fate(&planner->collector->space, region) = FATE_SLIDE;
        region_list_add_shared(&planner->collector->pause.condemned, region);
    }
    return region;
}

/* The next member is never past the source, since a region's objects fit in itself. Only the objects around
 * pins can outgrow the chain. */
static struct region *next_destination(struct planner *planner, const struct region *source) {
    struct space *space = &planner->collector->space;
    if (planner->next_member == planner->end || region_has_pins(*planner->next_member)) {
        return enlist(planner, pool_take(space, arena_index_of(space, source), planner->area, FOR_COLLECTOR),
                      source);
    }
    struct region *member = *planner->next_member;
    DCHECK(member);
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
    struct region *region = planner->is_refused ? NULL : next_destination(planner, source);
    planner->is_refused = !region;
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
    uint64_t pins = region_has_pins(region) ? *bitmap_word(pins_of(space), block) : 0,
             movers = starts & ~pins;
    size_t moving_bytes = total_bytes(block, movers);
    if (!movers || (!gap_fits(&planner->destination, moving_bytes) && !open_destination(planner, region)))
        return total_bytes(block, starts);
    /* slide_target adds up the moving words in the block before an object. If an object from an earlier block
     * reaches into this one, its tail is among them, although it goes with that block. So the destination is
     * set back by as much. */
    size_t tail_bytes =
        (size_t)__builtin_popcountll(*bitmap_word(moving_words_of(space), block)) * WORD_BYTES;
    *destination_of(space, block) = planner->destination.from + space->map.header_bytes - tail_bytes;
    planner->destination.from += moving_bytes;
    for (; movers; movers &= movers - 1) {
        uintptr_t object = bitmap_lowest(block, movers);
        bitmap_fill(moving_words_of(space), object, object_bytes(object_at(object)));
    }
    return total_bytes(block, pins);
}

/* What found no room to move to stays as the pins do. */
static void demote_if_mostly_gaps(struct slide *slide, struct region *region) {
    struct pins stayers = {.count = region->pins.count, .bytes = region->slid_bytes};
    if (!region_has_pins(region) || region->pins_generation == GEN2 ||
        !pins_may_be_young(stayers, REGION_BYTES, slide->scope.waste))
        return;
    region_set_area(&slide->collector->space, region, area_of_generation(region->pins_generation));
    store_relaxed(&slide->has_demoted, true);
}

static void plan_chain(struct slide *slide, const struct chain *chain) {
    struct collector *collector = slide->collector;
    const struct space *space = &collector->space;
    struct planner planner = {collector, chain->first, chain->end, target_area(*chain->first), {0}, false};
    for (struct region **member = chain->first; member < chain->end; member++) {
        struct region *region = *member;
        size_t staying_bytes = 0;
        uintptr_t start = region_start(space, region),
                  end = bitmap_used_end(space->map.starts, start, start + REGION_BYTES);
        for (uintptr_t block = start; block < end; block += BLOCK_BYTES) {
            uint64_t starts = *bitmap_word(space->map.starts, block);
            __builtin_prefetch((void *)(block + 4 * (size_t)BLOCK_BYTES));
            if (starts)
                staying_bytes += plan_block(&planner, region, block, starts);
        }
        region->slid_bytes = (uint32_t)staying_bytes;
        demote_if_mostly_gaps(slide, region);
    }
    close_destination(&planner);
}

static void plan_and_take_cards(struct worker *worker, void *context) {
    struct slide *slide = context;
    struct collector *collector = slide->collector;
    const struct region_list *granules = &collector->pause.card_granules;
    for_each_claimed(task, worker, slide->chain_count + granules->count) {
        if (task < slide->chain_count) {
            plan_chain(slide, &slide->chains[task]);
            continue;
        }
        for (size_t i = 0; i < REGIONS_PER_GRANULE; i++) {
            struct region *region = granules->regions[task - slide->chain_count] + i;
            region->has_taken_cards = cards_take(&collector->space, region).taken != 0;
        }
    }
}

/* ---- Updating references ---- */

ALWAYS_INLINE struct object *slide_target(const struct space *space, struct object *object) {
    if (*fate_at(&space->map, object) != FATE_SLIDE)
        return object;
    uint64_t moving = *bitmap_word(moving_words_of(space), address_of(object)),
             bit = bitmap_bit(address_of(object));
    if (!(moving & bit))
        return object;
    return object_at(*destination_of(space, address_of(object)) +
                     (size_t)__builtin_popcountll(moving & (bit - 1)) * WORD_BYTES);
}

static struct object *forward(const struct trace *trace, struct object *object) {
    const struct space *space = trace->scope.space;
    return is_reference(&space->map, object) ? slide_target(space, object) : object;
}

/* In a long array each target costs two cache misses, and the next ones are known. */
ALWAYS_INLINE void prefetch_plan(const struct space *space, struct edge edge) {
    enum { SLOTS_AHEAD = 16 };
    struct object *ahead = edge.run_end - edge.slot > SLOTS_AHEAD ? edge.slot[SLOTS_AHEAD] : NULL;
    if (ahead && decode_slot(&space->map, edge.holds_value, &ahead)) {
        __builtin_prefetch(bitmap_word(moving_words_of(space), address_of(ahead)));
        __builtin_prefetch(destination_of(space, address_of(ahead)));
    }
}

struct holder {
    const struct space *space;
    uintptr_t distance; /* that it will move */
    uint8_t age;        /* there */
};

/* Cards are set where the object is going. A type's owner may be young, and cannot be asked for while its
 * handle is being updated, so that edge always gets its card. */
ALWAYS_INLINE void update_edge(void *context, struct edge edge) {
    const struct holder *holder = context;
    const struct space *space = holder->space;
    if (edge.kind != EDGE_TO_OWNER) {
        prefetch_plan(space, edge);
        struct object *value = edge_value(space, edge), *target = value;
        if (!decode_slot(&space->map, edge.holds_value, &target))
            return;
        struct object *now = slide_target(space, target);
        if (now != target)
            *edge.slot = redirect(value, target, now);
        if (age_at(&space->map, now) >= holder->age)
            return;
    }
    card_set(space, (const char *)edge.place + holder->distance, true);
}

static void update_range(const struct space *space, struct object_walk *walk, uintptr_t from, uintptr_t to) {

    for (walk_range(walk, space, space->map.starts, from, to); walk_next_prefetching(walk);) {
        if (!(walk->type->flags & TYPE_NEEDS_SCAN))
            continue;
        struct object *now = slide_target(space, walk->object);
        struct holder holder = {space, address_of(now) - address_of(walk->object), age_at(&space->map, now)};
        visit_edges_in_scan(walk->object, walk->type, from, to, update_edge, &holder);
    }
}

static void update_region(const struct slide *slide, struct region *region) {
    const struct space *space = &slide->collector->space;
    uintptr_t start = region_start(space, region);
    struct object_walk walk = {0};
    if (slide->old_objects_move || *region_fate(space, region)) {
        update_range(space, &walk, start, start + REGION_BYTES);
    } else if (region->has_taken_cards) {
        for (struct card_runs runs = card_runs_of(space, region); card_runs_next(&runs);)
            update_range(space, &walk, runs.from, runs.to);
    }
}

static void update_references(struct worker *worker, void *context) {
    const struct slide *slide = context;
    const struct collector *collector = slide->collector;
    size_t root_tasks = collector->trace.root_task_count;
    for_each_claimed(task, worker, root_tasks + slide->region_count) {
        if (task < root_tasks)
            roots_update(&collector->trace, ROOTS_SLIDE, ALL_HANDLES, forward, task);
        else
            update_region(slide, collector->pause.condemned.regions[task - root_tasks]);
    }
}

/* ---- Moving ---- */

/* Neighbours that stay neighbours move together. */
struct pending_move {
    uintptr_t from, to;
    size_t bytes;
};

static void carry_out(const struct space *space, const struct pending_move *move) {
    size_t header_bytes = space->map.header_bytes;
    if (move->from == move->to)
        return;
    memmove((void *)(move->to - header_bytes), (void *)(move->from - header_bytes), move->bytes);
    count_work(WORK_COPIED_BYTE, move->bytes);
    count_touched_range(move->to - header_bytes, move->to - header_bytes + move->bytes);
}

static void move_region(const struct space *space, const struct region *region) {
    uintptr_t start = region_start(space, region);
    uintptr_t end = bitmap_used_end(moving_words_of(space), start, start + REGION_BYTES);
    struct pending_move move = {0};
    for (uintptr_t block = start; block < end; block += BLOCK_BYTES) {
        uint64_t *starts = bitmap_word(space->map.starts, block);
        uint64_t movers = *starts & *bitmap_word(moving_words_of(space), block);
        for (*starts &= ~movers; movers; movers &= movers - 1) {
            struct object *object = object_at(bitmap_lowest(block, movers)),
                          *target = slide_target(space, object);
            size_t bytes = object_bytes(object);
            if (address_of(object) != move.from + move.bytes || address_of(target) != move.to + move.bytes) {
                carry_out(space, &move);
                move = (struct pending_move){address_of(object), address_of(target), 0};
            }
            move.bytes += bytes;
            count_work(WORK_SLID_OBJECT, 1);
            bitmap_set(space->map.starts, target);
        }
    }
    carry_out(space, &move);
    bitmap_clear_blocks(moving_words_of(space), start, end - start);
    memset(destination_of(space, start), 0, (end - start) / BLOCK_BYTES * sizeof(uintptr_t));
}

static void move_objects(struct worker *worker, void *context) {
    const struct slide *slide = context;
    struct collector *collector = slide->collector;
    for_each_claimed(task, worker, slide->chain_count) {
        for (struct region **member = slide->chains[task].first; member < slide->chains[task].end; member++)
            move_region(&collector->space, *member);
    }
}

static void forget_taken_cards(const struct region_list *granules) {
    for (size_t i = 0; i < granules->count * REGIONS_PER_GRANULE; i++)
        granules->regions[i / REGIONS_PER_GRANULE][i % REGIONS_PER_GRANULE].has_taken_cards = false;
}

bool slide_regions(struct collector *collector, struct slide_scope scope) {
    struct space *space = &collector->space;
    struct pause *pause = &collector->pause;
    struct slide slide;
    require_paused(space);
    require_leader(&collector->team);
    slide.collector = collector;
    slide.scope = scope;
    slide.has_demoted = false;
    slide.chain_count = 0;
    slide.region_count = pause->condemned.count;
    slide.old_objects_move = scope.gen2_slides || scope.large_slides;
    pause->record.compacted = slide.old_objects_move;
    form_chains(collector, &slide);
    pause->card_granules.count = cards_take_bundles(space, pause->card_granules.regions);
    team_run(&collector->team, plan_and_take_cards, &slide);
    if (scope.large_slides)
        trim_idle_granules(space, SIZE_MAX);
    for (unsigned i = 0; scope.large_slides && i < space->arena_count; i++)
        large_plan_slide(space, &space->arenas[i]);

    pause_show_survivors(collector, (struct survivors){.are_in_starts = true, .place_of = forward});

    team_run(&collector->team, update_references, &slide);
    weak_table_update(&collector->trace, forward);
    forget_taken_cards(&pause->card_granules);

    team_run(&collector->team, move_objects, &slide);
    for (unsigned i = 0; scope.large_slides && i < space->arena_count; i++)
        large_slide(space, &space->arenas[i]);
    return slide.has_demoted;
}
