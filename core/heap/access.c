/* See access.h. */
#include "core/heap/access.h"

#include "core/heap/commit.h"
#include "os/pages.h"

enum { LEAST_STEP_BYTES = 8 << 20, STEPS_PER_DOUBLING = 4 };

/* A thread cannot be stopped while it faults a sample in, page by page. So where objects have been filled,
 * the sample is only so long, and the rest of its granule is written with the zeroing, which no pause waits
 * for. */
enum { SHORT_SAMPLE_BYTES = 128 << 10 };

/* A limit counts the tables by the granule. Under this one, their last huge pages would overrun it
 * noticeably. */
enum { LEAST_LIMIT_FOR_HUGE_BITMAPS_BYTES = 512 << 20 };

/* Steps grow with the heap, so there are only some dozens. */
static size_t in_steps(const struct arena *arena, size_t bytes) {
    size_t power_of_two = (size_t)1 << (63 - __builtin_clzll(bytes | 1));
    return smaller(round_up(bytes, larger(power_of_two / STEPS_PER_DOUBLING, LEAST_STEP_BYTES)),
                   arena->end - arena->start);
}

enum { TABLE_COUNT = 9 };

struct table_parts {
    struct {
        void *start;
        size_t bytes;
    } of[TABLE_COUNT];
};

/* What the tables that are large have for a range of addresses. */
static struct table_parts table_parts(const struct space *space, uintptr_t from, uintptr_t to) {
    size_t bytes = to - from;
    return (struct table_parts){{
        {table_entry(space->watch, from, WATCH_SHIFT), bytes >> WATCH_SHIFT},
        {bitmap_word(space->bitmap_tables[0], from), bytes / HEAP_BYTES_PER_BITMAP_BYTE},
        {bitmap_word(space->bitmap_tables[1], from), bytes / HEAP_BYTES_PER_BITMAP_BYTE},
        {bitmap_word(space->scratch, from), bytes / HEAP_BYTES_PER_BITMAP_BYTE},
        {table_entry(space->cards, from, CARD_BYTE_SHIFT), bytes >> CARD_BYTE_SHIFT},
        {table_entry(space->taken_cards, from, CARD_BYTE_SHIFT), bytes >> CARD_BYTE_SHIFT},
        {table_entry(space->gen1_cards, from, CARD_BYTE_SHIFT), bytes >> CARD_BYTE_SHIFT},
        {region_at(space, from), (bytes >> REGION_SHIFT) * sizeof(struct region)},
        {granule_at(space, from), (bytes >> GRANULE_SHIFT) * sizeof(struct granule)},
    }};
}

/* A walk may look at the bit after its region's last, hence the margin. */
static bool open_tables(const struct space *space, uintptr_t from, uintptr_t to) {
    struct table_parts parts =
        table_parts(space, from, smaller(to + REGION_BYTES, space->map.base + space->map.bytes));
    for (size_t i = 0; i < TABLE_COUNT; i++)
        if (!pages_open(parts.of[i].start, parts.of[i].bytes))
            return false;
    return true;
}

/* For a range that is closed. Those of its entries that were open stay so. */
static void omit_tables_from_dumps(const struct space *space, uintptr_t from, uintptr_t to) {
    struct table_parts parts = table_parts(space, from, to);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        pages_omit_from_dumps(parts.of[i].start, parts.of[i].bytes);
}

static bool open_range(struct space *space, uintptr_t from, uintptr_t to, uintptr_t tables_to) {
    bool is_open = open_tables(space, from, tables_to) && pages_open((void *)from, to - from);
    store_relaxed(&space->account.was_refused, !is_open);
    return is_open;
}

/* Marking a large heap misses the TLB on small pages. A small heap, and the sparse bits of the large space,
 * stay on them. */
static void put_bitmaps_on_huge_pages(const struct space *space, struct arena *arena) {
    size_t limit_bytes = load_relaxed(&space->account.limit_bytes);
    size_t half_bytes = round_down((arena->end - arena->start) / 2, BITMAP_PAGE_REACH_BYTES);
    if (arena->has_huge_bitmaps || half_bytes <= BITMAP_PAGE_REACH_BYTES ||
        (limit_bytes && limit_bytes < LEAST_LIMIT_FOR_HUGE_BITMAPS_BYTES))
        return;
    arena->has_huge_bitmaps = true;
    const struct bitmap bitmaps[] = {space->bitmap_tables[0], space->bitmap_tables[1], space->scratch};
    for (size_t i = 0; i < sizeof bitmaps / sizeof *bitmaps; i++)
        pages_prefer_huge(bitmap_word(bitmaps[i], arena->start + BITMAP_PAGE_REACH_BYTES),
                          (half_bytes - BITMAP_PAGE_REACH_BYTES) / HEAP_BYTES_PER_BITMAP_BYTE);
}

/* The kernel gives a bitmap a huge page only if all of that is open when it is first touched. */
static bool open_small_to(struct space *space, struct arena *arena, uintptr_t to) {
    size_t bytes = to - arena->start;
    uintptr_t tables_to =
        bytes > BITMAP_PAGE_REACH_BYTES ? arena->start + round_up(bytes, BITMAP_PAGE_REACH_BYTES) : to;
    if (bytes > BITMAP_PAGE_REACH_BYTES && space->huge_pages != HUGE_PAGES_NEVER)
        put_bitmaps_on_huge_pages(space, arena);
    if (!open_range(space, arena->small_open, to, tables_to))
        return false;
    if (arena->is_on_huge_pages)
        pages_prefer_huge((void *)arena->small_open, to - arena->small_open);
    arena->small_open = to;
    return true;
}

bool access_open_small(struct space *space, struct arena *arena, uintptr_t to) {
    require_locked(&arena->lock);
    return to <= arena->small_open ||
           open_small_to(space, arena, arena->start + in_steps(arena, to - arena->start)) ||
           open_small_to(space, arena, to);
}

/* The unused parts of huge pages add up over the heaps of a process, so with more of them each waits longer.
 */
static bool has_few_small_objects(const struct arena *arena) {
    enum { MOST_HEAPS_COUNTED = 4 };
    return arena->small_top - arena->start - arena->discarded_granules * GRANULE_BYTES <=
           SMALL_HEAP_BYTES * smaller(larger(timer_client_count(), 1), MOST_HEAPS_COUNTED);
}

/* A huge page would be nearly all that a small heap takes. But the lowest regions are the busiest, so once
 * the arena has outgrown that size, the timer moves them to huge pages too. */
void access_note_growth(struct space *space, struct arena *arena) {
    require_locked(&arena->lock);
    bool is_small = has_few_small_objects(arena);
    if (arena->is_on_huge_pages || space->huge_pages == HUGE_PAGES_NEVER ||
        (is_small && space->huge_pages != HUGE_PAGES_ALWAYS))
        return;
    arena->is_on_huge_pages = true;
    pages_prefer_huge((void *)arena->start, arena->small_open - arena->start);
    if (is_small)
        return;
    store_relaxed(&arena->collapse_bytes, arena->small_top - arena->start - GRANULE_BYTES);
    timer_ring(&space->needs_care);
}

/* Otherwise the kernel would in time make a huge page of what trimming leaves. */
static void return_to_small_pages(const struct space *space, struct arena *arena) {
    if (!arena->is_on_huge_pages || space->huge_pages == HUGE_PAGES_ALWAYS || !has_few_small_objects(arena))
        return;
    arena->is_on_huge_pages = false;
    pages_prefer_small((void *)arena->start, arena->small_open - arena->start);
}

/* Huge pages are much cheaper to fault in, but take memory for the parts of a buffer that are never written.
 * So the top granule of a step stays on small pages, and shows how the program uses its large objects. Until
 * one has, only arrays of references are trusted to be filled.
 *
 * Another thread may need the next step before the sample's owner has written anything. The last verdict then
 * stands, and the sample has until its owner comes again or a pause has stopped it. */
static void choose_large_pages(const struct space *space, struct arena *arena, uintptr_t from, uintptr_t to,
                               bool for_references) {
    struct large_sample *sample = &arena->large_sample;
    bool is_filled = sample->start
                         ? pages_resident_bytes((void *)sample->start, sample->bytes) >= sample->bytes / 4 * 3
                         : for_references;
    bool is_judged = is_filled || !sample->start ||
                     (sample->owner && (sample->owner == thread_self() ||
                                        sample->pause_number != load_relaxed(&space->pause_number)));
    sample->was_filled = is_judged ? is_filled : sample->was_filled;
    if (space->huge_pages == HUGE_PAGES_ALWAYS ||
        (space->huge_pages == HUGE_PAGES_WHERE_DENSE && sample->was_filled))
        pages_prefer_huge((void *)from, to - from);
    else
        pages_prefer_small((void *)from, to - from);
    if (space->huge_pages == HUGE_PAGES_WHERE_DENSE && is_judged) {
        *sample = (struct large_sample){to - GRANULE_BYTES, is_filled ? SHORT_SAMPLE_BYTES : GRANULE_BYTES,
                                        .was_filled = is_filled};
        pages_prefer_small((void *)sample->start, GRANULE_BYTES);
    }
}

static bool open_large_from(struct space *space, struct arena *arena, uintptr_t from, bool for_references) {
    if (!open_range(space, from, arena->large_open, arena->large_open))
        return false;
    choose_large_pages(space, arena, from, arena->large_open, for_references);
    arena->large_open = from;
    return true;
}

void access_note_published(const struct space *space, struct arena *arena, uintptr_t from, uintptr_t to) {
    struct large_sample *sample = &arena->large_sample;
    require_locked(&arena->lock);
    if (!sample->owner && sample->start >= from && sample->start < to)
        sample->owner = thread_self(), sample->pause_number = load_relaxed(&space->pause_number);
}

bool access_open_large(struct space *space, struct arena *arena, uintptr_t from, bool for_references) {
    require_locked(&arena->lock);
    return from >= arena->large_open ||
           open_large_from(space, arena, arena->end - in_steps(arena, arena->end - from), for_references) ||
           open_large_from(space, arena, from, for_references);
}

static void close_range(uintptr_t from, uintptr_t to) {
    if (from < to)
        pages_close((void *)from, to - from);
}

/* In a small arena the two open parts may overlap. */
void access_close_unused(const struct space *space, struct arena *arena) {
    require_locked(&arena->lock);
    return_to_small_pages(space, arena);
    uintptr_t small_open =
        smaller(arena->small_open, arena->start + in_steps(arena, arena->small_top - arena->start));
    uintptr_t large_open =
        larger(arena->large_open, arena->end - in_steps(arena, arena->end - arena->large_bottom));
    close_range(small_open, smaller(arena->small_open, large_open));
    close_range(larger(arena->large_open, small_open), large_open);
    if (small_open < large_open && (small_open < arena->small_open || large_open > arena->large_open))
        omit_tables_from_dumps(space, small_open, large_open);
    arena->small_open = small_open;
    arena->large_open = large_open;
    if (arena->large_sample.start < large_open)
        arena->large_sample = (struct large_sample){0};
}
