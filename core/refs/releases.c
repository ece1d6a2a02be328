/* See releases.h. */
#include "core/refs/releases.h"

#include "core/refs/handle_blocks.h"

static void leave_waiting(struct handle_table *table, struct handle_block *block, size_t word,
                          uint64_t bits) {
    add_ordered(&table->releases.waiting_count, (size_t)__builtin_popcountll(bits));
    block_join(block, word, bits, SET_TO_RELEASE);
}

/* ---- Claiming ---- */

/* The block leaves the index when it seems empty. Another thread may be adding to it at that moment, and sets
 * the handles' bits before the block's; so a second look misses nothing. */
static bool claim_in_block(struct handle_block *block, struct handle_batch *batch) {
    uint64_t *words = block->members[SET_TO_RELEASE],
             *blocks = &group_of(block)->with_members[SET_TO_RELEASE];
    for (size_t word = 0; word < WORDS_PER_SET; word++) {
        if (load_relaxed(&words[word]) && (batch->bits = exchange_ordered(&words[word], 0))) {
            batch->first = &block->handles[word * 64];
            return true;
        }
    }
    and_ordered(blocks, ~bit_at(block_index(block)));
    for (size_t word = 0; word < WORDS_PER_SET; word++)
        if (load_ordered(&words[word]))
            or_ordered(blocks, bit_at(block_index(block)));
    return false;
}

static bool claim(struct handle_table *table, struct handle_batch *batch) {
    if (!load_relaxed(&table->releases.waiting_count))
        return false;
    for_each_group(group, chunk, table) {
        for_each_bit(blocks, load_ordered(&group->with_members[SET_TO_RELEASE])) {
            if (claim_in_block(lowest_block(group, blocks), batch)) {
                subtract_ordered(&table->releases.waiting_count, (size_t)__builtin_popcountll(batch->bits));
                return true;
            }
        }
    }
    return false;
}

bool release_stock_refill(struct handle_table *table, unsigned shard, struct handle_batch *stock) {
    DCHECK(!stock->bits);
    if (!claim(table, stock) && !handle_batch_create(table, shard, HANDLE_OWNER, stock))
        return false;
    block_join(block_of(stock->first), batch_word(stock), stock->bits, SET_TO_GEN0);
    add_relaxed(&table->space->gen0.charged_bytes,
                (size_t)__builtin_popcountll(stock->bits) * load_relaxed(&table->releases.charge_bytes));
    return true;
}

void release_stock_give_back(struct handle_table *table, struct handle_batch *stock) {
    if (release_stock_has_resources(stock))
        leave_waiting(table, block_of(stock->first), batch_word(stock), stock->bits);
    else if (stock->bits)
        handle_batch_free(stock);
    *stock = (struct handle_batch){0};
}

/* ---- Running ---- */

static void run_batch(struct handle_batch *batch) {
    for_each_bit(bits, batch->bits) release_and_empty(batch->first + __builtin_ctzll(bits));
    handle_batch_free(batch);
}

bool releases_run_some(struct handle_table *table) {
    struct handle_batch batch;
    if (!claim(table, &batch))
        return false;
    run_batch(&batch);
    return true;
}

/* The lock makes a second caller wait for the batch that the first is at. The count bounds the work, since
 * later pauses may add more. */
static void run_all_and_unlock(struct handle_table *table) {
    struct handle_batch batch = {0};
    for (size_t left = load_ordered(&table->releases.waiting_count); left && claim(table, &batch);) {
        left = excess(left, (size_t)__builtin_popcountll(batch.bits));
        run_batch(&batch);
    }
    lock_release(&table->releases.lock);
}

void releases_run_all(struct handle_table *table) {
    lock_acquire(&table->releases.lock);
    run_all_and_unlock(table);
}

void releases_run_all_unless_begun(struct handle_table *table) {
    if (lock_try(&table->releases.lock))
        run_all_and_unlock(table);
}

size_t releases_take_dead_bytes(struct handle_table *table) {
    return exchange_ordered(&table->releases.dead_bytes, 0);
}

/* ---- Finding the dead ---- */

struct settling {
    const struct address_map *map;
    size_t layout_offset;
    struct object *(*survivor)(const struct trace *, struct object *);
    const struct trace *trace;
    size_t dead_bytes;
};

/* Returns the bits of those that have just died. One that holds no reference is empty or died earlier, and
 * may be in the hands of a thread that this pause has not stopped. */
ALWAYS_INLINE uint64_t settle_word(struct settling *settling, struct handle *first, uint64_t members) {
    uint64_t dead = 0;
    for_each_bit(bits, members) {
        struct handle *handle = first + __builtin_ctzll(bits);
        struct object *object = load_relaxed(&handle->object);
        count_work(WORK_HANDLE, 1);
        if (!is_reference(settling->map, object))
            continue;
        struct object *now = settling->survivor ? settling->survivor(settling->trace, object) : NULL;
        if (!now) {
            const struct resource_layout *layout =
                (const void *)(address_of(object->type) + settling->layout_offset);
            count_prefetched_touch(object);
            now = object_at((uintptr_t)layout->release);
            store_relaxed(&handle->extra, *(void *const *)(address_of(object) + layout->offset));
            settling->dead_bytes += resource_bytes(layout, object);
            dead |= bits & -bits;
        }
        store_relaxed(&handle->object, now);
    }
    return dead;
}

size_t releases_settle(struct handle_table *table, const struct host *host, unsigned sets,
                       struct handle_share share,
                       struct object *(*survivor)(const struct trace *, struct object *),
                       const struct trace *trace) {
    struct settling settling = {&table->space->map, host->resource_layout_offset, survivor, trace, 0};
    struct handle_filter filter = {HANDLES_OF(HANDLE_OWNER), sets};
    size_t dead_count = 0;
    for_each_group(group, chunk, table) {
        for_each_bit(blocks, group_is_in_share(group, share) ? blocks_in(group, filter) : 0) {
            struct handle_block *block = lowest_block(group, blocks);
            for (size_t word = 0; word < WORDS_PER_SET; word++) {
                uint64_t dead =
                    settle_word(&settling, &block->handles[word * 64], members_in(block, word, sets));
                if (!dead)
                    continue;
                and_relaxed(&block->members[SET_TO_GEN0][word], ~dead);
                leave_waiting(table, block, word, dead);
                dead_count += (size_t)__builtin_popcountll(dead);
            }
        }
    }
    add_relaxed(&table->releases.dead_bytes, settling.dead_bytes);
    return dead_count;
}
