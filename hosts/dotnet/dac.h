/* The collector's structures as the runtime's data access component (DAC) reads them from a dump, for
 * createdump, SOS and ClrMD. They are those of .NET 8, 9 and 10 on 64-bit Linux.
 *
 * Only the DAC reads them, from a process that may have been stopped at any instruction. So a structure is
 * filled before the one store that makes it reachable. */
#ifndef HOSTS_DOTNET_DAC_H
#define HOSTS_DOTNET_DAC_H

#include "hosts/dotnet/abi.h"

/* Objects that follow each other with no gap, from the first one's address to where one more would be. A walk
 * also ends where it meets the unused part of a thread's allocation context. */
struct dac_segment {
    uintptr_t objects_end, committed_end, reserved_end, used_end, first_object;
    size_t flags;
    struct dac_segment *next;
    uintptr_t background_end;
    const struct dac_heap *heap;
};

enum { DAC_SEGMENT_IS_FROZEN = 1 };

/* One array of objects, in ranges that each begin where the one before ends. */
enum dac_finalization_range {
    DAC_REGISTERED_PINNED,
    DAC_REGISTERED_LARGE,
    DAC_REGISTERED_GEN2,
    DAC_REGISTERED_GEN1,
    DAC_REGISTERED_GEN0,
    DAC_READY_CRITICAL,
    DAC_READY,
    DAC_FINALIZATION_RANGE_COUNT,
};

struct dac_finalization {
    struct object **ends[DAC_FINALIZATION_RANGE_COUNT];
};

enum { DAC_CANNOT_COMMIT = 2, DAC_NO_LARGE_SEGMENT = 4 }; /* reasons */
enum { DAC_FAILED_TO_COMMIT_SEGMENT = 2 };                /* a failure */

struct dac_out_of_memory {
    uint32_t reason; /* 0: there has been none */
    size_t requested_bytes;
    uintptr_t reserved_end, objects_end;
    size_t collection_index;
    uint32_t failure;
    size_t failed_bytes, page_file_megabytes;
    uint32_t is_large;
};

/* The DAC is told where each member is, so this layout is ours. The generations are in the order of the
 * core's areas. */
struct dac_heap {
    struct dac_generation {
        struct dac_segment *first;
    } generations[AREA_COUNT];
    const struct dac_finalization *finalization;
    struct dac_out_of_memory out_of_memory;
};

/* ---- Handles ---- */

enum {
    DAC_HANDLE_SEGMENT_BYTES = 64 << 10, /* and its alignment */
    DAC_HANDLE_HEADER_BYTES = 4 << 10,
    DAC_BLOCKS_PER_SEGMENT = 120,
    DAC_HANDLES_PER_BLOCK = 64,
    DAC_NO_BLOCK = 0xFF,
};

/* A segment's header ends with arrays that have an entry for each type of handle, and so does a table begin.
 * The number of types depends on the runtime. This is what follows the arrays. */
struct __attribute__((packed)) dac_handle_links {
    struct dac_handle_segment *next;
    const void *table;
    uint8_t flags, first_free_block, used_block_count;
};

enum { DAC_HEADER_BYTES_PER_TYPE = 6, DAC_TABLE_BYTES_PER_TYPE = 4 };

/* The blocks of one type form a ring. The DAC passes over the handles that are null. */
struct dac_handle_segment {
    union {
        struct {
            uint32_t ages[DAC_BLOCKS_PER_SEGMENT];
            uint8_t next_blocks[DAC_BLOCKS_PER_SEGMENT];
            uint32_t free_masks[DAC_BLOCKS_PER_SEGMENT][2];
            uint8_t block_types[DAC_BLOCKS_PER_SEGMENT];
            uint8_t extra_blocks[DAC_BLOCKS_PER_SEGMENT]; /* which hold the handles' second words */
            uint8_t lock_counts[DAC_BLOCKS_PER_SEGMENT];
            uint8_t last_blocks[1]; /* of each type's ring: the first of those arrays */
        };
        uint8_t header[DAC_HANDLE_HEADER_BYTES];
    };
    void *blocks[DAC_BLOCKS_PER_SEGMENT][DAC_HANDLES_PER_BLOCK];
};

/* The DAC reads all of the runtime's table, which is shorter than this, but uses only its list of segments.
 */
struct dac_handle_table {
    struct dac_handle_segment *words[64];
};

enum { DAC_BUCKETS_PER_MAP = 10 };

struct dac_handle_bucket {
    const struct dac_handle_table *const *tables; /* one for each heap */
    uint32_t index;
};

struct dac_handle_map {
    const struct dac_handle_bucket *const *buckets;
    const struct dac_handle_map *next;
    uint32_t bucket_count;
};

_Static_assert(sizeof(struct dac_segment) == 72 && sizeof(struct dac_out_of_memory) == 72 &&
                   sizeof(struct dac_handle_segment) == DAC_HANDLE_SEGMENT_BYTES,
               "as the runtime has them");

#endif
