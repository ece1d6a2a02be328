/* Stores into handles, and keeps and visits their sets. See handles.h. */
#include "core/refs/handle_blocks.h"

/* ---- Joining a set ---- */

/* The store into the handle comes first, then its bit, then the block's. handles_sift clears them in the
 * opposite order, so it either sees the store or leaves both bits set. */
void block_join(struct handle_block *block, size_t word, uint64_t bits, enum handle_set set) {
    uint64_t *blocks = &group_of(block)->with_members[set];
    or_ordered(&block->members[set][word], bits);
    if (!(load_ordered(blocks) & bit_at(block_index(block))))
        or_ordered(blocks, bit_at(block_index(block)));
}

/* Only a pause takes a handle out of a young set, so one that is seen to be a member stays one. */
ALWAYS_INLINE void join(struct handle *handle, enum handle_set set) {
    struct handle_block *block = block_of(handle);
    size_t index = (size_t)(handle - block->handles);
    if (set == SET_FOR_CYCLE || !(load_relaxed(&block->members[set][index / 64]) & bit_at(index)))
        block_join(block, index / 64, bit_at(index), set);
}

void handle_join(struct handle *handle, enum handle_set set) {
    join(handle, set);
}

struct handle *handle_use_spare(struct handle *first, struct object *in_gen0) {
    struct handle *next = first->next_spare;
    store_relaxed(&first->next_spare, NULL);
    store_release(&first->object, in_gen0);
    join(first, SET_TO_GEN0);
    return next;
}

/* A set may have members that do not belong in it, so here the kind of handle need not be known. */
static void note_value(struct handle *handle, struct object *value) {
    const struct space *space = chunk_of(handle)->space;
    if (!decode_either_way(&space->map, &value))
        return;
    enum generation generation = generation_at(&space->map, value);
    if (generation != GEN2)
        join(handle, generation == GEN0 ? SET_TO_GEN0 : SET_TO_GEN1);
    else if (space_cycle_state(space) != CYCLE_IDLE)
        join(handle, SET_FOR_CYCLE);
}

void handle_store(struct handle *handle, struct object **slot, struct object *value) {
    store_release(slot, value);
    note_value(handle, value);
}

struct object *handle_compare_exchange(struct handle *handle, struct object *expected, struct object *value) {
    if (compare_exchange(&handle->object, &expected, value))
        note_value(handle, value);
    return expected;
}

/* ---- Finding members ---- */

ALWAYS_INLINE bool is_empty(const struct handle *handle, enum handle_kind kind) {
    return !load_relaxed(&handle->object) && (kind != HANDLE_DEPENDENT || !load_relaxed(&handle->dependent));
}

/* Blocks lie a page apart, where the processor does not look ahead by itself. */
static struct handle_block *lowest_block_prefetching(const struct handle_group *group, uint64_t blocks) {
    if (blocks & (blocks - 1)) {
        const struct handle_block *next = lowest_block(group, blocks & (blocks - 1));
        __builtin_prefetch(next->members);
        __builtin_prefetch(next->members[HANDLE_SET_COUNT - 1]);
        __builtin_prefetch(&next->kind);
    }
    return lowest_block(group, blocks);
}

/* Scattered members would otherwise miss the cache one after another. */
static void prefetch_members(struct handle_block *block, unsigned sets) {
    for (size_t word = 0; word < WORDS_PER_SET; word++) {
        uint64_t members = members_in(block, word, sets);
        const uint64_t first_in_line = 0x1111111111111111;
        _Static_assert(CACHE_LINE_BYTES == 4 * sizeof(struct handle), "four handles share a line");
        for_each_bit(lines, (members | members >> 1 | members >> 2 | members >> 3) & first_in_line)
            __builtin_prefetch(lowest_handle(block, word, lines), 1);
    }
}

static void visit_block(struct handle_block *block, unsigned sets, handle_visitor *visit, void *context) {
    enum handle_kind kind = block->kind;
    prefetch_members(block, sets);
    for (size_t word = 0; word < WORDS_PER_SET; word++) {
        for_each_bit(members, members_in(block, word, sets)) {
            struct handle *handle = lowest_handle(block, word, members);
            count_work(WORK_HANDLE, 1);
            if (!is_empty(handle, kind))
                visit(handle, kind, context);
        }
    }
}

void handles_visit(const struct handle_table *table, struct handle_filter filter, struct handle_share share,
                   handle_visitor *visit, void *context) {
    for_each_group(group, chunk, table) {
        for_each_bit(blocks, group_is_in_share(group, share) ? blocks_in(group, filter) : 0)
            visit_block(lowest_block_prefetching(group, blocks), filter.sets, visit, context);
    }
}

size_t handles_count(const struct handle_table *table, unsigned kinds) {
    struct handle_filter filter = {kinds, SETS_OF(SET_IN_USE)};
    size_t count = 0;
    for_each_group(group, chunk, table) {
        for_each_bit(blocks, blocks_in(group, filter)) {
            for (size_t word = 0; word < WORDS_PER_SET; word++)
                count +=
                    (size_t)__builtin_popcountll(members_in(lowest_block(group, blocks), word, filter.sets));
        }
    }
    return count;
}

/* ---- The young sets ---- */

static enum generation generation_of_value(const struct address_map *map, struct object *value) {
    return decode_either_way(map, &value) ? generation_at(map, value) : GEN2;
}

static enum generation youngest_in(const struct address_map *map, const struct handle *handle,
                                   enum handle_kind kind) {
    enum generation youngest = generation_of_value(map, load_relaxed(&handle->object));
    return kind == HANDLE_DEPENDENT
               ? (enum generation)smaller(youngest,
                                          generation_of_value(map, load_relaxed(&handle->dependent)))
               : youngest;
}

static void set_members(struct handle_block *block, enum handle_set set, const uint64_t *words) {
    uint64_t any = 0, *blocks = &group_of(block)->with_members[set], bit = bit_at(block_index(block));
    for (size_t word = 0; word < WORDS_PER_SET; word++) {
        store_relaxed(&block->members[set][word], words[word]);
        any |= words[word];
    }
    store_relaxed(blocks, any ? load_relaxed(blocks) | bit : load_relaxed(blocks) & ~bit);
}

static void sort_block_by_age(const struct address_map *map, struct handle_block *block, unsigned sets,
                              struct handle_counts *counts) {
    uint64_t sorted[GENERATION_COUNT][WORDS_PER_SET] = {0};
    for (size_t word = 0; word < WORDS_PER_SET; word++) {
        uint64_t chosen = members_in(block, word, sets);
        uint64_t in_gen1 = load_relaxed(&block->members[SET_TO_GEN1][word]);
        for_each_bit(members, chosen)
            sorted[youngest_in(map, lowest_handle(block, word, members), block->kind)][word] |=
            members & -members;
        count_work(WORK_HANDLE, (size_t)__builtin_popcountll(chosen));
        counts->visited += (size_t)__builtin_popcountll(chosen);
        counts->left_in_gen1 += (size_t)__builtin_popcountll(sorted[GEN1][word]);
        sorted[GEN1][word] |= in_gen1 & ~chosen;
    }
    set_members(block, SET_TO_GEN0, sorted[GEN0]);
    set_members(block, SET_TO_GEN1, sorted[GEN1]);
}

struct handle_counts handles_sort_by_age(struct handle_table *table, unsigned sets,
                                         struct handle_share share) {
    struct handle_counts counts = {0};
    require_paused(table->space);
    CHECK(sets & (SETS_OF(SET_TO_GEN0) | SETS_OF(SET_IN_USE)));
    for_each_group(group, chunk, table) {
        for_each_bit(blocks, group_is_in_share(group, share)
                                 ? blocks_in(group, (struct handle_filter){ALL_HANDLES, sets})
                                 : 0)
            sort_block_by_age(&table->space->map, lowest_block_prefetching(group, blocks), sets, &counts);
    }
    return counts;
}

void handles_forget_young(struct handle_table *table) {
    static const uint64_t none[WORDS_PER_SET];
    require_paused(table->space);
    for_each_group(group, chunk, table) {
        for_each_bit(blocks, blocks_in(group, (struct handle_filter){ALL_HANDLES, YOUNG_SETS})) {
            set_members(lowest_block(group, blocks), SET_TO_GEN0, none);
            set_members(lowest_block(group, blocks), SET_TO_GEN1, none);
        }
    }
}

/* ---- The cycle's set ---- */

static struct handle_group *first_group_of(struct handle_chunk *chunk) {
    return chunk ? chunk->groups : NULL;
}

void handles_begin_sifting(const struct handle_table *table, struct handle_sifting *sifting, bool takes_all) {
    *sifting = (struct handle_sifting){first_group_of(load_acquire(&table->chunks)), takes_all};
}

static struct handle_group *claim_group(struct handle_sifting *sifting) {
    struct handle_group *group = load_acquire(&sifting->next);
    while (group && !compare_exchange(&sifting->next, &group,
                                      group + 1 < chunk_of(group)->groups + GROUPS_PER_CHUNK
                                          ? group + 1
                                          : first_group_of(chunk_of(group)->next)))
        continue;
    return group;
}

static void sift_block(struct handle_block *block, bool takes_all, handle_sieve *stays, void *context) {
    uint64_t *blocks = &group_of(block)->with_members[SET_FOR_CYCLE], any = 0;
    and_ordered(blocks, ~bit_at(block_index(block)));
    for (size_t word = 0; word < WORDS_PER_SET; word++) {
        uint64_t *set = &block->members[SET_FOR_CYCLE][word], staying = 0, taken = exchange_ordered(set, 0);
        for_each_bit(members, taken | (takes_all ? members_in(block, word, SETS_OF(SET_IN_USE)) : 0)) {
            struct handle *handle = lowest_handle(block, word, members);
            count_work(WORK_HANDLE, 1);
            if (!is_empty(handle, block->kind) && stays(handle, block->kind, context))
                staying |= members & -members;
        }
        if (staying)
            or_ordered(set, staying);
        any |= staying;
    }
    if (any)
        or_ordered(blocks, bit_at(block_index(block)));
}

bool handles_sift(struct handle_sifting *sifting, handle_sieve *stays, void *context) {
    struct handle_filter filter = {ALL_HANDLES, SETS_OF(sifting->takes_all ? SET_IN_USE : SET_FOR_CYCLE)};
    for (struct handle_group *group; (group = claim_group(sifting));) {
        uint64_t chosen = blocks_in(group, filter);
        for_each_bit(blocks, chosen)
            sift_block(lowest_block_prefetching(group, blocks), sifting->takes_all, stays, context);
        if (chosen)
            return true;
    }
    return false;
}
