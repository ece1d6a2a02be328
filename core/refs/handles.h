/* Handles: words outside the heap, at stable addresses, that the collector knows about.
 *
 * They come in blocks of one kind. A block knows the youngest generation that it may refer to, and blocks
 * that may refer to a young object are listed apart, so a young collection never visits old handles.
 *
 * Running threads create, change and destroy handles. A thread that is not running, and so is not stopped by
 * a pause, may also destroy one, or create one that is empty and is not a registration. The collector
 * therefore changes a handle only by compare-and-swap: if the handle was destroyed under it, the swap fails
 * and the handle stays null. */
#ifndef CORE_REFS_HANDLES_H
#define CORE_REFS_HANDLES_H

#include "core/heap/space.h"

enum handle_kind {
    HANDLE_STRONG,
    HANDLE_PINNED,
    HANDLE_SHORT_WEAK,    /* cleared before finalizable objects are revived */
    HANDLE_LONG_WEAK,     /* cleared after */
    HANDLE_DEPENDENT,     /* `dependent` lives while `object` does; both are cleared together */
    HANDLE_WEAK_INTERIOR, /* long weak; `*interior` points into the object and follows it */
    HANDLE_CONDITIONAL,   /* strong while the host says so, else long weak */
    HANDLE_FINALIZABLE,   /* a registration: see finalization.h */
    HANDLE_KIND_COUNT,
};

#define HANDLES_OF(kind) (1u << (kind))
#define ALL_HANDLES (HANDLES_OF(HANDLE_KIND_COUNT) - 1)

struct handle {
    struct object *object;
    union {
        struct object *dependent;
        uintptr_t *interior;
        struct handle *next_ready;
        void *extra;
    };
};

/* There are several, so that threads on different processors take different locks. */
struct handle_shard {
    _Alignas(UNSHARED_BYTES) struct lock lock;
    struct handle_block *blocks;                       /* all of them; pushed atomically */
    struct handle_block *young_blocks;                 /* changed by a running thread under the lock */
    struct handle_block *with_room[HANDLE_KIND_COUNT]; /* under the lock */
};

struct handle_table {
    struct space *space;
    struct handle_shard *shards;
    unsigned shard_count;
    unsigned kinds_in_use; /* HANDLES_OF each kind that was ever created; atomic */
};

bool handle_table_create(struct handle_table *table, struct space *space, unsigned shard_count);
void handle_table_destroy(struct handle_table *table);

static inline bool handles_were_created(const struct handle_table *table, unsigned kinds) {
    return load_relaxed(&table->kinds_in_use) & kinds;
}

/* `shard` may be any number; threads that pass different ones seldom share a lock. NULL if there is no
 * memory. */
struct handle *handle_create(struct handle_table *table, unsigned shard, enum handle_kind kind,
                             struct object *object);
void handle_destroy(struct handle *handle);
enum handle_kind handle_kind_of(const struct handle *handle);

/* `slot` is the handle's object or its dependent. */
void handle_store(struct handle *handle, struct object **slot, struct object *value);

/* Returns what the handle held, which was replaced if it is `expected`. */
struct object *handle_compare_exchange(struct handle *handle, struct object *expected, struct object *value);

/* ---- In a pause. One worker at a time may be in a shard. ---- */

typedef void handle_visitor(struct handle *handle, enum handle_kind kind, void *context);

/* Visits the handles of `kinds` that may refer to `generation` or a younger one. */
void handles_visit(struct handle_shard *shard, unsigned kinds, enum generation generation,
                   handle_visitor *visit, void *context);

/* Works out again what the blocks refer to, after `generation` was collected. */
void handles_refresh_ages(struct handle_shard *shard, enum generation generation, bool has_demoted);

/* The same when no object is young any more. */
void handles_forget_young(struct handle_shard *shard);

/* Replaces what `*slot` was seen to hold, unless the handle has been destroyed since. */
static inline void handle_update(struct object **slot, struct object *seen, struct object *value) {
    if (value != seen)
        compare_exchange(slot, &seen, value);
}

#endif
