/* A key-value cache whose table, keys and values are managed objects, with a cap on its size.
 *
 * Any thread that is not attached to the heap otherwise may enter. It is attached at its first call, and
 * between calls it is in a blocking region, so nothing that a client does can hold up a collection. */
#ifndef DAEMON_CACHE_H
#define DAEMON_CACHE_H

#include <harrow/heap.h>

struct bytes {
    char *data;
    size_t length;
};

enum cache_outcome { CACHE_FOUND, CACHE_NOT_FOUND, CACHE_NO_ROOM };

struct cache_stats {
    uint64_t entries, bytes, cap_bytes; /* the bytes count keys and the table too */
    uint64_t hits, misses, evictions;
};

/* NULL if there is no memory. The cap is 0 at first. Destroy the cache after the heap. */
struct cache *cache_create(harrow_heap *heap);
void cache_destroy(struct cache *cache);

/* Evicts what no longer fits. */
void cache_set_cap(struct cache *cache, size_t cap_bytes);

/* The caller frees value->data. */
enum cache_outcome cache_get(struct cache *cache, struct bytes key, struct bytes *value);

/* Says whether the key had a value. That stays if it may not be replaced, and after CACHE_NO_ROOM. */
enum cache_outcome cache_put(struct cache *cache, struct bytes key, struct bytes value, bool may_replace);

enum cache_outcome cache_delete(struct cache *cache, struct bytes key);

struct cache_stats cache_read_stats(struct cache *cache);

#endif
