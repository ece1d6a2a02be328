/* The reservation, its regions and its side tables.
 *
 * The reservation is cut into one arena per memory node. In each, small-object regions grow up from the
 * bottom and the large space grows down from the top. Memory is committed in granules, which are huge pages.
 *
 * What must stay true:
 *  - `starts` has a bit for exactly the objects that no collection has found dead. Gen0 is the exception:
 *    there a bit marks a place from which objects can be walked, up to a null type.
 *  - `marks`, `plan` and `fates` are clear between collections, but for a background cycle's marks in gen2.
 *  - Every slot that refers to a younger generation has its card set, and every set card its bundle.
 *
 * The tables' addresses change only in a pause. Each field says who may write it. */
#ifndef CORE_HEAP_SPACE_H
#define CORE_HEAP_SPACE_H

#include "core/heap/bitmap.h"
#include "core/policy/tuning.h"
#include "numa/machine.h"
#include "os/lock.h"
#include "os/wait.h"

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

/* What a region holds. The first three are the generations' small objects; the next two belong to gen2. */
enum area { AREA_GEN0, AREA_GEN1, AREA_GEN2, AREA_LARGE, AREA_PINNED, AREA_COUNT, AREA_FREE = AREA_COUNT };

/* What the running collection does with a region. */
enum fate {
    FATE_NONE,
    FATE_COPY_TO_GEN1 = GEN1,
    FATE_COPY_TO_GEN2 = GEN2,
    FATE_AROUND_PINS = 4, /* added to either of those: marked objects stay */
    FATE_IN_PLACE = 8,    /* survivors are marked, and nothing moves */
    FATE_SLIDE = 16,
};

/* Traces that can be under way at the same time. */
enum trace_kind { TRACE_YOUNG, TRACE_OLD, TRACE_KIND_COUNT };

/* Belongs to the heap or worker that allocates from it, and in a pause to the collection. */
struct region {
    struct region *next;           /* in a list of gen0, gen1 or spare regions */
    struct region *next_with_gaps; /* in a list of regions to allocate from */
    struct object *covering;       /* the large object that began in an earlier region; atomic */
    struct card_log *incoming;     /* see remembered.h */
    uint32_t gap_offset;           /* where the search for a gap resumes */
    uint32_t live_bytes;           /* at its last collection, plus what was allocated since */
    uint32_t traced_bytes;         /* found by the running trace; atomic */
    uint16_t heap;
    uint8_t area_code;                 /* 0 is free: see region_area */
    bool has_pins;                     /* atomic */
    bool has_taken_cards;              /* in a full collection */
    bool overflowed[TRACE_KIND_COUNT]; /* has survivors that are on no work stack and not scanned; atomic */
};

struct granule {
    uint16_t users;     /* regions in use, or large objects that overlap it */
    uint8_t idle_ticks; /* of the trim timer, since it last had a user */
};

/* A byte for each 2^shift bytes of heap. */
struct byte_table {
    uintptr_t origin; /* where the byte for address 0 would be */
};

ALWAYS_INLINE uint8_t *table_entry(struct byte_table table, uintptr_t address, unsigned shift) {
    return (uint8_t *)(table.origin + (address >> shift));
}

/* What the hot loops need. They work on a copy, which the compiler keeps in registers. */
struct geometry {
    uintptr_t base;
    size_t bytes;
    struct byte_table ages;
    struct byte_table fates;
    struct bitmap starts;
    struct bitmap marks;
};

enum { LARGE_BIN_COUNT = 320 };

struct arena {
    _Alignas(UNSHARED_BYTES) struct lock lock; /* guards the rest, and the arena's granules and vacancies */
    uintptr_t start, end;
    uintptr_t small_top, large_bottom; /* in use: [start, small_top) and [large_bottom, end); atomic */
    uintptr_t first_vacant, first_uncommitted; /* nothing lower is */
    size_t vacant_regions;                     /* committed and free */
    size_t idle_granules;                      /* committed, with no user */
    size_t discarded_granules;                 /* below small_top */
    bool is_running_low;                       /* on vacant regions, and not yet touched ahead */
    struct region *gen1;
    struct region *with_gaps[AREA_COUNT];
    struct large_block *lowest_block;
    struct large_block *large_bins[LARGE_BIN_COUNT];
    size_t large_gap_bytes; /* the sum of the free blocks' gap_bytes; atomic */
};

/* Atomic throughout. */
struct commit_account {
    size_t committed_bytes, peak_bytes;
    size_t limit_bytes;                /* 0: none */
    uint64_t failure_period, requests; /* for testing: every so many requests fail */
};

struct space {
    struct geometry map;
    struct byte_table cards, bundles, watch;
    struct byte_table taken_cards; /* the cards as the running collection found them */
    struct byte_table tracked;     /* per region: see remembered.h */
    struct byte_table vacant;      /* per region: committed and free */
    struct byte_table committed;   /* per granule */
    struct bitmap plan;            /* a full collection's pins, then each block's destination */
    struct region *regions;
    struct granule *granules;
    struct arena *arenas;
    unsigned arena_count, arena_shift;
    bool poisons;     /* free memory is filled or reported to the sanitizer */
    bool fills_free;  /* with FREE_FILL_BYTE */
    bool born_marked; /* new gen2 objects are marked; changes in a pause */
    void *tables;
    size_t table_bytes;
    _Alignas(UNSHARED_BYTES) struct commit_account account;
    uint32_t wants_pages;               /* see pool_touch_ahead; atomic */
    size_t footprint_bytes[AREA_COUNT]; /* of regions or large blocks, not kept for gen0; atomic */
    size_t object_bytes[AREA_COUNT];    /* for gen0 only what the last collection left; atomic */
    size_t large_reference_bytes;       /* the part of the large space that may hold references; atomic */
};

enum { FREE_FILL_BYTE = 0xDB };

/* Reserves up to `bytes`, and less where the system insists. `machine` places an arena on each of
 * `arena_count` nodes, or is NULL. */
bool space_create(struct space *space, size_t bytes, unsigned arena_count, const struct machine *machine,
                  size_t limit_bytes);
void space_destroy(struct space *space);

/* Memory that holds no object, and memory about to hold some. */
void space_poison(const struct space *space, uintptr_t from, uintptr_t to);
void space_unpoison(const struct space *space, uintptr_t from, uintptr_t to);

ALWAYS_INLINE bool in_heap(const struct geometry *map, const void *address) {
    return address_of(address) - map->base < map->bytes;
}

/* False for null, tagged values and addresses outside the heap. The rotation makes that one comparison. */
ALWAYS_INLINE bool is_reference(const struct geometry *map, const void *value) {
    uintptr_t offset = address_of(value) - map->base;
    return (offset >> 3 | offset << 61) < map->bytes >> 3;
}

ALWAYS_INLINE uint8_t age_at(const struct geometry *map, const void *address) {
    return load_relaxed(table_entry(map->ages, address_of(address), REGION_SHIFT));
}

ALWAYS_INLINE enum generation generation_at(const struct geometry *map, const void *address) {
    return (enum generation)(age_at(map, address) / AGE_STEP);
}

ALWAYS_INLINE uint8_t *fate_at(const struct geometry *map, const void *address) {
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

/* Also sets the region's age and moves its footprint. */
void region_set_area(struct space *space, struct region *region, enum area area);

/* The region in use that follows `region` in address order, or the first if that is NULL. NULL at the end. */
struct region *space_next_region(const struct space *space, const struct region *region);

#define for_each_region(region, space)                                                                       \
    for (struct region * (region) = NULL; ((region) = space_next_region(space, region));)

/* Makes the marks the bitmap of starts. The old starts are left in `marks`, for the sweep to clear. */
void space_adopt_marks(struct space *space);

#endif
