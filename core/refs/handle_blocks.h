/* Where handles are kept. Only this folder includes it.
 *
 * A block holds handles of one kind. A chunk is a mapping of its own, in which the first block's room holds
 * an index of the others. Both are aligned to their size, so a handle finds its block and its chunk. Chunks
 * last as long as the table. */
#ifndef CORE_REFS_HANDLE_BLOCKS_H
#define CORE_REFS_HANDLE_BLOCKS_H

#include "core/refs/handles.h"
#include "os/pages.h"

enum {
    HANDLE_BLOCK_BYTES = 4096,
    HANDLES_PER_BLOCK = 245,
    WORDS_PER_SET = 4,
    HANDLE_CHUNK_BYTES = HUGE_PAGE_BYTES,
    BLOCKS_PER_GROUP = 64, /* one word of the index */
    GROUPS_PER_CHUNK = HANDLE_CHUNK_BYTES / HANDLE_BLOCK_BYTES / BLOCKS_PER_GROUP,
};

/* A free handle is all null. The members of SET_IN_USE change under the shard's lock, as do the fields after
 * them. */
struct handle_block {
    struct handle handles[HANDLES_PER_BLOCK];
    uint64_t members[HANDLE_SET_COUNT][WORDS_PER_SET]; /* a bit for each handle; atomic */
    uint16_t free_count;
    uint16_t list; /* in its shard's `with_room`: its kind, perhaps plus HANDLE_OF_VALUES */
    enum handle_kind kind;
    struct handle_block *next_with_room;
};
_Static_assert(sizeof(struct handle_block) <= HANDLE_BLOCK_BYTES, "a block must fit its alignment");
_Static_assert((HANDLES_PER_BLOCK + HANDLES_PREFETCHED_AHEAD) * sizeof(struct handle) <= HANDLE_BLOCK_BYTES,
               "so must a look ahead");
_Static_assert(MOST_BYTES_FOR_A_HANDLE == 2 * HANDLE_BLOCK_BYTES, "the index takes a block's room");

/* Each word of the index has a bit for each block of a group. Atomic. */
struct handle_chunk {
    struct handle_chunk *next; /* in the table */
    struct handle_chunk *next_in_shard;
    struct handle_shard *shard;
    struct space *space;
    size_t number; /* in the table, from 0 */
    struct handle_group {
        uint64_t of_kind[HANDLE_KIND_COUNT];
        uint64_t with_members[HANDLE_SET_COUNT]; /* for SET_IN_USE: the blocks that exist */
    } groups[GROUPS_PER_CHUNK];
};

ALWAYS_INLINE struct handle_block *block_of(const struct handle *handle) {
    return (struct handle_block *)round_down(address_of(handle), HANDLE_BLOCK_BYTES);
}

ALWAYS_INLINE struct handle_chunk *chunk_of(const void *address) {
    return (struct handle_chunk *)round_down(address_of(address), HANDLE_CHUNK_BYTES);
}

ALWAYS_INLINE size_t block_index(const struct handle_block *block) {
    return address_of(block) % HANDLE_CHUNK_BYTES / HANDLE_BLOCK_BYTES;
}

ALWAYS_INLINE struct handle_group *group_of(const struct handle_block *block) {
    return &chunk_of(block)->groups[block_index(block) / BLOCKS_PER_GROUP];
}

ALWAYS_INLINE uint64_t bit_at(size_t index) {
    return (uint64_t)1 << index % 64;
}

ALWAYS_INLINE size_t batch_word(const struct handle_batch *batch) {
    return (size_t)(batch->first - block_of(batch->first)->handles) / 64;
}

/* Adds the handles of `bits`, in one word of the block's sets, to a set. */
void block_join(struct handle_block *block, size_t word, uint64_t bits, enum handle_set set);

#define for_each_bit(bits, word) for (uint64_t bits = (word); (bits); (bits) &= (bits)-1)

ALWAYS_INLINE struct handle *lowest_handle(struct handle_block *block, size_t word, uint64_t bits) {
    return &block->handles[word * 64 + (size_t)__builtin_ctzll(bits)];
}

/* The block for the lowest bit of a word of the group's. */
ALWAYS_INLINE struct handle_block *lowest_block(const struct handle_group *group, uint64_t bits) {
    const struct handle_chunk *chunk = chunk_of(group);
    size_t index = (size_t)(group - chunk->groups) * BLOCKS_PER_GROUP + (size_t)__builtin_ctzll(bits);
    return (struct handle_block *)(address_of(chunk) + index * HANDLE_BLOCK_BYTES);
}

/* ---- Finding members ---- */

ALWAYS_INLINE uint64_t union_of(const uint64_t *words, size_t stride, unsigned chosen) {
    uint64_t bits = 0;
    for (; chosen; chosen &= chosen - 1)
        bits |= load_acquire(&words[(size_t)__builtin_ctz(chosen) * stride]);
    return bits;
}

static inline uint64_t blocks_in(const struct handle_group *group, struct handle_filter filter) {
    uint64_t blocks = union_of(group->with_members, 1, filter.sets);
    return blocks ? blocks & union_of(group->of_kind, 1, filter.kinds) : 0;
}

ALWAYS_INLINE uint64_t members_in(const struct handle_block *block, size_t word, unsigned sets) {
    return union_of(&block->members[0][word], WORDS_PER_SET, sets);
}

#define for_each_group(group, chunk, table)                                                                  \
    for (struct handle_chunk * (chunk) = load_acquire(&(table)->chunks); (chunk); (chunk) = (chunk)->next)   \
        for (struct handle_group * (group) = (chunk)->groups; (group) < (chunk)->groups + GROUPS_PER_CHUNK;  \
             (group)++)

static inline bool group_is_in_share(const struct handle_group *group, struct handle_share share) {
    const struct handle_chunk *chunk = chunk_of(group);
    /* The first groups of chunks are the likeliest to be in use, so each chunk starts with another share. */
    size_t number = chunk->number + (size_t)(group - chunk->groups);
    return share.count == 1 || number % share.count == share.index;
}

#endif
