/* Memory from malloc, freed by hand. Linking decides whose malloc it is. Any thread. */
#ifndef BENCH_PEERS_C_JEMALLOC_H
#define BENCH_PEERS_C_JEMALLOC_H

#include <stdbool.h>
#include <stdlib.h>

enum { HAS_COLLECTOR = false };

static inline void heap_start(void) {}

static inline void *heap_uncleared_object(size_t bytes) {
    return malloc(bytes);
}

static inline void *heap_cleared_references(size_t count) {
    return calloc(count, sizeof(void *));
}

static inline void *heap_cleared_bytes(size_t bytes) {
    return calloc(bytes, 1);
}

static inline void *heap_uncleared_bytes(size_t bytes) {
    return malloc(bytes);
}

static inline void heap_drop(void *memory) {
    free(memory);
}

static inline void heap_collect(void) {}

#endif
