/* See handles.h. */
#include "core/refs/handles.h"

#include "core/heap/trim.h"
#include "os/pages.h"

#include <stdlib.h>

enum { BLOCK_ALIGNMENT_BYTES = 4096, HANDLES_PER_BLOCK = 248, USED_WORDS = 4 };

/* Aligned to its size, so that a handle finds its block. A free handle is all null. */
struct handle_block {
    struct handle handles[HANDLES_PER_BLOCK];
    uint64_t used[USED_WORDS]; /* under the shard's lock, as is free_count */
    unsigned free_count;
    enum handle_kind kind;
    enum generation youngest; /* on the young list if below GEN2; atomic */
    const struct address_map *map;
    struct handle_shard *shard;
    struct handle_block *next, *next_young, *next_with_room;
};
_Static_assert(sizeof(struct handle_block) <= BLOCK_ALIGNMENT_BYTES, "a block must fit its alignment");

static struct handle_block *block_of(const struct handle *handle) {
    return (struct handle_block *)round_down(address_of(handle), BLOCK_ALIGNMENT_BYTES);
}

bool handle_table_create(struct handle_table *table, struct space *space, unsigned shard_count) {
    *table = (struct handle_table){.space = space};
    table->shards = allocate_unshared(shard_count, sizeof *table->shards);
    if (!table->shards)
        return false;
    for (unsigned i = 0; i < shard_count; i++)
        table->shards[i].lock.rank = RANK_HANDLE_SHARD;
    table->shard_count = shard_count;
    return true;
}

void handle_table_destroy(struct handle_table *table) {
    for (unsigned i = 0; i < table->shard_count; i++) {
        for (struct handle_block *block = table->shards[i].blocks, *next; block; block = next) {
            next = block->next;
            free(block);
        }
    }
    free(table->shards);
}

/* Handles may use the collector's reserve, because .NET needs a handle to report out-of-memory. Trimming
 * changes the bounds of the arenas, which a pause relies on; so only a thread that a pause would wait for may
 * trim. Such a thread is known by its holding an object, or making a registration. */
static struct handle_block *add_block(struct handle_table *table, struct handle_shard *shard,
                                      enum handle_kind kind, bool may_trim) {
    if (!(may_trim ? trim_and_charge : commit_charge)(table->space, BLOCK_ALIGNMENT_BYTES, FOR_COLLECTOR))
        return NULL;
    struct handle_block *block = aligned_alloc(BLOCK_ALIGNMENT_BYTES, BLOCK_ALIGNMENT_BYTES);
    if (!block) {
        commit_refund(table->space, BLOCK_ALIGNMENT_BYTES);
        return NULL;
    }
    *block = (struct handle_block){.free_count = HANDLES_PER_BLOCK,
                                   .kind = kind,
                                   .youngest = GEN2,
                                   .map = &table->space->map,
                                   .shard = shard,
                                   .next = shard->blocks};
    store_release(&shard->blocks, block);
    or_relaxed(&table->kinds_in_use, HANDLES_OF(kind));
    return shard->with_room[kind] = block;
}

static struct handle *take_handle(struct handle_block *block) {
    require_locked(&block->shard->lock);
    size_t word = 0;
    while (block->used[word] == UINT64_MAX)
        word++;
    size_t bit = (size_t)__builtin_ctzll(~block->used[word]);
    block->used[word] |= (uint64_t)1 << bit;
    if (--block->free_count == 0)
        block->shard->with_room[block->kind] = block->next_with_room;
    return &block->handles[word * 64 + bit];
}

struct handle *handle_create(struct handle_table *table, unsigned shard_index, enum handle_kind kind,
                             struct object *object) {
    struct handle_shard *shard = &table->shards[shard_index % table->shard_count];
    lock_acquire(&shard->lock);
    struct handle_block *block = shard->with_room[kind]
                                     ? shard->with_room[kind]
                                     : add_block(table, shard, kind, object || kind == HANDLE_FINALIZABLE);
    struct handle *handle = block ? take_handle(block) : NULL;
    lock_release(&shard->lock);
    if (handle && object)
        handle_store(handle, &handle->object, object);
    return handle;
}

void handle_destroy(struct handle *handle) {
    struct handle_block *block = block_of(handle);
    struct handle_shard *shard = block->shard;
    size_t index = (size_t)(handle - block->handles);
    store_relaxed(&handle->object, NULL);
    store_relaxed(&handle->extra, NULL);
    lock_acquire(&shard->lock);
    block->used[index / 64] &= ~((uint64_t)1 << index % 64);
    if (block->free_count++ == 0) {
        block->next_with_room = shard->with_room[block->kind];
        shard->with_room[block->kind] = block;
    }
    lock_release(&shard->lock);
}

enum handle_kind handle_kind_of(const struct handle *handle) {
    return block_of(handle)->kind;
}

static enum generation generation_of_value(const struct address_map *map, const struct object *value) {
    return is_reference(map, value) ? generation_at(map, value) : GEN2;
}

static void note_value(struct handle_block *block, const struct object *value) {
    enum generation generation = generation_of_value(block->map, value);
    if (generation == GEN2 || generation >= load_relaxed(&block->youngest))
        return;
    struct handle_shard *shard = block->shard;
    lock_acquire(&shard->lock);
    if (block->youngest == GEN2) {
        block->next_young = shard->young_blocks;
        shard->young_blocks = block;
    }
    if (generation < block->youngest)
        store_relaxed(&block->youngest, generation);
    lock_release(&shard->lock);
}

void handle_store(struct handle *handle, struct object **slot, struct object *value) {
    store_release(slot, value);
    note_value(block_of(handle), value);
}

struct object *handle_compare_exchange(struct handle *handle, struct object *expected, struct object *value) {
    if (compare_exchange(&handle->object, &expected, value))
        note_value(block_of(handle), value);
    return expected;
}

static bool is_empty(const struct handle *handle, enum handle_kind kind) {
    return !load_relaxed(&handle->object) && (kind != HANDLE_DEPENDENT || !load_relaxed(&handle->dependent));
}

void handles_visit(struct handle_shard *shard, unsigned kinds, enum generation generation,
                   handle_visitor *visit, void *context) {
    for (struct handle_block *block = generation == GEN2 ? load_acquire(&shard->blocks) : shard->young_blocks;
         block; block = generation == GEN2 ? block->next : block->next_young) {
        if (!(kinds & HANDLES_OF(block->kind)) || block->youngest > generation)
            continue;
        for (struct handle *handle = block->handles; handle < block->handles + HANDLES_PER_BLOCK; handle++)
            if (!is_empty(handle, block->kind))
                visit(handle, block->kind, context);
    }
}

static enum generation youngest_in(const struct handle_block *block) {
    size_t youngest = GEN2;
    for (const struct handle *handle = block->handles; handle < block->handles + HANDLES_PER_BLOCK;
         handle++) {
        youngest = smaller(youngest, generation_of_value(block->map, load_relaxed(&handle->object)));
        if (block->kind == HANDLE_DEPENDENT)
            youngest = smaller(youngest, generation_of_value(block->map, load_relaxed(&handle->dependent)));
    }
    return (enum generation)youngest;
}

void handles_forget_young(struct handle_shard *shard) {
    for (struct handle_block *block = shard->young_blocks; block; block = block->next_young)
        store_relaxed(&block->youngest, GEN2);
    shard->young_blocks = NULL;
}

/* Unless objects were demoted, no block joins the young list here. */
void handles_refresh_ages(struct handle_shard *shard, enum generation generation, bool has_demoted) {
    for (struct handle_block *block = has_demoted ? load_acquire(&shard->blocks) : NULL; block;
         block = block->next) {
        if (block->youngest == GEN2) {
            block->next_young = shard->young_blocks;
            shard->young_blocks = block;
        }
    }
    for (struct handle_block **link = &shard->young_blocks, *block; (block = *link);) {
        if (block->youngest <= generation)
            store_relaxed(&block->youngest, youngest_in(block));
        if (block->youngest == GEN2)
            *link = block->next_young;
        else
            link = &block->next_young;
    }
}
