/* Lays out the reservation and its tables. See space.h. */
#include "core/heap/space.h"

#include "os/pages.h"
#include "os/wait.h"

#include <stdlib.h>
#include <string.h>

enum { MIN_ARENA_BYTES = 16 << 20, LARGEST_PAGE_BYTES = 64 << 10 };

/* Hands out the tables from one mapping. With no mapping it only adds up their sizes. */
struct table_layout {
    const struct space *space;
    const struct machine *machine;
    uintptr_t mapping;
    size_t used_bytes;
    size_t open_bytes; /* the first so many are small, and open throughout */
};

static void place_on_nodes(const struct table_layout *layout, uintptr_t start, size_t bytes_per_arena) {
    for (unsigned node = 0; layout->machine && node < layout->space->arena_count; node++)
        machine_prefer_node(layout->machine, (void *)(start + node * bytes_per_arena), bytes_per_arena, node);
}

/* A table with `entry_bytes` for each 2^shift bytes of heap. */
static uintptr_t next_table(struct table_layout *layout, size_t entry_bytes, unsigned shift) {
    uintptr_t start = layout->mapping + layout->used_bytes;
    size_t bytes_per_arena = ((size_t)1 << layout->space->arena_shift >> shift) * entry_bytes;
    layout->used_bytes += round_up((layout->space->map.bytes >> shift) * entry_bytes, LARGEST_PAGE_BYTES);
    if (layout->mapping)
        place_on_nodes(layout, start, bytes_per_arena);
    return start;
}

static struct byte_table next_byte_table(struct table_layout *layout, unsigned shift) {
    return (struct byte_table){next_table(layout, 1, shift) - (layout->space->map.base >> shift)};
}

static struct bitmap next_bitmap(struct table_layout *layout) {
    layout->used_bytes = round_up(layout->used_bytes, HUGE_PAGE_BYTES);
    return (struct bitmap){next_table(layout, sizeof(uint64_t), BLOCK_SHIFT) -
                           layout->space->map.base / HEAP_BYTES_PER_BITMAP_BYTE};
}

static struct table_layout lay_out_tables(struct space *space, const struct machine *machine) {
    struct table_layout layout = {space, machine, address_of(space->tables), 0, 0};
    space->map.ages = next_byte_table(&layout, REGION_SHIFT);
    space->map.fates = next_byte_table(&layout, REGION_SHIFT);
    space->bundles = next_byte_table(&layout, BUNDLE_SHIFT);
    space->gen1_bundles = next_byte_table(&layout, BUNDLE_SHIFT);
    space->tracked = next_byte_table(&layout, REGION_SHIFT);
    space->vacant = next_byte_table(&layout, REGION_SHIFT);
    space->committed = next_byte_table(&layout, GRANULE_SHIFT);
    for (size_t i = 0; i < REGION_LIST_COUNT; i++)
        space->list_rooms[i] = (struct region **)next_table(&layout, sizeof(struct region *), REGION_SHIFT);
    layout.open_bytes = layout.used_bytes;

    space->regions = (struct region *)next_table(&layout, sizeof(struct region), REGION_SHIFT);
    space->granules = (struct granule *)next_table(&layout, sizeof(struct granule), GRANULE_SHIFT);
    space->bitmap_tables[0] = space->map.starts = next_bitmap(&layout);
    space->bitmap_tables[1] = space->map.marks = next_bitmap(&layout);
    space->scratch = next_bitmap(&layout);
    space->cards = next_byte_table(&layout, CARD_BYTE_SHIFT);
    space->taken_cards = next_byte_table(&layout, CARD_BYTE_SHIFT);
    space->gen1_cards = next_byte_table(&layout, CARD_BYTE_SHIFT);
    space->watch = next_byte_table(&layout, WATCH_SHIFT);
    if (space->tables)
        place_on_nodes(&layout, space->map.base, (size_t)1 << space->arena_shift);
    return layout;
}

static bool reserve(struct space *space, size_t bytes, const struct machine *machine) {
    space->map.bytes = bytes;
    space_set_format(space, &(struct format){0});
    space->arena_shift = 64 - (unsigned)__builtin_clzll(bytes / space->arena_count - 1);
    space->map.base = address_of(pages_reserve_closed(bytes));
    if (!space->map.base)
        return false;
    struct table_layout sizes = lay_out_tables(space, NULL);
    space->table_bytes = round_up(sizes.used_bytes, HUGE_PAGE_BYTES);
    space->tables = pages_reserve_closed(space->table_bytes);
    if (!space->tables || !pages_open(space->tables, sizes.open_bytes)) {
        pages_release(space->tables, space->table_bytes);
        space->tables = NULL;
        pages_release((void *)space->map.base, bytes);
        space->map.base = 0;
        return false;
    }
    struct table_layout layout = lay_out_tables(space, machine);
    pages_omit_from_dumps(space->list_rooms[0],
                          layout.mapping + layout.open_bytes - address_of(space->list_rooms[0]));
    return true;
}

/* An arena is found by a shift, so several must each be a power of two. */
static size_t usable_bytes(size_t bytes, unsigned arena_count) {
    if (arena_count == 1)
        return round_down(bytes, GRANULE_BYTES);
    size_t arena_bytes = bytes / arena_count;
    return arena_bytes ? ((size_t)arena_count << (63 - __builtin_clzll(arena_bytes))) : 0;
}

bool space_create(struct space *space, size_t bytes, unsigned arena_count, const struct machine *machine,
                  size_t limit_bytes, enum huge_pages huge_pages) {
    *space = (struct space){
        .account.limit_bytes = limit_bytes, .huge_pages = huge_pages, .poisons = pages_are_sanitized()};
    CHECK(bytes <= MAX_RESERVATION_BYTES);
    bytes = smaller(bytes, pages_address_space_bytes());
    for (;; bytes -= bytes / 4) {
        space->arena_count = bytes / arena_count >= MIN_ARENA_BYTES ? arena_count : 1;
        if (bytes < MIN_ARENA_BYTES)
            return false;
        if (reserve(space, usable_bytes(bytes, space->arena_count), space->arena_count > 1 ? machine : NULL))
            break;
    }
    space->arenas = allocate_unshared(space->arena_count, sizeof(struct arena));
    if (!space->arenas)
        return false;

    size_t arena_bytes = space->map.bytes / space->arena_count;
    space->nearest_arenas = space->arena_count > 1 ? machine->nearest_nodes : NULL;
    for (unsigned i = 0; i < space->arena_count; i++) {
        uintptr_t start = space->map.base + i * arena_bytes, end = start + arena_bytes;
        space->arenas[i] = (struct arena){.lock.rank = RANK_ARENA,
                                          .start = start,
                                          .end = end,
                                          .small_top = start,
                                          .large_bottom = end,
                                          .small_open = start,
                                          .large_open = end,
                                          .first_vacant = start,
                                          .first_uncommitted = start};
    }
    return true;
}

void space_set_format(struct space *space, const struct format *format) {
    space->tagging = format->tagging;
    space->tag_bytes = format->tag_bytes;
    space->map.tagging = format->tagging.address_mask ? &space->tagging : NULL;
    space->map.header_bytes = format->omits_header ? 0 : HEADER_BYTES;
}

void space_destroy(struct space *space) {
    for (unsigned i = 0; space->arenas && i < space->arena_count; i++) {
        /* The sanitizer's shadow outlives the mapping. */
        const struct arena *arena = &space->arenas[i];
        space_unpoison(space, arena->start, arena->small_top);
        space_unpoison(space, arena->large_bottom, arena->end);
    }
    free(space->arenas);
    free(space->nurseries);
    pages_release(space->tables, space->table_bytes);
    pages_release((void *)space->map.base, space->map.bytes);
}

void space_poison(const struct space *space, uintptr_t from, uintptr_t to) {
    if (!space->poisons || from >= to)
        return;
    if (space->fills_free) {
        pages_unpoison((void *)from, to - from);
        memset((void *)from, FREE_FILL_BYTE, to - from);
    }
    pages_poison((void *)from, to - from);
}

void space_unpoison(const struct space *space, uintptr_t from, uintptr_t to) {
    if (space->poisons)
        pages_unpoison((void *)from, to - from);
}

/* The large space counts its footprint by the block. */
static bool counts_by_region(enum area area) {
    return area == AREA_GEN1 || area == AREA_GEN2 || area == AREA_PINNED;
}

void region_set_age(struct space *space, const struct region *region, enum area area) {
    store_relaxed(table_entry(space->map.ages, region_start(space, region), REGION_SHIFT), age_of_area(area));
}

void region_set_tail(struct space *space, struct region *region, size_t bytes) {
    if (bytes != region->tail_bytes)
        totals_add(&space->totals, tail_bytes[region_area(region)], bytes - region->tail_bytes);
    region->tail_bytes = (uint32_t)bytes;
}

void region_set_area(struct space *space, struct region *region, enum area area) {
    enum area previous = region_area(region);
    region_set_tail(space, region, 0);
    if (counts_by_region(previous))
        totals_add(&space->totals, footprint_bytes[previous], -(size_t)REGION_BYTES);
    if (counts_by_region(area))
        totals_add(&space->totals, footprint_bytes[area], REGION_BYTES);
    region_set_age(space, region, area);
    store_release(&region->area_code, area == AREA_FREE ? 0 : (uint8_t)(area + 1));
}

struct region *space_next_region(const struct space *space, const struct region *region) {
    uintptr_t end = space->map.base + space->map.bytes;
    for (uintptr_t at = region ? region_start(space, region) + REGION_BYTES : space->map.base; at < end;) {
        const struct arena *arena = arena_at(space, at);
        uintptr_t large_bottom = load_relaxed(&arena->large_bottom);
        if (at >= load_relaxed(&arena->small_top) && at < large_bottom)
            at = large_bottom;
        else if (region_area(region_at(space, at)) != AREA_FREE)
            return region_at(space, at);
        else
            at += REGION_BYTES;
    }
    return NULL;
}

void space_adopt_marks(struct space *space) {
    require_paused(space);
    struct bitmap old_starts = space->map.starts;
    space->map.starts = space->map.marks;
    space->map.marks = old_starts;
}
