/* See identities.h. */
#include "core/observe/identities.h"

#include "core/heap/room.h"
#include "core/heap/trim.h"
#include "core/policy/timer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { REGION_WORDS = REGION_BYTES / WORD_BYTES, REGION_BLOCKS = REGION_BYTES / BLOCK_BYTES };
enum { CHUNK_ENTRIES = 126 };

struct entry {
    uint32_t word, id; /* the first is the object's place in its region */
};

struct chunk {
    struct chunk *older;
    size_t count;
    struct entry entries[CHUNK_ENTRIES];
};

/* The known objects of one region. A death only clears the object's bit, and its entry stays until the roster
 * is emptied. Another object may have moved to the same word by then, so the newest entry is what counts. */
struct roster {
    LIST_ENTRY(roster) link;
    uintptr_t start;
    struct chunk *newest;
    uint64_t living[REGION_BLOCKS];
};

LIST_HEAD(rosters, roster);

struct identities {
    struct space *space;
    uintptr_t base; /* the space's, which may be gone when this is destroyed */
    struct rosters rosters;
    size_t bytes;         /* of the rosters and their chunks */
    size_t charged_bytes; /* the same, but for what a pause has changed so far */
    bool has_given_up;    /* until the next walk */
    uint32_t next_id;
    uintptr_t walked_start;            /* of the region that the walk is in, or 0 */
    uint32_t walked_ids[REGION_WORDS]; /* what its roster held, by word; 0 for none */
    struct roster *by_region[];
};

static struct roster **roster_at(struct identities *identities, uintptr_t address) {
    return &identities->by_region[(address - identities->base) / REGION_BYTES];
}

/* ---- Entering ---- */

static void *take_memory(struct identities *identities, size_t bytes) {
    void *memory = identities->has_given_up ? NULL : calloc(1, bytes);
    identities->bytes += memory ? bytes : 0;
    return memory;
}

static struct roster *open_roster(struct identities *identities, uintptr_t address) {
    struct roster **roster = roster_at(identities, address);
    if (!*roster && (*roster = take_memory(identities, sizeof **roster))) {
        (*roster)->start = round_down(address, REGION_BYTES);
        LIST_INSERT_HEAD(&identities->rosters, *roster, link);
    }
    return *roster;
}

/* With no memory, the object stays unknown. */
static void enter(struct identities *identities, uintptr_t address, uint32_t id) {
    struct roster *roster = open_roster(identities, address);
    if (!roster)
        return;
    if (!roster->newest || roster->newest->count == CHUNK_ENTRIES) {
        struct chunk *chunk = take_memory(identities, sizeof *chunk);
        if (!chunk)
            return;
        chunk->older = roster->newest, roster->newest = chunk;
    }
    uint32_t word = (uint32_t)((address - roster->start) / WORD_BYTES);
    roster->newest->entries[roster->newest->count++] = (struct entry){word, id};
    roster->living[word / 64] |= bitmap_bit(address);
}

/* ---- Leaving ---- */

static struct roster *detach(struct identities *identities, struct roster *roster) {
    *roster_at(identities, roster->start) = NULL;
    LIST_REMOVE(roster, link);
    return roster;
}

typedef void entry_visitor(struct identities *identities, uintptr_t address, uint32_t id,
                           const void *context);

/* Frees a roster that is detached. `visit`, which may be NULL, is shown its living objects. */
static void empty(struct identities *identities, struct roster *roster, entry_visitor *visit,
                  const void *context) {
    for (struct chunk *chunk; (chunk = roster->newest); free(chunk)) {
        roster->newest = chunk->older;
        identities->bytes -= sizeof *chunk;
        for (size_t i = chunk->count; visit && i-- > 0;) {
            struct entry entry = chunk->entries[i];
            uintptr_t address = roster->start + (size_t)entry.word * WORD_BYTES;
            if (!bitmap_word_has(roster->living[entry.word / 64], address))
                continue;
            roster->living[entry.word / 64] &= ~bitmap_bit(address);
            visit(identities, address, entry.id, context);
        }
    }
    identities->bytes -= sizeof *roster;
    free(roster);
}

static void forget_all(struct identities *identities) {
    for (struct roster *roster = LIST_FIRST(&identities->rosters), *next; roster; roster = next) {
        next = LIST_NEXT(roster, link);
        empty(identities, detach(identities, roster), NULL, NULL);
    }
}

/* ---- The limit ---- */

static void give_up(struct identities *identities) {
    forget_all(identities);
    commit_refund(identities->space, identities->charged_bytes);
    identities->charged_bytes = 0;
    identities->has_given_up = true;
}

/* Not while objects move: a collection has counted on its room by then. */
static void settle_account(struct identities *identities, enum requester requester) {
    struct space *space = identities->space;
    size_t more_bytes = excess(identities->bytes, identities->charged_bytes);
    if (commit_headroom_bytes(space, FOR_PROGRAM) < more_bytes)
        trim_idle_granules(space, commit_excess_bytes(space) + more_bytes);
    if (more_bytes && !commit_charge(space, more_bytes, requester)) {
        give_up(identities);
        return;
    }
    commit_refund(space, excess(identities->charged_bytes, identities->bytes));
    identities->charged_bytes = identities->bytes;
}

/* A last resort begins, or little more is free than in a heap that counts as thrashing. */
static bool shows_shortage(const struct space *space, const struct event *event) {
    if (event->kind == EVENT_PAUSE_BEGAN)
        return event->plan->request.compaction == COMPACT_ALL &&
               event->plan->request.reason != REASON_INDUCED;
    return event->kind == EVENT_COLLECTION_ENDED && event->record->generation == GEN2 &&
           (double)(room_bytes(space) + event->record->after.free_bytes[AREA_GEN2]) <
               2 * almost_nothing_share * (double)load_relaxed(&space->account.limit_bytes);
}

/* ---- Following collections ---- */

/* When the marks have just become the starts, before a dead object's place can be used again. */
static void drop_the_dead(struct identities *identities) {
    const struct space *space = identities->space;
    for (struct roster *roster = LIST_FIRST(&identities->rosters), *next; roster; roster = next) {
        next = LIST_NEXT(roster, link);
        uint64_t any_living = 0;
        if (area_at(space, roster->start) != AREA_FREE) {
            const uint64_t *starts = bitmap_word(space->map.starts, roster->start);
            for (size_t i = 0; i < REGION_BLOCKS; i++)
                any_living |= roster->living[i] &= starts[i];
        }
        if (!any_living)
            empty(identities, detach(identities, roster), NULL, NULL);
    }
}

static void follow(struct identities *identities, uintptr_t address, uint32_t id, const void *context) {
    const struct survivors *survivors = context;
    const struct object *place = survivors->place_of(survivors->trace, object_at(address));
    if (place)
        enter(identities, address_of(place), id);
}

/* Objects may slide into a region that others are leaving, so all of those rosters are detached first. */
static void follow_survivors(struct identities *identities, const struct survivors *survivors) {
    const struct space *space = identities->space;
    struct rosters leaving = {0};
    if (survivors->are_in_starts)
        drop_the_dead(identities);
    for (size_t i = 0; i < survivors->regions->count; i++) {
        uintptr_t start = region_start(space, survivors->regions->regions[i]);
        struct roster *roster = *roster_at(identities, start);
        if (roster && *fate_at(&space->map, object_at(start)) != FATE_NONE) {
            detach(identities, roster);
            LIST_INSERT_HEAD(&leaving, roster, link);
        }
    }
    for (struct roster *roster = LIST_FIRST(&leaving), *next; roster; roster = next) {
        next = LIST_NEXT(roster, link);
        empty(identities, roster, follow, survivors);
    }
}

void identities_observe(struct identities *identities, const struct event *event) {
    const struct space *space = identities->space;
    if (shows_shortage(space, event)) {
        give_up(identities);
    } else if (event->kind == EVENT_SURVIVORS_FOUND) {
        follow_survivors(identities, event->survivors);
    } else if (event->kind == EVENT_PAUSE_ENDED) {
        if (event->plan->kind == PLAN_FINISH_MARKING && space_cycle_state(space) == CYCLE_SWEEPING)
            drop_the_dead(identities);
        settle_account(identities, FOR_COLLECTOR);
    }
}

/* ---- Walks ---- */

void identities_begin_walk(struct identities *identities, size_t object_count, bool keeps_ids) {
    require_paused(identities->space);
    identities->walked_start = 0;
    identities->has_given_up = !keeps_ids;
    if (identities->next_id + object_count >= IDENTITY_BOUND) {
        forget_all(identities);
        identities->next_id = 1;
    }
}

static void note_for_walk(struct identities *identities, uintptr_t address, uint32_t id, const void *unused) {
    (void)unused;
    identities->walked_ids[address % REGION_BYTES / WORD_BYTES] = id;
}

/* Each region's roster is made anew, which rids it of the entries of the dead. */
uint32_t identities_take(struct identities *identities, const struct object *object) {
    uintptr_t address = address_of(object), start = round_down(address, REGION_BYTES);
    if (start != identities->walked_start) {
        DCHECK(start > identities->walked_start);
        identities->walked_start = start;
        settle_account(identities, FOR_PROGRAM);
        memset(identities->walked_ids, 0, sizeof identities->walked_ids);
        if (*roster_at(identities, start))
            empty(identities, detach(identities, *roster_at(identities, start)), note_for_walk, NULL);
    }
    uint32_t id = identities->walked_ids[(address - start) / WORD_BYTES];
    id = id ? id : identities->next_id++;
    enter(identities, address, id);
    return id;
}

/* ---- The table ---- */

struct identities *identities_create(struct space *space) {
    struct identities *identities =
        calloc(1, sizeof *identities + space->map.bytes / REGION_BYTES * sizeof(struct roster *));
    if (identities)
        identities->space = space, identities->base = space->map.base, identities->next_id = 1;
    return identities;
}

void identities_destroy(struct identities *identities) {
    if (identities)
        forget_all(identities);
    free(identities);
}

size_t identities_bytes(const struct identities *identities) {
    return identities->bytes;
}
