/* See watch.h. */
#include "core/background/watch.h"

#include "core/heap/cards.h"
#include "core/trace/revival.h"

enum { PAGES_PER_STEP = 64, REGIONS_PER_STEP = 1024, PAGES_PER_REGION = REGION_BYTES / WATCH_PAGE_BYTES };

static uint8_t *watch_byte(const struct space *space, uintptr_t page) {
    return table_entry(space->watch, page, WATCH_SHIFT);
}

/* With the program running, a byte that this misses is left for a later pass. */
static __attribute__((no_sanitize("thread"))) bool looks_clean(const struct space *space, uintptr_t start) {
    const uint64_t *words = (const uint64_t *)watch_byte(space, start);
    uint64_t any = 0;
    for (size_t i = 0; i < PAGES_PER_REGION / sizeof *words; i++)
        any |= words[i];
    return any == 0;
}

/* Returns how many pages it added. The region may have left gen2 since it was listed. */
static size_t take_dirty_pages(const struct space *space, const struct region *region, uintptr_t *pages) {
    uintptr_t start = region_start(space, region);
    size_t count = 0;
    if (age_at(&space->map, (void *)start) != AGE_GEN2 || looks_clean(space, start))
        return 0;
    for (uintptr_t page = start; page < start + REGION_BYTES; page += WATCH_PAGE_BYTES)
        if (load_relaxed(watch_byte(space, page)) >= (space->is_paused ? DEFERRED : DIRTY) &&
            exchange_ordered(watch_byte(space, page), 0))
            pages[count++] = page;
    return count;
}

static void scan_runs(struct tracer *tracer, page_scanner *scan, const uintptr_t *pages, size_t count) {
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first; last + 1 < count; last++)
            if (pages[last + 1] != pages[last] + WATCH_PAGE_BYTES || pages[last + 1] % REGION_BYTES == 0)
                break;
        scan(tracer, pages[first], pages[last] + WATCH_PAGE_BYTES);
        revival_revisit(tracer, pages[first], pages[last] + WATCH_PAGE_BYTES);
    }
}

bool watch_scan_some(struct region_tasks *tasks, struct tracer *tracer, page_scanner *scan,
                     size_t *page_count) {
    const struct space *space = tasks->space;
    unsigned home_arena = place_arena(&tracer->trace->stacks.places, tracer->index);
    uintptr_t pages[PAGES_PER_STEP + PAGES_PER_REGION];
    size_t count = 0, regions = 0;
    for (const struct region *region;
         regions < REGIONS_PER_STEP && count < PAGES_PER_STEP && (region = tasks_claim(tasks, home_arena));
         regions++)
        count += take_dirty_pages(space, region, pages + count);
    if (count && !space->is_paused)
        process_fence();
    scan_runs(tracer, scan, pages, count);
    add_relaxed(page_count, count);
    return regions > 0;
}
