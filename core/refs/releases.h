/* Releasing what dead objects own outside the heap, without reviving them.
 *
 * Such an object is listed in a handle. The pause that finds it dead puts the release function and its
 * argument in the handle's two words, and the handle in SET_TO_RELEASE. So a death needs no memory, and the
 * object is freed at once.
 *
 * The function runs later, and holds up no pause. Usually a thread that lists a new object takes over a dead
 * one's handle and runs it then, so that each free is followed by a malloc, as allocators like it. Whatever
 * is left is run by releases_run_all. */
#ifndef CORE_REFS_RELEASES_H
#define CORE_REFS_RELEASES_H

#include "core/refs/handles.h"
#include "core/refs/host.h"

/* ---- For a running thread ----
 *
 * Its stock is a batch of handles that are all empty, or all wait to be released. They are all in
 * SET_TO_GEN0, so one can be given an object from the thread's span by a plain store. A stock starts zeroed,
 * and is given back in every pause. */

/* For an empty stock. Returns false if there is no memory. */
bool release_stock_refill(struct handle_table *table, unsigned shard, struct handle_batch *stock);

ALWAYS_INLINE void release_and_empty(struct handle *handle) {
    release_function *release = (release_function *)address_of(handle->object);
    void *resource = handle->extra;
    /* It was last touched a whole gen0 ago, and free reads the word before it. */
    uintptr_t later = address_of(load_relaxed(&handle[HANDLES_PREFETCHED_AHEAD].extra));
    __builtin_prefetch((void *)(later - WORD_BYTES), 1);
    __builtin_prefetch((void *)later, 1);
    store_relaxed(&handle->object, NULL);
    store_relaxed(&handle->extra, NULL);
    if (resource)
        release(resource);
}

/* An empty handle, from a stock that has some. */
ALWAYS_INLINE struct handle *release_stock_take(struct handle_batch *stock) {
    struct handle *handle = stock->first + __builtin_ctzll(stock->bits);
    stock->bits &= stock->bits - 1;
    release_and_empty(handle);
    return handle;
}

/* Nobody else can release those, so a thread gives them back before it blocks. */
ALWAYS_INLINE bool release_stock_has_resources(const struct handle_batch *stock) {
    return stock->bits && stock->first[__builtin_ctzll(stock->bits)].object;
}

/* Also in a pause, or for a thread that ends. */
void release_stock_give_back(struct handle_table *table, struct handle_batch *stock);

/* Releases up to 64. Returns false if none were waiting. */
bool releases_run_some(struct handle_table *table);

/* ---- For a thread that holds up no pause ---- */

static inline bool releases_are_waiting(const struct handle_table *table) {
    return load_relaxed(&table->releases.waiting_count) || lock_is_taken(&table->releases.lock);
}

/* Afterwards those that were waiting have run, but for any that running threads have taken. */
void releases_run_all(struct handle_table *table);
/* Does not wait for another thread that is running them. */
void releases_run_all_unless_begun(struct handle_table *table);

/* The bytes that dead objects owned, since this was last asked. */
size_t releases_take_dead_bytes(struct handle_table *table);

/* ---- In a pause ---- */

struct trace;

/* Updates the members of `sets` whose objects have survivors, and leaves the others to be released. Returns
 * how many those are. With no function, all are dead. */
size_t releases_settle(struct handle_table *table, const struct host *host, unsigned sets,
                       struct handle_share share,
                       struct object *(*survivor)(const struct trace *, struct object *),
                       const struct trace *trace);

#endif
