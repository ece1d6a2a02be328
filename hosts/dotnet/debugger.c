/* The block through which createdump and SOS find the collector's variables. Harrow has none of those, but
 * both tools follow the pointers unchecked. So they lead to an empty heap, which is marked as not to be read.
 * Written once, at start-up. */
#include "hosts/dotnet/plugin.h"

/* The variables that must not be zero, by their places. */
enum { MAX_GENERATION = 4, FINALIZE_QUEUE = 15, STRUCTURES_ARE_INVALID = 21 };

enum { GENERATION_BYTES = 256, LARGEST_VARIABLE_BYTES = 64 << 10 };

void debugger_block_fill(struct debugger_block *block) {
    static _Alignas(WORD_BYTES) char zeroes[LARGEST_VARIABLE_BYTES];
    static const void *const empty_queue = zeroes;
    static const uint32_t max_generation = GEN2, is_invalid = 1;
    block->generation_bytes = GENERATION_BYTES;
    block->generation_count = AREA_COUNT;
    for (size_t i = 0; i < sizeof block->variables / sizeof *block->variables; i++)
        block->variables[i] = zeroes;
    block->variables[MAX_GENERATION] = &max_generation;
    block->variables[FINALIZE_QUEUE] = (const void *)&empty_queue;
    block->variables[STRUCTURES_ARE_INVALID] = &is_invalid;
}
