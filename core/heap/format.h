/* What a host may choose about the values and objects of a heap. Immutable. All zeroes is .NET's format. */
#ifndef CORE_HEAP_FORMAT_H
#define CORE_HEAP_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

/* What a value slot holds is a reference if it has the prefix, its tag is one of those listed, and its
 * address is in the heap. A move changes only the address. */
struct tagging {
    uintptr_t address_mask; /* 0: there are no tags */
    uintptr_t prefix_mask, prefix;
    unsigned tag_shift, tag_mask;
    uint64_t reference_tags; /* a bit for each */
};

struct format {
    struct tagging tagging;
    bool omits_header;
};

#endif
