/* The memory of the description. See dump_parts.h.
 *
 * It is mapped apart and given back whole. A description is made anew at each pause, by any thread, and that
 * would leave malloc holding many times its size, in a process that is at its limit. Pages that are never
 * written take no memory, so the parts may ask for spare room freely. */
#include "hosts/dotnet/dump_parts.h"

#include "os/pages.h"

/* At the start of each. Only the latest is taken from. */
static struct mapping {
    struct mapping *earlier;
    size_t bytes, used_bytes;
} * latest;

void *dump_memory_take(size_t bytes, size_t alignment_bytes) {
    if (!latest || round_up(latest->used_bytes, alignment_bytes) + bytes > latest->bytes) {
        size_t mapped_bytes = round_up(round_up(sizeof *latest, alignment_bytes) + bytes, HUGE_PAGE_BYTES);
        struct mapping *mapping = pages_reserve(mapped_bytes);
        if (!mapping)
            return NULL;
        *mapping = (struct mapping){latest, mapped_bytes, sizeof *mapping};
        latest = mapping;
    }
    size_t offset = round_up(latest->used_bytes, alignment_bytes);
    latest->used_bytes = offset + bytes;
    return (char *)latest + offset;
}

void dump_memory_release(void) {
    while (latest) {
        struct mapping *mapping = latest;
        latest = mapping->earlier;
        pages_release(mapping, mapping->bytes);
    }
}
