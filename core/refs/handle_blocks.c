/* Makes and destroys handles, and the blocks that hold them. See handles.h and handle_blocks.h. */
#include "core/refs/handle_blocks.h"

#include "core/heap/trim.h"

#include <stdlib.h>
#include <string.h>

bool handle_table_create(struct handle_table *table, struct space *space, unsigned shard_count) {
    *table = (struct handle_table){.space = space, .releases.lock.rank = RANK_RELEASES};
    table->shards = allocate_unshared(shard_count, sizeof *table->shards);
    if (!table->shards)
        return false;
    for (unsigned i = 0; i < shard_count; i++)
        table->shards[i].lock.rank = RANK_HANDLE_SHARD;
    table->shard_count = shard_count;
    return true;
}

void handle_table_destroy(struct handle_table *table) {
    for (struct handle_chunk *chunk = table->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        pages_release(chunk, HANDLE_CHUNK_BYTES);
    }
    free(table->shards);
}

/* ---- Blocks ---- */

static struct handle_chunk *add_chunk(struct handle_table *table, struct handle_shard *shard, bool may_trim) {
    if (!outside_charge(table->space, HANDLE_BLOCK_BYTES, may_trim))
        return NULL;
    struct handle_chunk *chunk = pages_reserve(HANDLE_CHUNK_BYTES);
    store_relaxed(&table->space->account.was_refused, !chunk);
    if (!chunk) {
        store_relaxed(&table->space->account.is_overdrawn, true);
        commit_refund(table->space, HANDLE_BLOCK_BYTES);
        return NULL;
    }
    *chunk = (struct handle_chunk){.next = load_relaxed(&table->chunks),
                                   .next_in_shard = shard->chunks,
                                   .shard = shard,
                                   .space = table->space,
                                   .number = add_relaxed(&table->chunk_count, 1)};
    while (!compare_exchange(&table->chunks, &chunk->next, chunk))
        continue;
    return shard->chunks = shard->first_with_vacancy = chunk;
}

static struct handle_block *vacant_block_in(struct handle_chunk *chunk) {
    for (struct handle_group *group = chunk->groups; group < chunk->groups + GROUPS_PER_CHUNK; group++) {
        uint64_t index_bit = group == chunk->groups;
        uint64_t vacant = ~(load_relaxed(&group->with_members[SET_IN_USE]) | index_bit);
        if (vacant)
            return lowest_block(group, vacant);
    }
    return NULL;
}

static struct handle_block *find_vacant_block(struct handle_table *table, struct handle_shard *shard,
                                              bool may_trim) {
    for (struct handle_chunk *chunk; (chunk = shard->first_with_vacancy);
         shard->first_with_vacancy = chunk->next_in_shard) {
        struct handle_block *block = vacant_block_in(chunk);
        if (block)
            return block;
    }
    struct handle_chunk *chunk = add_chunk(table, shard, may_trim);
    return chunk ? vacant_block_in(chunk) : NULL;
}

/* A vacant block is all zero. */
static struct handle_block *add_block(struct handle_table *table, struct handle_shard *shard,
                                      enum handle_kind kind, bool may_trim) {
    require_locked(&shard->lock);
    struct handle_block *block = find_vacant_block(table, shard, may_trim);
    if (!block || !outside_charge(table->space, HANDLE_BLOCK_BYTES, may_trim))
        return NULL;
    block->free_count = HANDLES_PER_BLOCK;
    block->list = (uint16_t)kind;
    block->kind = kind % HANDLE_OF_VALUES;
    or_ordered(&group_of(block)->with_members[SET_IN_USE], bit_at(block_index(block)));
    or_ordered(&group_of(block)->of_kind[block->kind], bit_at(block_index(block)));
    or_relaxed(&table->kinds_in_use, HANDLES_OF(block->kind));
    return shard->with_room[kind] = block;
}

/* Its handles are null already. It is zeroed by hand, since a page may be larger than a block. */
static void vacate(struct space *space, struct handle_block *block) {
    struct handle_group *group = group_of(block);
    uint64_t others = ~bit_at(block_index(block));
    and_ordered(&group->of_kind[block->kind], others);
    for (enum handle_set set = 0; set < HANDLE_SET_COUNT; set++)
        and_ordered(&group->with_members[set], others);
    memset(block->members, 0, sizeof *block - offsetof(struct handle_block, members));
    commit_refund(space, HANDLE_BLOCK_BYTES);
}

static void discard_vacant_blocks(struct handle_chunk *chunk) {
    uintptr_t from = address_of(chunk) + HANDLE_BLOCK_BYTES;
    for (const struct handle_group *group = chunk->groups; group < chunk->groups + GROUPS_PER_CHUNK;
         group++) {
        for (uint64_t blocks = load_relaxed(&group->with_members[SET_IN_USE]); blocks; blocks &= blocks - 1) {
            uintptr_t to = address_of(lowest_block(group, blocks));
            pages_discard((void *)from, to - from);
            from = to + HANDLE_BLOCK_BYTES;
        }
    }
    pages_discard((void *)from, address_of(chunk) + HANDLE_CHUNK_BYTES - from);
}

static void release_empty_blocks(struct space *space, struct handle_shard *shard) {
    for (enum handle_kind kind = 0; kind < HANDLE_OF_VALUES + HANDLE_KIND_COUNT; kind++) {
        for (struct handle_block **link = &shard->with_room[kind], *block; (block = *link);) {
            if (block->free_count == HANDLES_PER_BLOCK) {
                *link = block->next_with_room;
                vacate(space, block);
            } else {
                link = &block->next_with_room;
            }
        }
    }
    for (struct handle_chunk *chunk = shard->chunks; chunk; chunk = chunk->next_in_shard)
        discard_vacant_blocks(chunk);
    shard->first_with_vacancy = shard->chunks;
    shard->may_have_empty_blocks = false;
}

void handles_release_empty_blocks(struct handle_table *table) {
    CHECK(space_cycle_state(table->space) == CYCLE_IDLE);
    for (struct handle_shard *shard = table->shards; shard < table->shards + table->shard_count; shard++) {
        lock_acquire(&shard->lock);
        if (shard->may_have_empty_blocks)
            release_empty_blocks(table->space, shard);
        lock_release(&shard->lock);
    }
}

/* ---- Handles ---- */

static size_t first_word_with_room(const struct handle_block *block) {
    size_t word = 0;
    while (block->members[SET_IN_USE][word] == UINT64_MAX)
        word++;
    return word;
}

static struct handle *take_handle(struct handle_shard *shard, struct handle_block *block) {
    require_locked(&shard->lock);
    uint64_t *in_use = block->members[SET_IN_USE];
    size_t word = first_word_with_room(block), bit = (size_t)__builtin_ctzll(~in_use[word]);
    store_relaxed(&in_use[word], in_use[word] | bit_at(bit));
    if (--block->free_count == 0)
        shard->with_room[block->list] = block->next_with_room;
    return &block->handles[word * 64 + bit];
}

/* A thread is known to be running if it holds an object, or makes a handle for one that it is allocating. */
struct handle *handle_create(struct handle_table *table, unsigned shard_index, enum handle_kind kind,
                             struct object *object) {
    struct handle_shard *shard = &table->shards[shard_index % table->shard_count];
    bool is_for_allocation = kind == HANDLE_FINALIZABLE || kind == HANDLE_AMBIGUOUS || kind == HANDLE_OWNER;
    lock_acquire(&shard->lock);
    struct handle_block *block = shard->with_room[kind]
                                     ? shard->with_room[kind]
                                     : add_block(table, shard, kind, object || is_for_allocation);
    struct handle *handle = block ? take_handle(shard, block) : NULL;
    lock_release(&shard->lock);
    if (handle && object)
        handle_store(handle, &handle->object, object);
    return handle;
}

/* All the free handles of one word, which can be taken and can join a set together. */
bool handle_batch_create(struct handle_table *table, unsigned shard_index, enum handle_kind kind,
                         struct handle_batch *batch) {
    struct handle_shard *shard = &table->shards[shard_index % table->shard_count];
    lock_acquire(&shard->lock);
    struct handle_block *block =
        shard->with_room[kind] ? shard->with_room[kind] : add_block(table, shard, kind, true);
    size_t word = block ? first_word_with_room(block) : 0;
    uint64_t taken = 0;
    if (block) {
        uint64_t *in_use = &block->members[SET_IN_USE][word];
        taken = ~*in_use & (word == HANDLES_PER_BLOCK / 64 ? bit_at(HANDLES_PER_BLOCK) - 1 : UINT64_MAX);
        store_relaxed(in_use, *in_use | taken);
        if ((block->free_count -= (uint16_t)__builtin_popcountll(taken)) == 0)
            shard->with_room[kind] = block->next_with_room;
    }
    lock_release(&shard->lock);
    *batch = (struct handle_batch){block ? &block->handles[word * 64] : NULL, taken};
    return block;
}

struct handle *handle_create_spares(struct handle_table *table, unsigned shard_index, enum handle_kind kind) {
    struct handle_batch batch;
    if (!handle_batch_create(table, shard_index, kind, &batch))
        return NULL;
    struct handle_block *block = block_of(batch.first);
    size_t word = batch_word(&batch);
    uint64_t taken = batch.bits;
    block_join(block, word, taken, SET_TO_GEN0);
    struct handle *first = lowest_handle(block, word, taken), *last = first;
    for_each_bit(rest, taken & (taken - 1)) {
        store_relaxed(&last->next_spare, lowest_handle(block, word, rest));
        last = lowest_handle(block, word, rest);
    }
    store_relaxed(&last->next_spare, NULL);
    return first;
}

void handle_destroy_spares(struct handle *first) {
    for (struct handle *next; first; first = next) {
        next = first->next_spare;
        handle_destroy(first);
    }
}

/* `bits` are those of empty handles, in one word of the block's sets. */
static void free_handles(struct handle_block *block, size_t word, uint64_t bits) {
    struct handle_shard *shard = chunk_of(block)->shard;
    uint64_t *in_use = &block->members[SET_IN_USE][word];
    lock_acquire(&shard->lock);
    store_relaxed(in_use, *in_use & ~bits);
    if (block->free_count == 0) {
        block->next_with_room = shard->with_room[block->list];
        shard->with_room[block->list] = block;
    }
    block->free_count += (uint16_t)__builtin_popcountll(bits);
    shard->may_have_empty_blocks |= block->free_count == HANDLES_PER_BLOCK;
    lock_release(&shard->lock);
}

void handle_destroy(struct handle *handle) {
    size_t index = (size_t)(handle - block_of(handle)->handles);
    store_relaxed(&handle->object, NULL);
    store_relaxed(&handle->extra, NULL);
    free_handles(block_of(handle), index / 64, bit_at(index));
}

void handle_prefetch(const void *maybe_handle) {
    __builtin_prefetch(maybe_handle, 1);
    __builtin_prefetch((char *)block_of(maybe_handle) + offsetof(struct handle_block, free_count), 1);
}

void handle_batch_free(struct handle_batch *batch) {
    free_handles(block_of(batch->first), batch_word(batch), batch->bits);
    *batch = (struct handle_batch){0};
}

void handle_batch_finish(struct handle_batch *batch) {
    if (!batch->bits)
        return;
    /* The rest of the pause then need not look at them. */
    and_relaxed(&block_of(batch->first)->members[SET_TO_GEN0][batch_word(batch)], ~batch->bits);
    handle_batch_free(batch);
}

enum handle_kind handle_kind_of(const struct handle *handle) {
    return block_of(handle)->kind;
}

bool handle_holds_values(const struct handle *handle) {
    return block_of(handle)->list >= HANDLE_OF_VALUES;
}
