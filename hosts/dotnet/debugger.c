/* The block through which createdump and SOS find the collector's variables. Both follow its pointers
 * unchecked, so those that Harrow has nothing for lead to zeroes.
 *
 * The runtime decides by its own setting whether a debugger looks for a workstation heap, whose parts are
 * variables, or for a list of server heaps. Both ways lead to the same single heap.
 *
 * It is filled at start-up. Later, only the holder of dump.c's lock enters. */
#include "hosts/dotnet/debugger.h"

/* The variables that must not be zero, by their places. */
enum {
    BUILD_VARIANT = 0,
    GENERATIONS = 3,
    MAX_GENERATION = 4,
    BACKGROUND_STATE = 6,
    OUT_OF_MEMORY = 14,
    FINALIZATION = 15,
    HEAP_COUNT = 19,
    HEAPS = 20,
    STRUCTURES_ARE_INVALID = 21,
    HANDLE_MAP = 26,
    HEAP_OFFSETS = 27,
    GENERATION_OFFSETS = 28,
};

/* The same for the members of a server heap, and of a generation. */
enum { HEAP_FINALIZATION = 2, HEAP_OUT_OF_MEMORY = 3, HEAP_GENERATIONS = 18, HEAP_MEMBER_COUNT = 32 };
enum { ABSENT = -1 };
static int32_t heap_offsets[HEAP_MEMBER_COUNT];
static const int32_t generation_offsets[] = {ABSENT, offsetof(struct dac_generation, first), ABSENT};

/* With regions, each generation has a list of segments to itself. Some runtimes look for that bit in the
 * build variant, and others in the minor version. */
enum { LAYOUT_MAJOR = 2, HAS_REGIONS = 1, HAS_BACKGROUND = 2 };

enum { NO_BACKGROUND_COLLECTION = 2, LARGEST_VARIABLE_BYTES = 64 << 10 };

struct dac_finalization debugger_finalization;
struct dac_handle_table debugger_handles;
struct dac_heap debugger_heap = {.finalization = &debugger_finalization};

static const struct dac_handle_table *const tables[] = {&debugger_handles};
static const struct dac_handle_bucket bucket = {tables, 0};
static const struct dac_handle_bucket *const buckets[DAC_BUCKETS_PER_MAP] = {&bucket};
static struct dac_handle_map handle_map = {NULL, NULL, DAC_BUCKETS_PER_MAP};

static uint32_t is_invalid = 1;

/* Only some commands look at the mark of invalidity. ClrMD also takes an error in reading the handles for an
 * empty table, and gcroot would then say that nothing holds an object. With no buckets, the tool dies
 * instead. An unreadable variable would make every command fail cleanly, but pstacks with them. */
void debugger_set_view(enum debugger_view view) {
    if (view != VIEW_WHOLE)
        store_ordered(&is_invalid, 1);
    store_ordered(&handle_map.buckets, view == VIEW_NONE ? NULL : buckets);
    if (view == VIEW_WHOLE)
        store_ordered(&is_invalid, 0);
}

static void fill_server_variables(struct debugger_block *block) {
    static const int32_t heap_count = 1;
    static const struct dac_heap *const heaps[] = {&debugger_heap};
    static const struct dac_heap *const *const first_heap = heaps;
    for (size_t i = 0; i < HEAP_MEMBER_COUNT; i++)
        heap_offsets[i] = ABSENT;
    heap_offsets[HEAP_FINALIZATION] = offsetof(struct dac_heap, finalization);
    heap_offsets[HEAP_OUT_OF_MEMORY] = offsetof(struct dac_heap, out_of_memory);
    heap_offsets[HEAP_GENERATIONS] = offsetof(struct dac_heap, generations);
    block->variables[HEAP_COUNT] = &heap_count;
    block->variables[HEAPS] = (const void *)&first_heap;
    block->variables[HEAP_OFFSETS] = heap_offsets;
}

void debugger_block_fill(struct debugger_block *block) {
    static _Alignas(WORD_BYTES) char zeroes[LARGEST_VARIABLE_BYTES];
    static const uint8_t build_variant = HAS_REGIONS | HAS_BACKGROUND;
    static const uint32_t max_generation = GEN2, background_state = NO_BACKGROUND_COLLECTION;
    block->major = LAYOUT_MAJOR;
    block->minor = HAS_REGIONS;
    block->generation_bytes = sizeof(struct dac_generation);
    block->generation_count = AREA_COUNT;
    for (size_t i = 0; i < sizeof block->variables / sizeof *block->variables; i++)
        block->variables[i] = zeroes;
    block->variables[BUILD_VARIANT] = &build_variant;
    block->variables[GENERATIONS] = debugger_heap.generations;
    block->variables[MAX_GENERATION] = &max_generation;
    block->variables[BACKGROUND_STATE] = &background_state;
    block->variables[OUT_OF_MEMORY] = &debugger_heap.out_of_memory;
    block->variables[FINALIZATION] = (const void *)&debugger_heap.finalization;
    block->variables[STRUCTURES_ARE_INVALID] = &is_invalid;
    block->variables[HANDLE_MAP] = &handle_map;
    block->variables[GENERATION_OFFSETS] = generation_offsets;
    fill_server_variables(block);
}
