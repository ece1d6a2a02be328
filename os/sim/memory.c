/* Caches and page faults, for the memory of os/pages.h.
 *
 * That memory lies at the same addresses in every run. Otherwise a stale word on a stack could pin an object
 * in one run and not in the next.
 *
 * The caches hold blocks of four lines, each in the one entry that its number selects. A block near one
 * that is at hand is taken to have been fetched ahead. That is crude, but tells work that stays near what it
 * has just used from work that jumps about, which is what decides a trace's speed. */
#include "os/sim/state.h"

#include "os/pages.h"

#include <sys/mman.h>

enum { PAGE_SHIFT = 12, PAGE_BYTES = 1 << PAGE_SHIFT, PAGES_PER_HUGE_PAGE = HUGE_PAGE_BYTES / PAGE_BYTES };

/* Each processor has 1 MiB to itself, and 16 MiB for every two is shared. */
enum {
    BLOCK_SHIFT = 8,
    NEAR_CACHE_BLOCKS = 4096,
    SHARED_CACHE_BLOCKS = 65536,
    PROCESSORS_PER_SHARED_CACHE = 2
};

enum { SHARED_CACHE_COUNT = MOST_SIMULATED_PROCESSORS / PROCESSORS_PER_SHARED_CACHE };

enum { FETCHED_AHEAD_BLOCKS = 2, MOST_MAPPINGS = 4096 };

/* ThreadSanitizer leaves a program only a few ranges of addresses. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void __tsan_init(void);
#define WINDOW_START (__tsan_init ? (uintptr_t)1 << 36 : (uintptr_t)1 << 45)
#define WINDOW_BYTES (__tsan_init ? (size_t)7 << 36 : (size_t)1 << 44)

struct huge_page {
    bool is_preferred;
    uint8_t home; /* its node, from 1; 0 until it is placed or first touched */
    uint16_t resident_count;
};

uintptr_t simulated_pages_start, simulated_pages_bytes;

static struct huge_page *huge_pages;
static uint64_t *resident_bits;
static size_t resident_pages, peak_pages;

/* They hold the low bits of blocks' numbers. */
static struct caches {
    uint32_t near[MOST_SIMULATED_PROCESSORS][NEAR_CACHE_BLOCKS];
    uint32_t shared[SHARED_CACHE_COUNT][SHARED_CACHE_BLOCKS];
    uint8_t last_users[SHARED_CACHE_COUNT][SHARED_CACHE_BLOCKS];
} * caches;

static struct mapping { uintptr_t start, end; } mappings[MOST_MAPPINGS]; /* in no order */
static size_t mapping_count;

static void *new_table(size_t bytes) {
    void *table =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (table == MAP_FAILED)
        report_fatal("the simulated machine needs more address space than `ulimit -v` allows");
    return table;
}

void memory_start(void) {
    if (!huge_pages) {
        simulated_pages_start = WINDOW_START, simulated_pages_bytes = WINDOW_BYTES;
        huge_pages = new_table(WINDOW_BYTES / HUGE_PAGE_BYTES * sizeof *huge_pages);
        resident_bits = new_table(WINDOW_BYTES / PAGE_BYTES / CHAR_BIT);
        caches = new_table(sizeof *caches);
    }
    madvise(caches, sizeof *caches, MADV_DONTNEED);
    peak_pages = resident_pages;
}

static size_t page_of(uintptr_t address) {
    CHECK(address - WINDOW_START <= WINDOW_BYTES);
    return (address - WINDOW_START) >> PAGE_SHIFT;
}

/* ---- Residence ---- */

static bool is_resident(size_t page) {
    return resident_bits[page / 64] >> page % 64 & 1;
}

static void set_resident(size_t page, bool is_now) {
    int change = is_now - is_resident(page);
    resident_bits[page / 64] ^= (uint64_t)(change != 0) << page % 64;
    huge_pages[page / PAGES_PER_HUGE_PAGE].resident_count += change;
    resident_pages += (size_t)change;
    peak_pages = larger(peak_pages, resident_pages);
}

static void fault_in(size_t page) {
    struct huge_page *huge = &huge_pages[page / PAGES_PER_HUGE_PAGE];
    huge->home = huge->home ? huge->home : (uint8_t)(node_of_processor(simulation.current->processor) + 1);
    size_t count = huge->is_preferred && !huge->resident_count ? PAGES_PER_HUGE_PAGE : 1;
    for (size_t i = 0; i < count; i++)
        set_resident(round_down(page, count) + i, true);
    simulation_count(count == 1 ? WORK_PAGE_FAULT : WORK_HUGE_FAULT, 1);
}

/* Most of a reservation is never touched, so empty huge pages are skipped. */
static size_t next_resident(size_t page, size_t end) {
    while (page < end && (!huge_pages[page / PAGES_PER_HUGE_PAGE].resident_count || !is_resident(page)))
        page = huge_pages[page / PAGES_PER_HUGE_PAGE].resident_count
                   ? page + 1
                   : round_up(page + 1, PAGES_PER_HUGE_PAGE);
    return page;
}

size_t simulation_resident_bytes(void *start, size_t bytes) {
    size_t count = 0, end = page_of(address_of(start) + bytes);
    for (size_t page = page_of(address_of(start)); (page = next_resident(page, end)) < end; page++)
        count++;
    return count * PAGE_BYTES;
}

size_t memory_resident_bytes(bool at_peak) {
    return (at_peak ? peak_pages : resident_pages) * PAGE_BYTES;
}

/* ---- Mappings ---- */

/* The lowest place with room for a huge page more, which pages.c maps for a moment. */
void *simulation_place_pages(size_t bytes) {
    uintptr_t start = WINDOW_START;
    for (size_t i = 0; i < mapping_count; i++) {
        if (start < mappings[i].end && start + bytes + HUGE_PAGE_BYTES > mappings[i].start)
            start = mappings[i].end, i = SIZE_MAX;
    }
    if (mapping_count == MOST_MAPPINGS || start + bytes > WINDOW_START + WINDOW_BYTES)
        report_fatal("the simulated machine has run out of address space");
    mappings[mapping_count++] = (struct mapping){start, start + bytes};
    return (void *)start;
}

static void forget_mapping(uintptr_t start) {
    for (size_t i = 0; i < mapping_count; i++)
        if (mappings[i].start == start)
            mappings[i] = mappings[--mapping_count];
}

static void prefer(size_t first, size_t end, bool huge) {
    for (size_t i = round_up(first, PAGES_PER_HUGE_PAGE) / PAGES_PER_HUGE_PAGE; i < end / PAGES_PER_HUGE_PAGE;
         i++)
        if (huge_pages[i].is_preferred != huge) /* so that the table stays untouched where it can */
            huge_pages[i].is_preferred = huge;
}

static void set_home(void *start, size_t bytes, uint8_t home) {
    for (size_t page = page_of(address_of(start)); page < page_of(address_of(start) + bytes);
         page += PAGES_PER_HUGE_PAGE)
        if (huge_pages[page / PAGES_PER_HUGE_PAGE].home != home)
            huge_pages[page / PAGES_PER_HUGE_PAGE].home = home;
}

void simulation_place_on_node(void *start, size_t bytes, unsigned node) {
    set_home(start, bytes, (uint8_t)(node + 1));
}

void simulation_change_pages(void *start, size_t bytes, enum page_change change) {
    size_t first = page_of(round_up(address_of(start), PAGE_BYTES)), end = page_of(address_of(start) + bytes);
    size_t dropped_count = 0;
    switch (change) {
    case PAGES_PREFER_HUGE:
    case PAGES_PREFER_SMALL:
        prefer(first, end, change == PAGES_PREFER_HUGE);
        break;
    case PAGES_POPULATED:
        for (size_t page = first; page < end; page++)
            if (!is_resident(page))
                fault_in(page);
        break;
    case PAGES_RELEASED:
    case PAGES_DISCARDED:
        for (size_t page = first; (page = next_resident(page, end)) < end; dropped_count++)
            set_resident(page, false);
        if (change == PAGES_RELEASED) {
            forget_mapping(address_of(start));
            set_home(start, bytes, 0);
        }
        break;
    }
    simulation_count(WORK_DROPPED_PAGE, dropped_count);
    simulation_count(WORK_SYSTEM_CALL, 1);
}

/* ---- Touches ---- */

static bool was_cached(uint32_t *entry, uint32_t block) {
    bool was_there = *entry == block;
    *entry = block;
    return was_there;
}

static bool has_neighbour(const uint32_t *near, uint32_t block) {
    for (uint32_t distance = 1; distance <= FETCHED_AHEAD_BLOCKS; distance++)
        if (near[(block - distance) % NEAR_CACHE_BLOCKS] == block - distance ||
            near[(block + distance) % NEAR_CACHE_BLOCKS] == block + distance)
            return true;
    return false;
}

void simulation_touch(const void *address, bool is_prefetched) {
    unsigned processor = simulation.current->processor;
    uint32_t block = (uint32_t)(address_of(address) >> BLOCK_SHIFT), *near = caches->near[processor];
    size_t page = page_of(address_of(address));
    if (unlikely(!is_resident(page)))
        fault_in(page);
    if (was_cached(&near[block % NEAR_CACHE_BLOCKS], block))
        return;
    unsigned cache = processor / PROCESSORS_PER_SHARED_CACHE, entry = block % SHARED_CACHE_BLOCKS;
    bool is_shared = was_cached(&caches->shared[cache][entry], block),
         is_foreign = is_shared && caches->last_users[cache][entry] != processor;
    caches->last_users[cache][entry] = (uint8_t)processor;
    bool is_streamed = has_neighbour(near, block);
    unsigned hops = is_shared ? 0
                              : simulation_hops(huge_pages[page / PAGES_PER_HUGE_PAGE].home - 1u,
                                                node_of_processor(processor));
    if (hops) {
        simulation.figures.remote_bytes += 1 << BLOCK_SHIFT;
        simulation_count(WORK_REMOTE_BLOCK, hops);
        simulation_count(WORK_REMOTE_MISS, is_streamed || is_prefetched ? 0 : hops);
    }
    if (is_streamed)
        simulation_count(WORK_STREAMED_BLOCK, !is_shared);
    else if (is_prefetched)
        simulation_count(WORK_PREFETCHED_MISS, !is_shared);
    else
        simulation_count(is_shared ? WORK_NEAR_MISS : WORK_FAR_MISS, 1);
    if (is_foreign)
        simulation_count(WORK_FOREIGN_BLOCK, 1);
}

void simulation_touch_range(uintptr_t from, uintptr_t to) {
    for (; from < to; from = round_up(from + 1, (size_t)1 << BLOCK_SHIFT))
        simulation_touch((void *)from, false);
}
