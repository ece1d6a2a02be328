/* See numbering.h. */
#include "core/observe/numbering.h"

#include <stdlib.h>

/* The bits of a group's starts fill one line of the cache. */
enum { GROUP_BYTES = 8 * BLOCK_BYTES };

/* An object's number is that of the first in its group, plus the starts between the two. */
struct region_numbers {
    size_t first;
    uint32_t earlier_in_region[REGION_BYTES / GROUP_BYTES];
};

static size_t starts_in_blocks(const struct space *space, uintptr_t from, uintptr_t to) {
    size_t count = 0;
    for (uintptr_t block = from; block < to; block += BLOCK_BYTES)
        count += (size_t)__builtin_popcountll(*bitmap_word(space->map.starts, block));
    return count;
}

static struct region_numbers **numbers_at(const struct numbering *numbering, uintptr_t address) {
    return &numbering->regions[(address - numbering->space->map.base) / REGION_BYTES];
}

bool numbering_take(struct numbering *numbering, const struct space *space) {
    require_paused(space);
    *numbering = (struct numbering){
        space, .regions = (struct region_numbers **)calloc(space->map.bytes / REGION_BYTES, sizeof(void *))};
    if (!numbering->regions)
        return false;
    for_each_region(region, space) {
        uintptr_t start = region_start(space, region);
        struct region_numbers *numbers = *numbers_at(numbering, start) = malloc(sizeof *numbers);
        if (!numbers)
            return false;
        numbers->first = numbering->count;
        for (size_t offset = 0; offset < REGION_BYTES; offset += GROUP_BYTES) {
            numbers->earlier_in_region[offset / GROUP_BYTES] = (uint32_t)(numbering->count - numbers->first);
            numbering->count += starts_in_blocks(space, start + offset, start + offset + GROUP_BYTES);
        }
    }
    return true;
}

void numbering_release(struct numbering *numbering) {
    for (size_t i = 0; numbering->regions && i < numbering->space->map.bytes / REGION_BYTES; i++)
        free(numbering->regions[i]);
    free((void *)numbering->regions);
}

bool numbering_find(const struct numbering *numbering, const struct object *object, size_t *number) {
    const struct space *space = numbering->space;
    uintptr_t address = address_of(object), block = round_down(address, BLOCK_BYTES);
    const struct region_numbers *numbers =
        is_reference(&space->map, object) ? *numbers_at(numbering, address) : NULL;
    if (!numbers || !bitmap_test(space->map.starts, object))
        return false;
    *number =
        numbers->first + numbers->earlier_in_region[address % REGION_BYTES / GROUP_BYTES] +
        starts_in_blocks(space, round_down(address, GROUP_BYTES), block) +
        (size_t)__builtin_popcountll(*bitmap_word(space->map.starts, block) & (bitmap_bit(address) - 1));
    return true;
}
