/* Memory from the Boehm-Demers-Weiser collector, which also takes over pthread_create and pthread_join.
 * Any thread, after heap_start on the main one. */
#ifndef BENCH_PEERS_C_BOEHM_H
#define BENCH_PEERS_C_BOEHM_H

#define GC_THREADS
#include <gc.h>
#include <stdbool.h>
#include <string.h>

enum { HAS_COLLECTOR = true };

static inline void heap_start(void) {
    GC_set_all_interior_pointers(0); /* or a padding byte makes a 16-byte object take 32 */
    GC_INIT();
    GC_start_mark_threads(); /* so that a program with one thread gets parallel marking too */
}

static inline void *heap_uncleared_object(size_t bytes) {
    return GC_MALLOC(bytes);
}

static inline void *heap_cleared_references(size_t count) {
    return GC_MALLOC(count * sizeof(void *));
}

static inline void *heap_uncleared_bytes(size_t bytes) {
    return GC_MALLOC_ATOMIC(bytes);
}

static inline void *heap_cleared_bytes(size_t bytes) {
    void *memory = heap_uncleared_bytes(bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

static inline void heap_drop(void *memory) {
    (void)memory;
}

static inline void heap_collect(void) {
    GC_gcollect();
}

#endif
