/* The reservation, its regions and its side tables.
 *
 * The reservation is cut into one arena per memory node. In each, small-object regions grow up from the
 * bottom and the large space grows down from the top. Memory is committed in granules, which are huge pages.
 *
 * A region's life:
 *
 *   from     to        when
 *   free     gen0      a nursery needs room for spans
 *   free     gen1/2    a worker needs room for copies
 *   free     pinned    a nursery needs room for pinned objects
 *   free     large     the large space grows; it gives the region back when it retreats
 *   gen0     gen0      it was copied out; it stays as a spare, or around its pins
 *   young    older     it was promoted in place, or was the destination of a slide
 *   older    young     it was copied or slid out around a few pins
 *   any      free      it was copied or slid out, or a sweep found nothing alive
 *
 * Two tables serve several purposes, each under a name of its own below:
 *
 *   table     young collection   full collection                          cycle            Verify
 *   marks     stayers            marks; stale starts; moving words        marks; stale     -
 *   scratch   -                  pins; then each block's destination      -                gen0's starts
 *
 * What must stay true:
 *  - `starts` has a bit for exactly the objects that no collection has found dead. Gen0 is the exception:
 *    there a bit marks a place from which objects can be walked, up to a null type.
 *  - `marks`, `scratch` and `fates` are clear between collections, but for a cycle's marks in gen2, and
 *    the starts that direct allocation keeps in `scratch` (direct.h).
 *  - Every slot that refers to a younger generation has its card set, or its gen1 card if it refers to gen1;
 *    and every set card has its bundle.
 *
 * The tables' addresses change only in a pause. Each field says who may write it. */
#ifndef CORE_HEAP_SPACE_H
#define CORE_HEAP_SPACE_H

#include "core/heap/bitmap.h"
#include "core/heap/format.h"
#include "core/heap/places.h"
#include "core/heap/totals.h"
#include "core/policy/plan.h"

#include "numa/machine.h"
#include "os/lock.h"
#include "os/timer.h"
#include "os/wait.h"

/* A work item has room for the offset of an object in so much, and no more (core/work/work_stack.h). */
#define MAX_RESERVATION_BYTES ((size_t)1 << 43)

enum {
    REGION_SHIFT = 19,
    REGION_BYTES = 1 << REGION_SHIFT,
    GRANULE_SHIFT = 21,
    GRANULE_BYTES = 1 << GRANULE_SHIFT,
    REGIONS_PER_GRANULE = GRANULE_BYTES / REGION_BYTES,
    CARD_SHIFT = 8,
    CARD_BYTES = 1 << CARD_SHIFT,
    CARD_BYTE_SHIFT = 11,
    BUNDLE_SHIFT = GRANULE_SHIFT,
    WATCH_SHIFT = 12,
    WATCH_PAGE_BYTES = 1 << WATCH_SHIFT,
};

/* A generation as .NET's barrier wants it in the table of ages. Free regions read as gen0. */
enum { AGE_STEP = 0x41, AGE_GEN0 = 0, AGE_GEN1 = AGE_STEP, AGE_GEN2 = 2 * AGE_STEP };

ALWAYS_INLINE uint8_t age_of_area(enum area area) {
    return area == AREA_FREE ? AGE_GEN0 : (uint8_t)(generation_of_area(area) * AGE_STEP);
}

/* The ways in which a young collection moves a region's survivors. */
enum copy_route { GEN0_TO_GEN1, GEN1_TO_GEN2, GEN0_TO_GEN2, WITHIN_GEN2, ROUTE_COUNT };

ALWAYS_INLINE enum area route_source(enum copy_route route) {
    static const enum area sources[] = {[GEN0_TO_GEN1] = AREA_GEN0,
                                        [GEN1_TO_GEN2] = AREA_GEN1,
                                        [GEN0_TO_GEN2] = AREA_GEN0,
                                        [WITHIN_GEN2] = AREA_GEN2};
    return sources[route];
}

ALWAYS_INLINE enum area route_target(enum copy_route route) {
    return route == GEN0_TO_GEN1 ? AREA_GEN1 : AREA_GEN2;
}

/* What the running collection does with a region. */
enum fate {
    FATE_NONE,
    FATE_COPY,            /* plus a route */
    FATE_AROUND_PINS = 8, /* added to that: pinned objects stay */
    FATE_IN_PLACE = 16,   /* survivors are marked, and nothing moves; added to a route, nothing more does */
    FATE_SLIDE = 32,
};

ALWAYS_INLINE uint8_t fate_of_route(enum copy_route route) {
    return (uint8_t)(FATE_COPY + route);
}

ALWAYS_INLINE enum copy_route route_of_fate(uint8_t fate) {
    return (enum copy_route)(fate % FATE_AROUND_PINS - FATE_COPY);
}

/* Traces that can be under way at the same time. */
enum trace_kind { TRACE_IN_PAUSE, TRACE_IN_BACKGROUND, TRACE_KIND_COUNT };

/* Belongs to the nursery or worker that allocates from it, and in a pause to the collection. */
struct region {
    struct region *next;           /* in a list of gen0, gen1 or spare regions */
    struct region *next_with_gaps; /* in a list of regions to allocate from */
    struct object *covering;       /* the large object that began in an earlier region; atomic */
    struct card_log *incoming;     /* see remembered.h; under the lock */
    uint64_t *revived;             /* a second bitmap of marks, or NULL: see revival.h; atomic */
    struct lock incoming_lock;
    uint64_t taken_pages[REGION_BYTES / WATCH_PAGE_BYTES / 64]; /* see core/background/watch.h */
    uint64_t callback_claims[2];                                /* see custom.c; atomic */
    uint64_t scratch_pause; /* after which direct allocation put its starts there, or 0; atomic */
    uint32_t resume_offset; /* in gen0: how far it was used, and is to be used from next */
    uint32_t live_bytes;    /* at its last collection, plus what was allocated since */
    union {
        uint32_t traced_bytes; /* reached by the running trace, or born marked; atomic */
        uint32_t slid_bytes;   /* what it will hold after a slide, and is then put back with */
    };
    uint32_t tail_bytes; /* free after its last object; 0 if that is not known */
    struct pins pins;    /* that this pause has met, and the cards that the last one left; atomic */
    uint32_t last_pin_count, last_pinned_bytes; /* when a pause last met pins in it */
    uint32_t longest_gap_bytes;                 /* in gen0, while it is listed with gaps */
    uint16_t nursery;           /* that it came from, or that is nearest to the worker who filled it */
    uint8_t area_code;          /* 0 is free: see region_area */
    uint8_t pins_generation;    /* in a full collection: the one to demote it to, unless that is gen2 */
    bool has_starts_in_scratch; /* which an empty region needs no copy for */
    bool has_taken_cards;       /* to scan, in this pause */
    bool overflowed[TRACE_KIND_COUNT]; /* has survivors that are on no work stack and not scanned; atomic */
};

struct granule {
    uint16_t users;       /* regions in use, or large objects that overlap it */
    uint8_t idle_ticks;   /* of the trim timer, since it last had a user */
    uint32_t clean_bytes; /* at its start, that have had no user since it was committed */
};

/* A byte for each 2^shift bytes of heap. */
struct byte_table {
    uintptr_t origin; /* where the byte for address 0 would be */
};

ALWAYS_INLINE uint8_t *table_entry(struct byte_table table, uintptr_t address, unsigned shift) {
    return (uint8_t *)(table.origin + (address >> shift));
}

/* What the hot loops need. They work on a copy, which the compiler keeps in registers. */
struct address_map {
    uintptr_t base;
    size_t bytes;
    struct byte_table ages;
    struct byte_table fates;
    struct bitmap starts;
    struct bitmap marks;
    size_t header_bytes;           /* in front of each small object */
    const struct tagging *tagging; /* NULL: there are no tags */
};

enum { LARGE_BIN_COUNT = 320 };

/* The heap that one huge page of a bitmap covers. */
enum { BITMAP_PAGE_REACH_BYTES = GRANULE_BYTES * HEAP_BYTES_PER_BITMAP_BYTE };

/* A heap of this size needs no timer, and an arena of this size no huge pages. */
enum { SMALL_HEAP_BYTES = 2 * GRANULE_BYTES };

/* As the HugePages setting numbers them. */
enum huge_pages { HUGE_PAGES_WHERE_DENSE, HUGE_PAGES_NEVER, HUGE_PAGES_ALWAYS };

/* The beginning of a granule that is on small pages: see access.c. */
struct large_sample {
    uintptr_t start; /* 0: there is none */
    size_t bytes;
    thread_id owner; /* of the object there, which it got after the following pause; or 0 */
    uint64_t pause_number;
    bool was_filled; /* the one before it */
};

struct arena {
    _Alignas(UNSHARED_BYTES) struct lock lock; /* guards the rest, and the arena's granules and vacancies */
    uintptr_t start, end;
    uintptr_t small_top, large_bottom; /* in use: [start, small_top) and [large_bottom, end); atomic */
    uintptr_t small_open, large_open;  /* the same for what can be touched: see access.h */
    struct large_sample large_sample;
    uintptr_t first_vacant, first_uncommitted; /* nothing lower is */
    size_t vacant_regions;                     /* committed and free */
    size_t idle_granules;                      /* committed, with no user */
    size_t discarded_granules;                 /* below small_top */
    bool is_running_low;                       /* on vacant regions, and not yet touched ahead */
    bool is_on_huge_pages, has_huge_bitmaps;   /* its small objects are: see access.c */
    size_t collapse_bytes;                     /* at its start, that are still on small pages; atomic */
    struct region *gen1;
    struct region *with_gaps[AREA_COUNT];
    struct region *with_small_gaps; /* of gen2: worth the search only when memory is wanted */
    size_t old_gap_bytes;           /* free in the regions of gen2 on those lists; atomic */
    struct large_block *lowest_block;
    struct large_block *large_bins[LARGE_BIN_COUNT];
    size_t large_gap_bytes; /* the sum of the free blocks' gap_bytes; atomic */

    /* Read for each span, and so kept apart from the lock. Atomic. */
    _Alignas(UNSHARED_BYTES) size_t gen0_gap_bound_bytes; /* no listed region of gen0 has a gap this long */
    bool is_scarce;                                       /* see pool_is_scarce */
};

/* Atomic throughout. */
struct commit_account {
    size_t committed_bytes, peak_bytes;
    size_t granule_count;       /* among the committed bytes; the rest is memory outside the reservation */
    size_t limit_bytes;         /* 0: none */
    size_t outside_limit_bytes; /* what other processes leave for this one; 0: unknown */
    size_t soft_limit_bytes;    /* the least of that and the setting, when the budgets were last published */
    size_t alert_bytes;         /* passing it rings `needs_care`, and makes it 0 */
    size_t drawn_bytes;         /* on the collector's reserve, for the program: see outside_charge */
    bool is_overdrawn;          /* the same */
    bool was_refused;           /* by the system, at the last attempt to open more */
    uint64_t failure_period, requests; /* for testing: every so many requests fail */
};

/* Gen0's budget, and what has been drawn on it since the last collection. Atomic throughout. */
struct gen0_account {
    size_t budget_bytes, one_nursery_bytes; /* the second is the most of it that one may take */
    _Alignas(UNSHARED_BYTES) size_t allocated_bytes;
    size_t charged_bytes; /* besides: outside memory, and the unused spans of threads that ended */
    size_t spans_in_hand; /* that threads have not left yet */
};

/* How to find the object that an instance of a collectible type keeps alive. Markers ask too. */
struct type_owners {
    struct object *(*find)(void *host, struct object *instance);
    void *host;
};

enum { SAMPLE_COUNT = 128 };

/* See region_lists.h. */
enum region_list_name {
    LIST_CONDEMNED,
    LIST_CARD_GRANULES,
    LIST_CARD_REGIONS,
    LIST_TASKS,
    LIST_SPARSE,
    REGION_LIST_COUNT
};

struct space {
    struct address_map map;
    struct byte_table cards, bundles, watch;
    struct byte_table gen1_cards, gen1_bundles; /* see cards.h */
    struct byte_table taken_cards;              /* the cards as the running collection found them */
    struct byte_table tracked;                  /* per region: see remembered.h */
    struct byte_table vacant;                   /* per region: committed and free */
    struct byte_table committed;                /* per granule */
    struct bitmap bitmap_tables[2]; /* the starts and the marks in either order, for reading during a pause */
    struct bitmap scratch;
    struct region *regions;
    struct granule *granules;
    struct region **list_rooms[REGION_LIST_COUNT];
    struct arena *arenas;
    unsigned arena_count, arena_shift;
    const unsigned *nearest_arenas; /* as a machine's nearest_nodes; NULL if there is one arena */
    struct nursery *nurseries;
    struct places nursery_places;
    unsigned nurseries_in_use; /* see nursery_in_use_near; atomic */
    uintptr_t unused_region;   /* see pool_fit_small_limit; or 0 */
    size_t large_object_bytes; /* the least that an object of the large space has */
    struct type_owners type_owners;
    struct tagging tagging;
    struct tag_bytes tag_bytes;
    uint32_t immovable_flag;   /* in the types whose objects never move; 0 until there is one; atomic */
    bool has_custom_types;     /* see custom.h; atomic */
    size_t rescanned_slots[2]; /* strong and weak, that callbacks have reported in pauses: see custom.c;
                                  atomic */
    uint64_t scan_number;      /* see space_begin_scan */
    enum huge_pages huge_pages;
    bool poisons;                 /* free memory is filled or reported to the sanitizer */
    bool fills_free;              /* with FREE_FILL_BYTE */
    bool is_paused;               /* the program and the markers are stopped; under the collection lock */
    enum cycle_state cycle_state; /* changes only while the markers are parked; atomic */
    bool is_direct;               /* see direct.h */
    uint64_t pause_number;        /* of those that collect; atomic */
    void *tables;
    size_t table_bytes;
    _Alignas(UNSHARED_BYTES) struct commit_account account;
    struct timer_client needs_care; /* rung at the alert, for a collapse, and when vacant regions run low */
    struct totals totals;
    _Alignas(UNSHARED_BYTES) struct gen0_account gen0;
    _Alignas(UNSHARED_BYTES) unsigned nurseries_open; /* atomic, as are the rest */
    size_t sample_count;
    uintptr_t samples[SAMPLE_COUNT]; /* recent direct allocations, or 0 */
};

enum { FREE_FILL_BYTE = 0xDB };

/* Reserves up to `bytes`, and less where the system insists. `machine` places an arena on each of
 * `arena_count` nodes, or is NULL. */
bool space_create(struct space *space, size_t bytes, unsigned arena_count, const struct machine *machine,
                  size_t limit_bytes, enum huge_pages huge_pages);
void space_destroy(struct space *space);

/* Before the first allocation. */
void space_set_format(struct space *space, const struct format *format);

/* Memory that holds no object, and memory about to hold some. */
void space_poison(const struct space *space, uintptr_t from, uintptr_t to);
void space_unpoison(const struct space *space, uintptr_t from, uintptr_t to);

ALWAYS_INLINE void space_zero(const struct space *space, uintptr_t from, uintptr_t to) {
    if (unlikely(space->poisons))
        space_unpoison(space, from, to);
    __builtin_memset((void *)from, 0, to - from);
    count_work(WORK_NEW_BYTE, to - from);
    count_touched_range(from, to);
}

/* More would take more prefetches than a processor keeps in flight. */
enum { PREFETCHED_BYTES = 2 << 10 };

/* So that the next stretch to zero arrives while the program fills this one. */
ALWAYS_INLINE void space_prefetch(uintptr_t from, size_t bytes) {
    for (size_t offset = 0; offset < smaller(bytes, PREFETCHED_BYTES); offset += CACHE_LINE_BYTES)
        __builtin_prefetch((void *)(from + offset), 0, 2);
}

ALWAYS_INLINE bool space_is_small(const struct space *space) {
    return load_relaxed(&space->account.granule_count) * GRANULE_BYTES <= SMALL_HEAP_BYTES;
}

ALWAYS_INLINE size_t space_unused_bytes(const struct space *space) {
    return space->unused_region ? REGION_BYTES : 0;
}

#define require_paused(space) CHECK((space)->is_paused)

ALWAYS_INLINE enum cycle_state space_cycle_state(const struct space *space) {
    return load_relaxed(&space->cycle_state);
}

/* Before a scan of cards or a pass over pages, with the markers parked. Each visits a region at most once. */
ALWAYS_INLINE void space_begin_scan(struct space *space) {
    space->scan_number++;
}

/* While this holds, what enters gen2 is born marked. It changes only in a pause. */
ALWAYS_INLINE bool space_is_being_marked(const struct space *space) {
    return cycle_is_marking(space_cycle_state(space));
}

/* In a young collection: the objects that survive where they are, pinned ones among them. */
ALWAYS_INLINE struct bitmap stayers_of(const struct address_map *map) {
    return map->marks;
}

/* After space_adopt_marks: the starts from before the collection, until the sweep clears them. */
ALWAYS_INLINE struct bitmap stale_starts_of(const struct space *space) {
    return space->map.marks;
}

/* In a slide: every word of each small object that moves, and the first of each large one. */
ALWAYS_INLINE struct bitmap moving_words_of(const struct space *space) {
    return space->map.marks;
}

/* In a full collection, until the slide is planned. */
ALWAYS_INLINE struct bitmap pins_of(const struct space *space) {
    return space->scratch;
}

/* In a slide: where the first moving word of the block at `address` goes. */
ALWAYS_INLINE uintptr_t *destination_of(const struct space *space, uintptr_t address) {
    return bitmap_word(space->scratch, address);
}

/* While Verify runs: every object of gen0. */
ALWAYS_INLINE struct bitmap gen0_starts_of(const struct space *space) {
    return space->scratch;
}

ALWAYS_INLINE bool in_space(const struct address_map *map, const void *address) {
    return address_of(address) - map->base < map->bytes;
}

/* For what a pointer slot holds. False for null, words with low bits set and addresses outside the heap. The
 * rotation makes that one comparison. */
ALWAYS_INLINE bool is_reference(const struct address_map *map, const void *value) {
    uintptr_t offset = address_of(value) - map->base;
    return (offset >> 3 | offset << 61) < map->bytes >> 3;
}

ALWAYS_INLINE uint8_t age_at(const struct address_map *map, const void *address) {
    return load_relaxed(table_entry(map->ages, address_of(address), REGION_SHIFT));
}

ALWAYS_INLINE enum generation generation_at(const struct address_map *map, const void *address) {
    return (enum generation)(age_at(map, address) / AGE_STEP);
}

ALWAYS_INLINE uint8_t *fate_at(const struct address_map *map, const void *address) {
    return table_entry(map->fates, address_of(address), REGION_SHIFT);
}

ALWAYS_INLINE struct region *region_at(const struct space *space, uintptr_t address) {
    return &space->regions[(address - space->map.base) >> REGION_SHIFT];
}

ALWAYS_INLINE uintptr_t region_start(const struct space *space, const struct region *region) {
    return space->map.base + ((size_t)(region - space->regions) << REGION_SHIFT);
}

ALWAYS_INLINE uint8_t *region_fate(const struct space *space, const struct region *region) {
    return table_entry(space->map.fates, region_start(space, region), REGION_SHIFT);
}

ALWAYS_INLINE enum area region_area(const struct region *region) {
    uint8_t code = load_acquire(&region->area_code);
    return code ? (enum area)(code - 1) : AREA_FREE;
}

ALWAYS_INLINE struct arena *arena_at(const struct space *space, uintptr_t address) {
    return &space->arenas[(address - space->map.base) >> space->arena_shift];
}

/* For any address of the reservation. Between an arena's two sides, the table of regions may be closed. */
ALWAYS_INLINE enum area area_at(const struct space *space, uintptr_t address) {
    const struct arena *arena = arena_at(space, address);
    return address < load_relaxed(&arena->small_top) || address >= load_relaxed(&arena->large_bottom)
               ? region_area(region_at(space, address))
               : AREA_FREE;
}

ALWAYS_INLINE uint8_t *vacancy_at(const struct space *space, uintptr_t address) {
    return table_entry(space->vacant, address, REGION_SHIFT);
}

/* Whether references into the region at `address` are being logged: see remembered.h. */
ALWAYS_INLINE bool is_tracked(const struct space *space, const void *address) {
    return load_relaxed(table_entry(space->tracked, address_of(address), REGION_SHIFT));
}

ALWAYS_INLINE unsigned arena_index_of(const struct space *space, const struct region *region) {
    return (unsigned)(arena_at(space, region_start(space, region)) - space->arenas);
}

/* The first, for `n` of 0, is `home` itself. */
ALWAYS_INLINE unsigned nth_nearest_arena(const struct space *space, unsigned home, unsigned n) {
    return n ? space->nearest_arenas[home * space->arena_count + n] : home;
}

#define for_each_arena(each, space)                                                                          \
    for (struct arena * (each) = (space)->arenas; (each) < (space)->arenas + (space)->arena_count; (each)++)

ALWAYS_INLINE double region_fullness(const struct region *region) {
    return (double)region->live_bytes / REGION_BYTES;
}

ALWAYS_INLINE bool region_has_pins(const struct region *region) {
    return load_relaxed(&region->pins.count);
}

/* For any worker, once for each object. A large one has no region to itself, so its bytes mean nothing. */
ALWAYS_INLINE void region_add_pin(struct region *region, const struct object *object) {
    add_relaxed(&region->pins.count, 1);
    add_relaxed(&region->pins.bytes, (uint32_t)object_bytes(object));
}

/* Gives a region the age that it is about to have, for a trace that sets cards by it. */
void region_set_age(struct space *space, const struct region *region, enum area area);

/* Also sets the region's age and moves its footprint. */
void region_set_area(struct space *space, struct region *region, enum area area);

/* For the one who allocates from a region of gen1, gen2 or the pinned space. */
void region_set_tail(struct space *space, struct region *region, size_t bytes);

/* The region in use that follows `region` in address order, or the first if that is NULL. NULL at the end. */
struct region *space_next_region(const struct space *space, const struct region *region);

#define for_each_region(region, space)                                                                       \
    for (struct region * (region) = NULL; ((region) = space_next_region(space, region));)

/* In a pause: makes the marks the bitmap of starts. */
void space_adopt_marks(struct space *space);

#endif
