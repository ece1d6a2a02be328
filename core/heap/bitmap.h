/* A bit for each word of the heap, addressed by the word's address.
 *
 * Access is atomic, so readers may race with a writer. A bitmap word covers one block of 512 bytes, and its
 * writers must either be alone there or all use the `shared` forms. */
#ifndef CORE_HEAP_BITMAP_H
#define CORE_HEAP_BITMAP_H

#include "core/heap/object.h"

enum { BLOCK_SHIFT = 9, BLOCK_BYTES = 1 << BLOCK_SHIFT, HEAP_BYTES_PER_BITMAP_BYTE = 64 };

struct bitmap {
    uintptr_t origin; /* where the word for address 0 would be */
};

ALWAYS_INLINE uint64_t *bitmap_word(struct bitmap bitmap, uintptr_t address) {
    return (uint64_t *)(bitmap.origin + (address >> BLOCK_SHIFT) * sizeof(uint64_t));
}

ALWAYS_INLINE uint64_t bitmap_bit(uintptr_t address) {
    return (uint64_t)1 << (address / WORD_BYTES % 64);
}

/* The address that the lowest set bit of `bits`, the word of `block`, stands for. */
ALWAYS_INLINE uintptr_t bitmap_lowest(uintptr_t block, uint64_t bits) {
    return block + (size_t)__builtin_ctzll(bits) * WORD_BYTES;
}

/* Written so, it compiles to one instruction. */
ALWAYS_INLINE bool bitmap_word_has(uint64_t bits, uintptr_t address) {
    return bits >> (address / WORD_BYTES % 64) & 1;
}

ALWAYS_INLINE bool bitmap_test(struct bitmap bitmap, const void *address) {
    return bitmap_word_has(load_relaxed(bitmap_word(bitmap, address_of(address))), address_of(address));
}

/* Publishes what was written at `address` to a thread that finds the bit by searching. */
ALWAYS_INLINE void bitmap_set(struct bitmap bitmap, const void *address) {
    uint64_t *word = bitmap_word(bitmap, address_of(address));
    store_release(word, load_relaxed(word) | bitmap_bit(address_of(address)));
}

ALWAYS_INLINE void bitmap_set_shared(struct bitmap bitmap, const void *address) {
    or_release(bitmap_word(bitmap, address_of(address)), bitmap_bit(address_of(address)));
}

ALWAYS_INLINE void bitmap_clear(struct bitmap bitmap, const void *address) {
    uint64_t *word = bitmap_word(bitmap, address_of(address));
    store_relaxed(word, load_relaxed(word) & ~bitmap_bit(address_of(address)));
}

/* Sets the bit, and returns whether this call was the one that did. */
ALWAYS_INLINE bool bitmap_claim(struct bitmap bitmap, const void *address, bool shared) {
    uint64_t *word = bitmap_word(bitmap, address_of(address));
    uint64_t bits = load_relaxed(word);
    if (bitmap_word_has(bits, address_of(address)))
        return false;
    uint64_t bit = bitmap_bit(address_of(address));
    if (shared)
        return !(or_relaxed(word, bit) & bit);
    store_relaxed(word, bits | bit);
    return true;
}

/* The first set bit in [from, to), or else `to`. */
ALWAYS_INLINE uintptr_t bitmap_next(struct bitmap bitmap, uintptr_t from, uintptr_t to) {
    if (from >= to)
        return to;
    uintptr_t block = round_down(from, BLOCK_BYTES);
    uint64_t bits = load_acquire(bitmap_word(bitmap, from)) & -bitmap_bit(from);
    while (!bits) {
        if ((block += BLOCK_BYTES) >= to)
            return to;
        bits = load_acquire(bitmap_word(bitmap, block));
    }
    return smaller(bitmap_lowest(block, bits), to);
}

/* The last set bit in [floor, at], or else 0. `floor` starts a block. */
ALWAYS_INLINE uintptr_t bitmap_previous(struct bitmap bitmap, uintptr_t floor, uintptr_t at) {
    uintptr_t block = round_down(at, BLOCK_BYTES);
    uint64_t bits = load_acquire(bitmap_word(bitmap, at)) & (2 * bitmap_bit(at) - 1);
    while (!bits) {
        if (block == floor)
            return 0;
        bits = load_acquire(bitmap_word(bitmap, block -= BLOCK_BYTES));
    }
    return block + (size_t)(63 - __builtin_clzll(bits)) * WORD_BYTES;
}

/* The rest are for a thread that is alone in the range. */

/* Where the set bits of [from, to) end, rounded up to 16 blocks, as the bounds are. The regions of a small
 * heap are mostly empty, and this passes over that part several times as fast as a search would. */
ALWAYS_INLINE uintptr_t bitmap_used_end(struct bitmap bitmap, uintptr_t from, uintptr_t to) {
    enum { STRIDE_BLOCKS = 16, STRIDE_BYTES = STRIDE_BLOCKS * BLOCK_BYTES };
    for (; to > from; to -= STRIDE_BYTES) {
        uint64_t bits = 0, *words = bitmap_word(bitmap, to - STRIDE_BYTES);
#pragma GCC unroll 16
        for (size_t i = 0; i < STRIDE_BLOCKS; i++)
            bits |= words[i];
        if (bits)
            break;
    }
    return to;
}

ALWAYS_INLINE void bitmap_fill(struct bitmap bitmap, uintptr_t from, size_t bytes) {
    uint64_t *word = bitmap_word(bitmap, from), *last_word = bitmap_word(bitmap, from + bytes - WORD_BYTES);
    uint64_t bits = -bitmap_bit(from);
    for (; word < last_word; bits = UINT64_MAX)
        *word++ |= bits;
    *word |= bits & (2 * bitmap_bit(from + bytes - WORD_BYTES) - 1);
}

ALWAYS_INLINE void bitmap_clear_blocks(struct bitmap bitmap, uintptr_t from, size_t bytes) {
    count_work(WORK_TABLE_BYTE, bytes / HEAP_BYTES_PER_BITMAP_BYTE);
    __builtin_memset(bitmap_word(bitmap, from), 0, bytes / HEAP_BYTES_PER_BITMAP_BYTE);
}

ALWAYS_INLINE void bitmap_copy_blocks(struct bitmap to, struct bitmap source, uintptr_t from, size_t bytes) {
    count_work(WORK_TABLE_BYTE, bytes / HEAP_BYTES_PER_BITMAP_BYTE);
    __builtin_memcpy(bitmap_word(to, from), bitmap_word(source, from), bytes / HEAP_BYTES_PER_BITMAP_BYTE);
}

#endif
