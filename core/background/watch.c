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
    count_work(WORK_TABLE_BYTE, PAGES_PER_REGION);
    for (size_t i = 0; i < PAGES_PER_REGION / sizeof *words; i++)
        any |= words[i];
    return any == 0;
}

/* The region may have left gen2 since it was listed. */
static void take_pages(const struct space *space, struct region *region, uint8_t least_state) {
    uintptr_t start = region_start(space, region);
    if (age_at(&space->map, (void *)start) != AGE_GEN2 || looks_clean(space, start))
        return;
    for (size_t i = 0; i < PAGES_PER_REGION; i++) {
        uint8_t *state = watch_byte(space, start + i * WATCH_PAGE_BYTES);
        if (load_relaxed(state) >= least_state && exchange_ordered(state, 0))
            region->taken_pages[i / 64] |= (uint64_t)1 << i % 64;
    }
}

void watch_take_all(const struct region_tasks *tasks, bool takes_undecided) {
    for (size_t i = 0; i < tasks->list.count; i++)
        take_pages(tasks->space, tasks->list.regions[i], takes_undecided ? UNDECIDED : DIRTY);
    if (!tasks->space->is_paused)
        process_fence();
}

/* Returns how many there were. */
static size_t scan_taken_pages(struct tracer *tracer, page_scanner *scan, struct region *region) {
    const struct space *space = tracer->trace->scope.space;
    uintptr_t start = region_start(space, region);
    size_t count = 0;
    for (size_t first = 0, end; first < PAGES_PER_REGION && (region->taken_pages[0] | region->taken_pages[1]);
         first = end + 1) {
        for (end = first; end < PAGES_PER_REGION && region->taken_pages[end / 64] >> end % 64 & 1; end++)
            region->taken_pages[end / 64] -= (uint64_t)1 << end % 64;
        if (end == first || age_at(&space->map, (void *)start) != AGE_GEN2)
            continue;
        scan(tracer, start + first * WATCH_PAGE_BYTES, start + end * WATCH_PAGE_BYTES);
        revival_revisit(tracer, start + first * WATCH_PAGE_BYTES, start + end * WATCH_PAGE_BYTES);
        count += end - first;
    }
    return count;
}

bool watch_scan_some(struct region_tasks *tasks, struct tracer *tracer, page_scanner *scan,
                     size_t *page_count) {
    unsigned home_arena = place_arena(&tracer->trace->stacks.places, tracer->index);
    size_t count = 0, regions = 0;
    for (struct region *region;
         regions < REGIONS_PER_STEP && count < PAGES_PER_STEP && (region = tasks_claim(tasks, home_arena));
         regions++) {
        if (tasks->space->is_paused)
            take_pages(tasks->space, region, DEFERRED);
        count += scan_taken_pages(tracer, scan, region);
    }
    add_relaxed(page_count, count);
    return regions > 0;
}
