/* A copy of the runtime's handles, in the layout of .NET's table. See dump_parts.h.
 *
 * The DAC takes every word of a block for a handle, so it cannot be shown ours, which have two words each.
 * Each batch of 64 neighbouring handles gets a block of the copy instead, where a handle has the same place
 * as in its batch. A debugger therefore gives a handle's address in the copy. */
#include "hosts/dotnet/dump_parts.h"

#include <string.h>

/* The runtime's numbers. The kinds that follow these are the collector's own. */
static const uint8_t types[] = {
    [HANDLE_SHORT_WEAK] = 0,  [HANDLE_LONG_WEAK] = 1, [HANDLE_STRONG] = 2,        [HANDLE_PINNED] = 3,
    [HANDLE_CONDITIONAL] = 5, [HANDLE_DEPENDENT] = 6, [HANDLE_WEAK_INTERIOR] = 10};
enum { KIND_COUNT = sizeof types, COPIED_KINDS = HANDLES_OF(KIND_COUNT) - 1 };

/* A segment serves one kind. If that has second words, they take the upper half of the blocks. */
enum { HALF_OF_BLOCKS = DAC_BLOCKS_PER_SEGMENT / 2 };

static struct filling {
    struct dac_handle_segment *segment;
    size_t used_block_count;
} fillings[KIND_COUNT];

/* A hash table from batches to their blocks. A batch's memory may later serve another kind, so the key has
 * the kind added to the address. */
enum { LEAST_CHAIN_COUNT = 1024 };
static struct batch {
    struct batch *next;
    uintptr_t key;
    void **block;
} * *chains;
static size_t chain_count;

/* .NET 10 added a type. */
static size_t type_count(void) {
    return plugin.version->interface_major >= 4 ? 13 : 12;
}

static bool has_second_word(enum handle_kind kind) {
    return kind == HANDLE_DEPENDENT || kind == HANDLE_WEAK_INTERIOR;
}

static size_t blocks_per_segment(enum handle_kind kind) {
    return has_second_word(kind) ? HALF_OF_BLOCKS : DAC_BLOCKS_PER_SEGMENT;
}

static struct dac_handle_segment **first_segment(void) {
    return &debugger_handles
                .words[round_up(type_count() * DAC_TABLE_BYTES_PER_TYPE, WORD_BYTES) / WORD_BYTES];
}

static uint8_t *last_blocks_of(struct dac_handle_segment *segment) {
    return segment->header + offsetof(struct dac_handle_segment, last_blocks);
}

static struct dac_handle_links *links_of(struct dac_handle_segment *segment) {
    return (struct dac_handle_links *)(last_blocks_of(segment) + type_count() * DAC_HEADER_BYTES_PER_TYPE);
}

/* All of its blocks are in the ring from the start, so that nothing but the handles changes later. */
static struct dac_handle_segment *add_segment(enum handle_kind kind) {
    struct dac_handle_segment *segment = dump_memory_take(sizeof *segment, DAC_HANDLE_SEGMENT_BYTES);
    if (!segment)
        return NULL;
    memset(last_blocks_of(segment), DAC_NO_BLOCK, type_count());
    size_t block_count = blocks_per_segment(kind);
    for (size_t i = 0; i < block_count; i++) {
        segment->next_blocks[i] = (uint8_t)((i + 1) % block_count);
        segment->block_types[i] = types[kind];
        segment->extra_blocks[i] = has_second_word(kind) ? (uint8_t)(i + HALF_OF_BLOCKS) : DAC_NO_BLOCK;
    }
    last_blocks_of(segment)[types[kind]] = (uint8_t)(block_count - 1);
    *links_of(segment) = (struct dac_handle_links){*first_segment(), &debugger_handles, 0, DAC_NO_BLOCK,
                                                   DAC_BLOCKS_PER_SEGMENT};
    store_release(first_segment(), segment);
    return segment;
}

static void **take_block(enum handle_kind kind) {
    struct filling *filling = &fillings[kind];
    if (!filling->segment || filling->used_block_count == blocks_per_segment(kind))
        *filling = (struct filling){add_segment(kind), 0};
    return filling->segment ? filling->segment->blocks[filling->used_block_count++] : NULL;
}

static void **block_for(uintptr_t batch_start, enum handle_kind kind) {
    uintptr_t key = batch_start + kind;
    struct batch **chain = &chains[(hash_word(key) >> 32) % chain_count], *batch = *chain;
    while (batch && batch->key != key)
        batch = batch->next;
    if (!batch && (batch = dump_memory_take(sizeof *batch, WORD_BYTES))) {
        *batch = (struct batch){*chain, key, take_block(kind)};
        *chain = batch;
    }
    return batch ? batch->block : NULL;
}

/* It copies what the handle holds now, so it does not matter in which order two threads report a change. */
bool dump_handles_update(const struct handle *handle, enum handle_kind kind) {
    uintptr_t batch_start = round_down(address_of(handle), DAC_HANDLES_PER_BLOCK * sizeof *handle);
    void **block = block_for(batch_start, kind);
    if (!block)
        return false;
    size_t index = (address_of(handle) - batch_start) / sizeof *handle;
    if (has_second_word(kind))
        block[index + (size_t)HALF_OF_BLOCKS * DAC_HANDLES_PER_BLOCK] = load_relaxed(&handle->extra);
    store_release(&block[index], load_relaxed(&handle->object));
    return true;
}

static void copy_handle(struct handle *handle, enum handle_kind kind, void *argument) {
    bool *is_whole = argument;
    *is_whole = *is_whole && dump_handles_update(handle, kind);
}

bool dump_handles_make(void) {
    const struct handle_table *table = collector_handles(the_collector());
    chain_count = LEAST_CHAIN_COUNT + handles_count(table, COPIED_KINDS) / DAC_HANDLES_PER_BLOCK;
    if (!(chains = (struct batch **)dump_memory_take(chain_count * WORD_BYTES, WORD_BYTES)))
        return false;
    bool is_whole = true;
    handles_visit(table, (struct handle_filter){COPIED_KINDS, SETS_OF(SET_IN_USE)}, WHOLE_TABLE, copy_handle,
                  &is_whole);
    return is_whole;
}

void dump_handles_forget(void) {
    store_ordered(first_segment(), NULL);
    memset(fillings, 0, sizeof fillings);
}
