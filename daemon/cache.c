/* See cache.h. The table is cut into shards, each a chained hash table under a lock of its own.
 *
 * What must stay true:
 *  - No safepoint lies under a shard's lock. So its holder never waits for a collection, and other threads
 *    may wait for it while they count as running.
 *  - Keys and values never change, so they are read with no lock.
 *
 * Eviction is by a clock: a hand goes round the shards and their buckets, and takes what was neither written
 * nor read since it last came by. */
#include "daemon/cache.h"

#include "os/arithmetic.h"
#include "os/atomics.h"
#include "os/lock.h"

#include <harrow/harrow.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum {
    SHARD_SHIFT = 10, /* so many that growing one is quick */
    SHARD_COUNT = 1 << SHARD_SHIFT,
    MIN_BUCKETS = 4,
    ENTRY_OVERHEAD_BYTES = 128,      /* the entry, two arrays' headers, and buckets */
    UNPOLLED_COPY_BYTES = 128 << 10, /* some tens of microseconds */
    BUCKETS_PER_EVICTION_STEP = 16,
    CAP_STEP_BYTES = 1 << 20,
};

struct entry {
    harrow_object object;
    struct entry *next;
    harrow_array *key, *value;
    uint64_t hash;
    bool was_used;
};

struct shard {
    _Alignas(CACHE_LINE_BYTES) struct lock lock; /* guards the rest, its table and their entries */
    size_t count, hand;
    uint64_t hits, misses, evictions;
};

struct cache {
    harrow_heap *heap;
    const harrow_type *entry_type;
    uint64_t hash_seed;
    size_t cap_bytes;                  /* atomic */
    harrow_array *tables[SHARD_COUNT]; /* roots; each a power of two of buckets, or NULL */
    struct shard shards[SHARD_COUNT];
    _Alignas(UNSHARED_BYTES) size_t used_bytes; /* with the entries that are being made; atomic */
    size_t entry_count;                         /* atomic */
    size_t hand;                                /* atomic */
};

/* The heap detaches a thread when that ends. */
static _Thread_local harrow_thread *attachment;

static harrow_thread *enter(struct cache *cache) {
    if (!attachment)
        return attachment = harrow_attach(cache->heap, HARROW_ATTACH_EXACT);
    harrow_blocking_end(attachment);
    return attachment;
}

/* ---- A shard, under its lock ---- */

/* The seed keeps clients from choosing keys that collide. */
static uint64_t hash_of(const struct cache *cache, struct bytes key) {
    uint64_t hash = cache->hash_seed;
    for (size_t i = 0; i < key.length; i++) {
        unsigned __int128 product =
            (unsigned __int128)(hash ^ (unsigned char)key.data[i]) * 0x9E3779B97F4A7C15;
        hash = (uint64_t)product ^ (uint64_t)(product >> 64);
    }
    return hash;
}

static size_t shard_index(uint64_t hash) {
    return hash >> (64 - SHARD_SHIFT);
}

static struct entry **bucket_of(harrow_array *table, uint64_t hash) {
    return (struct entry **)harrow_elements(table) + (hash & (harrow_length(table) - 1));
}

static size_t cost_bytes(size_t key_length, size_t value_length) {
    return ENTRY_OVERHEAD_BYTES + key_length + value_length;
}

/* The slot that refers to the key's entry, or NULL. */
static struct entry **find(const struct cache *cache, uint64_t hash, struct bytes key) {
    harrow_array *table = cache->tables[shard_index(hash)];
    for (struct entry **link = table ? bucket_of(table, hash) : NULL; link && *link; link = &(*link)->next)
        if ((*link)->hash == hash && harrow_length((*link)->key) == key.length &&
            memcmp(harrow_elements((*link)->key), key.data, key.length) == 0)
            return link;
    return NULL;
}

static void link_entry(harrow_thread *thread, harrow_array *table, struct entry *entry) {
    struct entry **bucket = bucket_of(table, entry->hash);
    harrow_store(thread, &entry->next, *bucket);
    harrow_store(thread, bucket, entry);
}

static void unlink_entry(struct cache *cache, harrow_thread *thread, struct entry **link) {
    const struct entry *entry = *link;
    harrow_store(thread, link, entry->next);
    cache->shards[shard_index(entry->hash)].count--;
    subtract_relaxed(&cache->entry_count, 1);
    subtract_relaxed(&cache->used_bytes, cost_bytes(harrow_length(entry->key), harrow_length(entry->value)));
}

static void move_entries(harrow_thread *thread, harrow_array *to, harrow_array *from) {
    for (size_t i = 0; i < harrow_length(from); i++) {
        for (struct entry *entry = *bucket_of(from, i), *next; entry; entry = next) {
            next = entry->next;
            link_entry(thread, to, entry);
        }
    }
}

static size_t bucket_count(const struct cache *cache, size_t index) {
    return cache->tables[index] ? harrow_length(cache->tables[index]) : 0;
}

/* Moves the shard's hand on, until it has evicted something or come a certain way. */
static void advance_hand(struct cache *cache, harrow_thread *thread, size_t index,
                         const uint64_t *spared_hash) {
    struct shard *shard = &cache->shards[index];
    size_t count = shard->count, steps = smaller(bucket_count(cache, index), BUCKETS_PER_EVICTION_STEP);
    for (; count && count == shard->count && steps; steps--) {
        for (struct entry **link = bucket_of(cache->tables[index], shard->hand++); *link;) {
            if ((*link)->was_used || (spared_hash && (*link)->hash == *spared_hash)) {
                (*link)->was_used = false;
                link = &(*link)->next;
            } else {
                unlink_entry(cache, thread, link);
                shard->evictions++;
            }
        }
    }
}

/* ---- With no lock. Each of these is a safepoint. ---- */

/* Keeps a bucket for each entry and one more, and at most eight times that. Returns false only if the shard
 * is left with no table at all. */
static bool fit_shard(struct cache *cache, harrow_thread *thread, size_t index) {
    struct shard *shard = &cache->shards[index];
    lock_acquire(&shard->lock);
    size_t buckets = bucket_count(cache, index), count = shard->count, wanted_buckets = MIN_BUCKETS;
    lock_release(&shard->lock);
    if (count < buckets && buckets <= 8 * (count + 1))
        return true;
    while (wanted_buckets < 2 * count)
        wanted_buckets *= 2;
    harrow_array *table = harrow_new_array(thread, harrow_reference_array_type(cache->heap), wanted_buckets);
    lock_acquire(&shard->lock);
    if (table && bucket_count(cache, index) == buckets) {
        if (buckets)
            move_entries(thread, table, cache->tables[index]);
        cache->tables[index] = table;
    }
    lock_release(&shard->lock);
    return table || buckets;
}

/* Leaves the entry with `*spared_hash`, unless that is NULL. */
static void evict_down_to(struct cache *cache, harrow_thread *thread, size_t bytes,
                          const uint64_t *spared_hash) {
    size_t spared_count = spared_hash != NULL;
    while (load_relaxed(&cache->used_bytes) > bytes && load_relaxed(&cache->entry_count) > spared_count) {
        size_t index = add_relaxed(&cache->hand, 1) % SHARD_COUNT;
        lock_acquire(&cache->shards[index].lock);
        advance_hand(cache, thread, index, spared_hash);
        bool may_shrink = bucket_count(cache, index) > MIN_BUCKETS;
        lock_release(&cache->shards[index].lock);
        if (may_shrink)
            fit_shard(cache, thread, index);
        harrow_safepoint(thread);
    }
}

enum direction { INTO_HEAP, OUT_OF_HEAP };

/* `*root` is a byte array, which may move between two pieces. */
static void copy_in_pieces(harrow_thread *thread, harrow_array **root, char *outside,
                           enum direction direction) {
    for (size_t done = 0, length = harrow_length(*root); done < length; done += UNPOLLED_COPY_BYTES) {
        char *inside = (char *)harrow_elements(*root) + done;
        memcpy(direction == INTO_HEAP ? inside : outside + done,
               direction == INTO_HEAP ? outside + done : inside, smaller(length - done, UNPOLLED_COPY_BYTES));
        harrow_safepoint(thread);
    }
}

static bool new_bytes(const struct cache *cache, harrow_thread *thread, struct bytes bytes,
                      harrow_array **root) {
    if ((*root = harrow_new_array(thread, harrow_byte_array_type(cache->heap), bytes.length)))
        copy_in_pieces(thread, root, bytes.data, INTO_HEAP);
    return *root;
}

/* NULL if the heap is full. */
static struct entry *new_entry(struct cache *cache, harrow_thread *thread, uint64_t hash, struct bytes key,
                               struct bytes value) {
    harrow_array *parts[2] = {NULL, NULL};
    struct entry *entry = NULL;
    harrow_frame frame;
    harrow_push_frame(thread, &frame, parts, 2);
    if (fit_shard(cache, thread, shard_index(hash)) && new_bytes(cache, thread, key, &parts[0]) &&
        new_bytes(cache, thread, value, &parts[1]) && (entry = harrow_new(thread, cache->entry_type))) {
        entry->key = parts[0];
        entry->value = parts[1];
        entry->hash = hash;
        entry->was_used = true;
    }
    harrow_pop_frame(thread, &frame);
    return entry;
}

/* ---- Requests ---- */

static bool permits(struct cache_permit permit, enum cache_outcome outcome) {
    return outcome == CACHE_FOUND ? permit.if_found : outcome == CACHE_NOT_FOUND && permit.if_not_found;
}

/* What the key's entry costs, or 0 if it has none. */
static size_t cost_of_key(struct cache *cache, uint64_t hash, struct bytes key) {
    struct shard *shard = &cache->shards[shard_index(hash)];
    lock_acquire(&shard->lock);
    struct entry **link = find(cache, hash, key);
    size_t cost = link ? cost_bytes(key.length, harrow_length((*link)->value)) : 0;
    lock_release(&shard->lock);
    return cost;
}

/* Puts `entry`, which may be NULL, in the place of the key's, if that is permitted. `uncounted_bytes` is the
 * part of its cost that is not yet among those used. */
static enum cache_outcome replace(struct cache *cache, harrow_thread *thread, uint64_t hash, struct bytes key,
                                  struct entry *entry, size_t uncounted_bytes, struct cache_permit permit) {
    struct shard *shard = &cache->shards[shard_index(hash)];
    lock_acquire(&shard->lock);
    struct entry **link = find(cache, hash, key);
    enum cache_outcome outcome = link ? CACHE_FOUND : CACHE_NOT_FOUND;
    if (link && permits(permit, outcome))
        unlink_entry(cache, thread, link);
    if (entry && permits(permit, outcome)) {
        link_entry(thread, cache->tables[shard_index(hash)], entry);
        shard->count++;
        add_relaxed(&cache->entry_count, 1);
        add_relaxed(&cache->used_bytes, uncounted_bytes);
    }
    lock_release(&shard->lock);
    return outcome;
}

/* It looks at the key before it makes room, so that a refusal evicts nothing. It makes room only for what the
 * value grows by, and spares the old one, so that making room does not change the outcome. The second look is
 * the one that counts. */
static enum cache_outcome store(struct cache *cache, harrow_thread *thread, struct bytes key,
                                struct bytes value, struct cache_permit permit) {
    uint64_t hash = hash_of(cache, key);
    size_t old_cost = cost_of_key(cache, hash, key), cost = cost_bytes(key.length, value.length);
    enum cache_outcome outcome = old_cost ? CACHE_FOUND : CACHE_NOT_FOUND;
    if (!permits(permit, outcome))
        return outcome;
    size_t growth = excess(cost, old_cost);
    add_relaxed(&cache->used_bytes, growth);
    evict_down_to(cache, thread, load_relaxed(&cache->cap_bytes), old_cost ? &hash : NULL);
    struct entry *entry = new_entry(cache, thread, hash, key, value);
    if (!entry) {
        /* The heap is full, so give up half of what may go. That takes in the old value, unless the permit
         * needs it. */
        size_t kept_bytes = growth + (permit.if_not_found ? 0 : old_cost);
        evict_down_to(cache, thread, (load_relaxed(&cache->used_bytes) + kept_bytes) / 2,
                      permit.if_not_found ? NULL : &hash);
        entry = new_entry(cache, thread, hash, key, value);
    }
    outcome = entry ? replace(cache, thread, hash, key, entry, cost - growth, permit) : CACHE_NO_ROOM;
    if (!permits(permit, outcome))
        subtract_relaxed(&cache->used_bytes, growth);
    return outcome;
}

enum cache_outcome cache_put(struct cache *cache, struct bytes key, struct bytes value,
                             struct cache_permit permit) {
    bool fits = cost_bytes(key.length, value.length) <= load_relaxed(&cache->cap_bytes);
    harrow_thread *thread = fits ? enter(cache) : NULL;
    if (!thread)
        return CACHE_NO_ROOM;
    enum cache_outcome outcome = store(cache, thread, key, value, permit);
    harrow_blocking_begin(thread);
    return outcome;
}

enum cache_outcome cache_delete(struct cache *cache, struct bytes key, struct cache_permit permit) {
    harrow_thread *thread = enter(cache);
    if (!thread)
        return CACHE_NO_ROOM;
    uint64_t hash = hash_of(cache, key);
    enum cache_outcome outcome = replace(cache, thread, hash, key, NULL, 0, permit);
    if (outcome == CACHE_FOUND)
        fit_shard(cache, thread, shard_index(hash));
    harrow_blocking_begin(thread);
    return outcome;
}

static harrow_array *look_up(struct cache *cache, struct bytes key) {
    uint64_t hash = hash_of(cache, key);
    struct shard *shard = &cache->shards[shard_index(hash)];
    lock_acquire(&shard->lock);
    struct entry **link = find(cache, hash, key);
    harrow_array *value = link ? (*link)->value : NULL;
    if (link)
        (*link)->was_used = true;
    ++*(link ? &shard->hits : &shard->misses);
    lock_release(&shard->lock);
    return value;
}

enum cache_outcome cache_get(struct cache *cache, struct bytes key, struct bytes *value) {
    *value = (struct bytes){0};
    harrow_thread *thread = enter(cache);
    if (!thread)
        return CACHE_NO_ROOM;
    harrow_array *found = look_up(cache, key);
    if (found && (value->data = malloc(harrow_length(found) + 1))) {
        harrow_frame frame;
        harrow_push_frame(thread, &frame, &found, 1);
        value->length = harrow_length(found);
        copy_in_pieces(thread, &found, value->data, OUT_OF_HEAP);
        harrow_pop_frame(thread, &frame);
    }
    harrow_blocking_begin(thread);
    return !found ? CACHE_NOT_FOUND : value->data ? CACHE_FOUND : CACHE_NO_ROOM;
}

/* ---- The whole ---- */

static void move_cap(struct cache *cache, size_t cap_bytes) {
    store_relaxed(&cache->cap_bytes, cap_bytes);
    harrow_thread *thread = load_relaxed(&cache->used_bytes) > cap_bytes ? enter(cache) : NULL;
    if (thread) {
        evict_down_to(cache, thread, cap_bytes, NULL);
        harrow_blocking_begin(thread);
    }
}

/* Whoever stores a value first evicts down to the cap. If that fell all at once, each request thread would
 * join in the whole eviction, and leave its other connections unserved meanwhile. */
void cache_set_cap(struct cache *cache, size_t cap_bytes) {
    for (size_t bytes = smaller(load_relaxed(&cache->used_bytes), load_relaxed(&cache->cap_bytes));
         bytes > cap_bytes; bytes = excess(bytes, CAP_STEP_BYTES))
        move_cap(cache, bytes);
    move_cap(cache, cap_bytes);
}

struct cache_stats cache_read_stats(struct cache *cache) {
    struct cache_stats stats = {.entries = load_relaxed(&cache->entry_count),
                                .bytes = load_relaxed(&cache->used_bytes),
                                .cap_bytes = load_relaxed(&cache->cap_bytes)};
    for (struct shard *shard = cache->shards; shard < cache->shards + SHARD_COUNT; shard++) {
        lock_acquire(&shard->lock);
        stats.hits += shard->hits;
        stats.misses += shard->misses;
        stats.evictions += shard->evictions;
        lock_release(&shard->lock);
    }
    return stats;
}

static bool join_heap(struct cache *cache) {
    const size_t offsets[] = {offsetof(struct entry, next), offsetof(struct entry, key),
                              offsetof(struct entry, value)};
    harrow_type_spec spec = {.size = sizeof spec,
                             .name = "cache entry",
                             .bytes = sizeof(struct entry),
                             .reference_offsets = offsets,
                             .reference_count = sizeof offsets / sizeof *offsets};
    cache->entry_type = harrow_define_type(cache->heap, &spec, NULL);
    harrow_thread *thread = cache->entry_type ? enter(cache) : NULL;
    if (!thread)
        return false;
    bool is_rooted = harrow_add_roots(thread, cache->tables, SHARD_COUNT);
    harrow_blocking_begin(thread);
    return is_rooted;
}

struct cache *cache_create(harrow_heap *heap) {
    struct cache *cache = aligned_alloc(_Alignof(struct cache), sizeof *cache);
    if (!cache)
        return NULL;
    memset(cache, 0, sizeof *cache);
    cache->heap = heap;
    if (getentropy(&cache->hash_seed, sizeof cache->hash_seed) == 0 && join_heap(cache))
        return cache;
    free(cache);
    return NULL;
}

void cache_destroy(struct cache *cache) {
    free(cache);
}
