/* See watch.h. */
#include "core/collect/watch.h"

#include "core/heap/cards.h"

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

/* Returns how many pages it added. */
static size_t take_dirty_pages(struct watch_pass *pass, const struct space *space, uintptr_t *pages,
                               size_t room) {
    size_t count = 0;
    uintptr_t page = pass->next_page, end = region_start(space, pass->region) + REGION_BYTES;
    for (; page < end && count < room; page += WATCH_PAGE_BYTES)
        if (load_relaxed(watch_byte(space, page)) && exchange_ordered(watch_byte(space, page), 0))
            pages[count++] = page;
    pass->next_page = page < end ? page : 0;
    return count;
}

static void scan_runs(struct worker *worker, page_scanner *scan, const uintptr_t *pages, size_t count) {
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first; last + 1 < count; last++)
            if (pages[last + 1] != pages[last] + WATCH_PAGE_BYTES || pages[last + 1] % REGION_BYTES == 0)
                break;
        if (age_at(&worker->collector->space.map, (void *)pages[first]) == AGE_GEN2)
            scan(worker, pages[first], pages[last] + WATCH_PAGE_BYTES);
    }
}

/* Young regions are left dirty. Their objects are scanned when they are promoted, and once more for this. */
bool watch_pass_step(struct watch_pass *pass, struct worker *worker, page_scanner *scan,
                     bool program_is_running) {
    const struct space *space = &worker->collector->space;
    uintptr_t pages[PAGES_PER_STEP];
    size_t count = 0;
    bool has_more = true;
    for (size_t regions = 0; regions < REGIONS_PER_STEP && count < PAGES_PER_STEP; regions++) {
        if (!pass->next_page) {
            if (!(has_more = (pass->region = space_next_region(space, pass->region)) != NULL))
                break;
            uintptr_t start = region_start(space, pass->region);
            if (age_at(&space->map, (void *)start) != AGE_GEN2 || looks_clean(space, start))
                continue;
            pass->next_page = start;
        }
        count += take_dirty_pages(pass, space, pages + count, PAGES_PER_STEP - count);
    }
    if (count && program_is_running)
        process_fence();
    scan_runs(worker, scan, pages, count);
    pass->dirty_pages += count;
    return has_more;
}

void watch_scan_all(struct worker *worker, page_scanner *scan) {
    for (struct watch_pass pass = {0}; watch_pass_step(&pass, worker, scan, false);)
        continue;
}
