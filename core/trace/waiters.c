/* See waiters.h.
 *
 * The index is a tree over the bits of an address, like a page table, with a list for each 128 bytes of heap
 * that hold a key. Objects that are reached one after another tend to be neighbours, and then so are their
 * lists, where a hash table would miss the cache for each. And a tree is never rebuilt as it grows, so
 * threads need only a swap to add to it. */
#include "core/trace/waiters.h"

#include "os/pages.h"

#include <stdlib.h>

enum { LIST_SHIFT = 7, NODE_SHIFT = 6, NODE_ENTRIES = 1 << NODE_SHIFT, NODE_LEVELS = 4 };
enum { ROOT_SHIFT = LIST_SHIFT + NODE_LEVELS * NODE_SHIFT, CHUNK_BYTES = 16 << 10 };

/* A waiter is one odd word: its dependent's offset in the heap, above the low bits of its key. A list is 0, a
 * waiter, or the address of a cell. Most lists are one waiter, which then costs no cache miss of its own. */
enum { KEY_MASK = (1 << LIST_SHIFT) - 1, IS_WAITER = 1 };

struct cell {
    uintptr_t waiter, rest;
};

struct waiter_chunk {
    struct waiter_chunk *next;
    size_t used_bytes;
    char bytes[CHUNK_BYTES];
};

void waiters_begin(struct trace *trace) {
    waiters_end(trace);
    trace->waiters = allocate_unshared((trace->scope.space->map.bytes >> ROOT_SHIFT) + 1, sizeof(uintptr_t));
    trace->adds_waiters = trace->waiters != NULL;
    trace->has_met_chains = false;
}

void waiters_end(struct trace *trace) {
    if (!trace->waiters)
        return;
    for_each_tracer(tracer, trace) {
        for (struct waiter_chunk *chunk; (chunk = tracer->waiter_chunks); free(chunk))
            tracer->waiter_chunks = chunk->next;
    }
    free(trace->waiters);
    trace->waiters = NULL;
    trace->adds_waiters = false;
}

/* Zeroed, or NULL. */
ALWAYS_INLINE void *take_bytes(struct tracer *tracer, size_t bytes) {
    struct waiter_chunk *chunk = tracer->waiter_chunks;
    if (unlikely(!chunk || chunk->used_bytes + bytes > CHUNK_BYTES)) {
        if (!(chunk = allocate_unshared(1, sizeof *chunk)))
            return NULL;
        chunk->next = tracer->waiter_chunks;
        tracer->waiter_chunks = chunk;
    }
    chunk->used_bytes += bytes;
    return &chunk->bytes[chunk->used_bytes - bytes];
}

/* Where the key's list is. NULL if a node on the way is missing, and was not or could not be added. */
ALWAYS_INLINE uintptr_t *list_of(struct tracer *tracer, const struct object *key, bool adds_nodes) {
    uintptr_t offset = address_of(key) - tracer->trace->scope.space->map.base;
    uintptr_t *entry = &tracer->trace->waiters[offset >> ROOT_SHIFT];
    count_work(WORK_EDGE, NODE_LEVELS);
#pragma GCC unroll 4
    for (int level = NODE_LEVELS - 1; level >= 0; level--) {
        uintptr_t node = load_acquire(entry);
        if (!node && adds_nodes) {
            uintptr_t fresh = address_of(take_bytes(tracer, NODE_ENTRIES * sizeof *entry));
            node = compare_exchange(entry, &node, fresh) ? fresh : node;
        }
        if (!node)
            return NULL;
        entry = (uintptr_t *)node + (offset >> (LIST_SHIFT + level * NODE_SHIFT)) % NODE_ENTRIES;
    }
    return entry;
}

ALWAYS_INLINE uintptr_t waiter_bits_of(const struct object *key) {
    return (address_of(key) & KEY_MASK) | IS_WAITER;
}

void waiters_prefetch(struct tracer *tracer, const struct object *key) {
    __builtin_prefetch(list_of(tracer, key, false), 1);
}

void waiters_add(struct tracer *tracer, struct object *key, struct object *dependent) {
    const struct trace *trace = tracer->trace;
    uintptr_t *list = trace_target_lives(trace, dependent) ? NULL : list_of(tracer, key, true);
    if (!list)
        return;
    uintptr_t waiter =
        (address_of(dependent) - trace->scope.space->map.base) << LIST_SHIFT | waiter_bits_of(key);
    uintptr_t rest = 0;
    if (!compare_exchange(list, &rest, waiter)) {
        struct cell *cell = take_bytes(tracer, sizeof *cell);
        if (!cell)
            return;
        do
            *cell = (struct cell){waiter, rest};
        while (!compare_exchange(list, &rest, address_of(cell)));
    }
    /* Another thread may have reached the key meanwhile, and found the list without this. */
    if (trace_target_lives(trace, key))
        trace_keep_target(tracer, dependent);
}

void waiters_release(struct tracer *tracer, const struct object *key) {
    struct trace *trace = tracer->trace;
    const uintptr_t *list = list_of(tracer, key, false);
    for (struct cell cell = {.rest = list ? load_acquire(list) : 0}; cell.rest;) {
        cell = cell.rest & IS_WAITER ? (struct cell){cell.rest, 0} : *(const struct cell *)cell.rest;
        count_work(WORK_EDGE, 1);
        if ((cell.waiter & KEY_MASK) != waiter_bits_of(key))
            continue;
        /* One that does not fit is left to the next round. */
        work_try_push(tracer->stack,
                      trace->scope.space->map.base + (cell.waiter >> LIST_SHIFT) + WORK_UNVISITED);
        if (!load_relaxed(&trace->has_met_chains))
            store_relaxed(&trace->has_met_chains, true);
    }
}
