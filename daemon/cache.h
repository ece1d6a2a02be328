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

/* When a change may be made: if the key has a value, and if it has none. */
struct cache_permit {
    bool if_found, if_not_found;
};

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

/* Each says whether the key had a value, and has made its change if the permit covers that case. The look and
 * the change are one step. After CACHE_NO_ROOM the key is as it was, or has been evicted like any other. */
enum cache_outcome cache_put(struct cache *cache, struct bytes key, struct bytes value,
                             struct cache_permit permit);
enum cache_outcome cache_delete(struct cache *cache, struct bytes key, struct cache_permit permit);

struct cache_stats cache_read_stats(struct cache *cache);

#endif
