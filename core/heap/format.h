/* What a host may choose about the values and objects of a heap. Immutable. All zeroes is .NET's format. */
#ifndef CORE_HEAP_FORMAT_H
#define CORE_HEAP_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

/* A value is a tagged reference if it has the prefix, its tag is one of those listed, and its address is in
 * the heap. A move changes only the address. */
struct tagging {
    uintptr_t address_mask; /* 0: there are no tags */
    uintptr_t prefix_mask, prefix;
    unsigned tag_shift, tag_mask;
    uint64_t reference_tags; /* a bit for each */
};

struct format {
    struct tagging tagging;
    bool requires_tags; /* a bare address is no reference, but perhaps a number */
    bool omits_header;
};

#endif
