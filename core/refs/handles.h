/* Handles: words outside the heap, at stable addresses, that the collector knows about.
 *
 * A pause seldom has to look at them all. Each belongs to some of a few sets, which work as cards do for
 * slots: a store adds the handle to a set, and the collector takes it out again. So a set may have members
 * that no longer belong in it.
 *
 * Running threads create, change and destroy handles. A thread that is not running, and so is not stopped by
 * a pause, may also destroy one, or create one that is empty and is not a registration. The collector
 * therefore changes a handle only by compare-and-swap: if the handle was destroyed under it, the swap fails
 * and the handle stays null. */
#ifndef CORE_REFS_HANDLES_H
#define CORE_REFS_HANDLES_H

#include "core/heap/slots.h"

enum handle_kind {
    HANDLE_STRONG,
    HANDLE_PINNED,
    HANDLE_SHORT_WEAK,    /* cleared before finalizable objects are revived */
    HANDLE_LONG_WEAK,     /* cleared after */
    HANDLE_DEPENDENT,     /* `dependent` lives while `object` does; both are cleared together */
    HANDLE_WEAK_INTERIOR, /* long weak; `*interior` points into the object and follows it */
    HANDLE_CONDITIONAL,   /* strong while the host says so, else long weak */
                          /* The rest are the collector's own. */
    HANDLE_FINALIZABLE,   /* a registration: see finalization.h */
    HANDLE_GUARDED,       /* the same, for the queue that the program drains */
    HANDLE_AMBIGUOUS,     /* lists an object that is scanned conservatively, and is destroyed with it */
    HANDLE_OWNER,         /* lists an object that owns something outside the heap: see releases.h */
    HANDLE_KIND_COUNT,
    HANDLE_OF_VALUES = HANDLE_KIND_COUNT, /* added to a kind for handle_create: its words are value slots */
};

#define HANDLES_OF(kind) (1u << (kind))
#define ALL_HANDLES (HANDLES_OF(HANDLE_KIND_COUNT) - 1)

#define REGISTRATIONS (HANDLES_OF(HANDLE_FINALIZABLE) | HANDLES_OF(HANDLE_GUARDED))

struct handle {
    struct object *object;
    union {
        struct object *dependent;
        uintptr_t *interior;
        struct handle *next_ready, *next_spare;
        void *extra;
    };
};

bool handle_holds_values(const struct handle *handle);

/* The object that `word`, which the handle held as its object or dependent, refers to; or NULL. */
ALWAYS_INLINE struct object *handle_target(const struct address_map *map, const struct handle *handle,
                                           struct object *word) {
    return decode_slot(map, unlikely(map->tagging) && handle_holds_values(handle), &word) ? word : NULL;
}

enum handle_set {
    SET_TO_GEN0,    /* may refer to gen0 */
    SET_TO_GEN1,    /* may refer to gen1, or to what a compaction step is about to move */
    SET_FOR_CYCLE,  /* the cycle's next pause must look at them: see core/background/sifting.h */
    SET_TO_RELEASE, /* exactly those that wait for it, and are in no thread's hands: see releases.h */
    SET_IN_USE,
    HANDLE_SET_COUNT,
};

#define SETS_OF(set) (1u << (set))
#define YOUNG_SETS (SETS_OF(SET_TO_GEN0) | SETS_OF(SET_TO_GEN1))

/* There are several, so that threads on different processors take different locks. */
struct handle_shard {
    _Alignas(UNSHARED_BYTES) struct lock lock; /* guards the rest */
    struct handle_chunk *chunks;
    struct handle_chunk *first_with_vacancy; /* none before it has room for a block */
    struct handle_block *with_room[HANDLE_OF_VALUES + HANDLE_KIND_COUNT];
    bool may_have_empty_blocks;
};

struct handle_table {
    struct space *space;
    struct handle_shard *shards;
    unsigned shard_count;
    unsigned kinds_in_use;       /* HANDLES_OF each kind that was ever created; atomic, as are the rest */
    struct handle_chunk *chunks; /* of all shards */
    size_t chunk_count;
    struct {
        struct lock lock;                 /* held by releases_run_all */
        size_t charge_bytes;              /* that each new owner spends of gen0's budget, beyond its size */
        size_t waiting_count, dead_bytes; /* atomic */
    } releases;
};

bool handle_table_create(struct handle_table *table, struct space *space, unsigned shard_count);
void handle_table_destroy(struct handle_table *table);

/* For the holder of the collection lock, with no cycle under way and outside any trace. */
void handles_release_empty_blocks(struct handle_table *table);

static inline bool handles_were_created(const struct handle_table *table, unsigned kinds) {
    return load_relaxed(&table->kinds_in_use) & kinds;
}

static inline bool handle_shard_is_busy(const struct handle_table *table, unsigned shard) {
    return lock_is_taken(&table->shards[shard % table->shard_count].lock);
}

/* Of these kinds, roughly. For the holder of the collection lock. */
size_t handles_count(const struct handle_table *table, unsigned kinds);

/* A new block, and the index of a new chunk. */
enum { MOST_BYTES_FOR_A_HANDLE = 8 << 10 };

/* `shard` may be any number; threads that pass different ones seldom share a lock. NULL if there is no
 * memory. */
struct handle *handle_create(struct handle_table *table, unsigned shard, enum handle_kind kind,
                             struct object *object);
void handle_destroy(struct handle *handle);
void handle_prefetch(const void *maybe_handle); /* what destroying it will touch */

/* Spares are empty handles, linked through `next_spare`, that one thread can put to use without a lock. This
 * makes a few, for objects of gen0. NULL if there is no memory. */
struct handle *handle_create_spares(struct handle_table *table, unsigned shard, enum handle_kind kind);
void handle_destroy_spares(struct handle *first);

/* Gives the first spare its object, and returns the next. */
struct handle *handle_use_spare(struct handle *first, struct object *in_gen0);
enum handle_kind handle_kind_of(const struct handle *handle);

/* So many can be read past any handle, though they may be none. */
enum { HANDLES_PREFETCHED_AHEAD = 10 };

/* Neighbouring handles, which are made or destroyed for the price of one. */
struct handle_batch {
    struct handle *first; /* of the 64 that `bits` stand for */
    uint64_t bits;
};

/* Makes a few empty ones. Returns false if there is no memory. */
bool handle_batch_create(struct handle_table *table, unsigned shard, enum handle_kind kind,
                         struct handle_batch *batch);
/* For one that has some handles, all empty. */
void handle_batch_free(struct handle_batch *batch);

/* In a pause: the second destroys a handle that has no extra word. The batch starts zeroed, and must be
 * finished. */
void handle_batch_finish(struct handle_batch *batch);

ALWAYS_INLINE void handle_batch_destroy(struct handle_batch *batch, struct handle *handle) {
    struct handle *first = (struct handle *)round_down(address_of(handle), 64 * sizeof *handle);
    if (first != batch->first)
        handle_batch_finish(batch);
    store_relaxed(&handle->object, NULL);
    *batch = (struct handle_batch){first, batch->bits | (uint64_t)1 << (handle - first)};
}

/* `slot` is the handle's object or its dependent. */
void handle_store(struct handle *handle, struct object **slot, struct object *value);

/* Returns what the handle held, which was replaced if it is `expected`. */
struct object *handle_compare_exchange(struct handle *handle, struct object *expected, struct object *value);

/* ---- For a cycle's steps, and in a pause ---- */

void handle_join(struct handle *handle, enum handle_set set);

/* One pass over SET_FOR_CYCLE, or over all handles, which any number of threads can share. */
struct handle_sifting {
    struct handle_group *next; /* NULL once all is claimed; atomic */
    bool takes_all;
};

/* Returns whether the handle is to be in SET_FOR_CYCLE. The program may change it meanwhile. */
typedef bool handle_sieve(struct handle *handle, enum handle_kind kind, void *context);

void handles_begin_sifting(const struct handle_table *table, struct handle_sifting *sifting, bool takes_all);

/* Sifts some thousands. Returns false if none were left. */
bool handles_sift(struct handle_sifting *sifting, handle_sieve *stays, void *context);

/* ---- In a pause ---- */

/* The handles that are of one of the kinds, and in one of the sets. */
struct handle_filter {
    unsigned kinds, sets;
};

/* Workers can visit different shares at the same time. */
struct handle_share {
    unsigned index, count;
};
#define WHOLE_TABLE ((struct handle_share){0, 1})

typedef void handle_visitor(struct handle *handle, enum handle_kind kind, void *context);

void handles_visit(const struct handle_table *table, struct handle_filter filter, struct handle_share share,
                   handle_visitor *visit, void *context);

struct handle_counts {
    size_t visited, left_in_gen1;
};

/* After a collection: moves the members of `sets` to the young sets that they now belong in. */
struct handle_counts handles_sort_by_age(struct handle_table *table, unsigned sets,
                                         struct handle_share share);

/* The same when no object is young any more. */
void handles_forget_young(struct handle_table *table);

#endif
