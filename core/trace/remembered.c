/* See remembered.h. */
#include "core/trace/remembered.h"

#include "core/heap/cards.h"
#include "core/heap/commit.h"
#include "core/heap/edges.h"
#include "core/heap/lookup.h"
#include "core/trace/evacuate.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_LOG_CAPACITY = 64, WORDS_PER_REGION = REGION_BYTES / WORD_BYTES, TARGET_BITS = 16 };
_Static_assert(WORDS_PER_REGION == 1 << TARGET_BITS, "an entry holds its target's place in the region");
enum { POPULAR_BITMAP_BYTES = WORDS_PER_REGION / 8 };

/* The number of a card or a handle, and below that the word of the region that the reference leads to. */
typedef uint64_t log_entry;
static const log_entry is_for_handle = (log_entry)1 << 63;

/* Under the region's incoming_lock. */
struct card_log {
    log_entry *entries;
    size_t count, capacity, limit;
    uint64_t *popular; /* a bit for each word of the region; NULL until there is one */
};

static size_t target_of(log_entry entry) {
    return entry % WORDS_PER_REGION;
}

static uint8_t *tracked_flag(const struct space *space, const struct region *region) {
    return table_entry(space->tracked, region_start(space, region), REGION_SHIFT);
}

/* ---- The log's memory, which counts against the limit ---- */

/* Like realloc. Logs may use the collector's reserve, since they are there to win memory back. */
static void *resize(struct space *space, void *memory, size_t bytes, size_t new_bytes) {
    if (!commit_charge(space, new_bytes - bytes, FOR_COLLECTOR))
        return NULL;
    void *resized = realloc(memory, new_bytes);
    if (!resized)
        commit_refund(space, new_bytes - bytes);
    return resized;
}

/* A log may always hold a region's worth of cards, and never takes more than half of the region that it
 * frees. */
bool remembered_track(struct space *space, struct region *region, size_t card_limit) {
    CHECK(region_area(region) == AREA_GEN2 && !region->incoming);
    if (!(region->incoming = resize(space, NULL, 0, sizeof(struct card_log))))
        return false;
    *region->incoming = (struct card_log){
        .limit = smaller(larger(card_limit, REGION_BYTES / CARD_BYTES), REGION_BYTES / 2 / WORD_BYTES)};
    store_relaxed(tracked_flag(space, region), true);
    return true;
}

void remembered_untrack(struct space *space, struct region *region) {
    struct card_log *log = region->incoming;
    store_relaxed(tracked_flag(space, region), false);
    region->incoming = NULL;
    if (!log)
        return;
    commit_refund(space, sizeof *log + log->capacity * sizeof(log_entry) +
                             (log->popular ? POPULAR_BITMAP_BYTES : 0));
    free(log->popular);
    free(log->entries);
    free(log);
}

static bool grow(struct space *space, struct card_log *log) {
    size_t capacity = smaller(larger(2 * log->capacity, FIRST_LOG_CAPACITY), log->limit);
    log_entry *entries =
        capacity > log->capacity
            ? resize(space, log->entries, log->capacity * sizeof *entries, capacity * sizeof *entries)
            : NULL;
    if (entries)
        log->entries = entries, log->capacity = capacity;
    return entries != NULL;
}

/* ---- Popular objects ---- */

static bool is_popular(const struct card_log *log, size_t target) {
    return log->popular && (log->popular[target / 64] >> target % 64 & 1);
}

/* Makes popular as few objects as will free half of the log. They are taken by classes of entry counts, each
 * from a power of two up to the next, which needs no sorting. */
static void choose_popular(struct card_log *log, uint16_t *counts) {
    size_t entries_by_class[TARGET_BITS] = {0}, wanted = (log->count + 1) / 2;
    for (size_t i = 0; i < log->count; i++)
        counts[target_of(log->entries[i])]++;
    for (size_t i = 0; i < log->count; i++)
        entries_by_class[31 - __builtin_clz(counts[target_of(log->entries[i])])]++;
    unsigned least_class = TARGET_BITS - 1;
    for (; entries_by_class[least_class] < wanted; least_class--)
        wanted -= entries_by_class[least_class];
    for (size_t i = 0; i < log->count; i++) {
        size_t target = target_of(log->entries[i]), class_size = counts[target] >> least_class;
        if (is_popular(log, target) || class_size == 0 || (class_size == 1 && wanted == 0))
            continue;
        wanted = class_size == 1 ? excess(wanted, counts[target]) : wanted;
        log->popular[target / 64] |= (uint64_t)1 << target % 64;
    }
}

/* Returns false if there is no memory. */
static bool drop_popular_entries(struct space *space, struct card_log *log) {
    CHECK(log->count <= UINT16_MAX);
    if (!log->popular && (log->popular = resize(space, NULL, 0, POPULAR_BITMAP_BYTES)))
        memset(log->popular, 0, POPULAR_BITMAP_BYTES);
    uint16_t *counts = log->popular && log->count ? calloc(WORDS_PER_REGION, sizeof *counts) : NULL;
    if (!counts)
        return false;
    choose_popular(log, counts);
    free(counts);
    size_t count = log->count;
    log->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!is_popular(log, target_of(log->entries[i])))
            log->entries[log->count++] = log->entries[i];
    CHECK(log->count < count);
    return true;
}

void remembered_pin_popular(struct tracer *tracer, struct region *region) {
    struct space *space = tracer->trace->scope.space;
    const uint64_t *popular = region->incoming->popular;
    /* The cards that lead to a popular object are not known, so the region must not become younger. */
    region->pins.cards = popular ? REGION_BYTES : 0;
    for (size_t i = 0; popular && i < WORDS_PER_REGION / 64; i++)
        for (uint64_t bits = popular[i]; bits; bits &= bits - 1)
            evacuate_pin(tracer,
                         object_at(bitmap_lowest(region_start(space, region) + i * BLOCK_BYTES, bits)));
    remembered_untrack(space, region);
}

/* ---- Logging ---- */

static void append(struct space *space, struct region *region, log_entry entry) {
    require_locked(&region->incoming_lock);
    struct card_log *log = region->incoming;
    if (!log || is_popular(log, target_of(entry)) || (log->count && log->entries[log->count - 1] == entry))
        return;
    if (log->count == log->capacity && !grow(space, log) && !drop_popular_entries(space, log))
        remembered_untrack(space, region);
    else
        log->entries[log->count++] = entry;
}

static void note(struct space *space, log_entry source, const struct object *target) {
    struct region *region = region_at(space, address_of(target));
    lock_acquire(&region->incoming_lock);
    append(space, region, source | address_of(target) % REGION_BYTES / WORD_BYTES);
    lock_release(&region->incoming_lock);
}

void remembered_note(struct space *space, const void *slot, const struct object *target) {
    if (region_at(space, address_of(target)) != region_at(space, address_of(slot)))
        note(space, address_of(slot) >> CARD_SHIFT << TARGET_BITS, target);
}

void remembered_note_handle(struct space *space, const struct handle *handle, const struct object *target) {
    if (target && is_tracked(space, target))
        note(space, is_for_handle | address_of(handle) / sizeof *handle << TARGET_BITS, target);
}

ALWAYS_INLINE void note_if_tracked(void *context, struct edge edge) {
    struct space *space = context;
    const struct object *target = edge_target(space, edge);
    if (target && is_tracked(space, target))
        remembered_note(space, edge.place, target);
}

void remembered_scan(struct tracer *tracer, uintptr_t from, uintptr_t to) {
    struct space *space = tracer->trace->scope.space;
    struct object_walk walk = {0};
    for (walk_range(&walk, space, space->map.starts, from, to); walk_next_prefetching(&walk);)
        visit_edges_in_scan(walk.object, walk.type, from, to, note_if_tracked, space);
}

size_t remembered_card_count(const struct region *region) {
    return region->incoming ? region->incoming->count : 0;
}

static void replay(struct space *space, log_entry entry) {
    uintptr_t number = (entry & ~is_for_handle) >> TARGET_BITS;
    if (entry & is_for_handle)
        handle_join((struct handle *)(number * sizeof(struct handle)), SET_TO_GEN1);
    /* Outside the part in use, a bundle would never be taken. */
    else if (area_at(space, number << CARD_SHIFT) != AREA_FREE)
        card_set(space, (void *)(number << CARD_SHIFT), false);
}

void remembered_replay(struct space *space, struct region *region) {
    require_paused(space);
    for (size_t i = 0; i < remembered_card_count(region); i++)
        replay(space, region->incoming->entries[i]);
    store_relaxed(tracked_flag(space, region), false);
}
