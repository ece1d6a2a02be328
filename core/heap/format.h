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

/* A slot may instead have its tag in a byte nearby, which says whether the word is to be read at all. */
enum tag_meaning { TAG_NO_REFERENCE, TAG_REFERENCE, TAG_NEVER_WEAK, TAG_IN_DOUBT /* see slots.h */ };

struct tag_bytes {
    bool are_defined;
    uint8_t meanings[256];
    uint8_t cleared, dead_key; /* for a short weak slot or a dependent, and for the other weak ones */
};

struct format {
    struct tagging tagging;
    struct tag_bytes tag_bytes;
    bool omits_header;
};

#endif
