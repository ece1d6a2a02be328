/* See numbering.h. */
#include "core/observe/numbering.h"

#include "core/observe/walk.h"

#include <stdlib.h>

enum { GROUP_BYTES = 64 * WORD_BYTES, GROUPS_PER_REGION = REGION_BYTES / GROUP_BYTES };

/* An object's number is that of the first in its group, plus the starts between the two. */
struct region_numbers {
    size_t first;
    uint64_t starts[GROUPS_PER_REGION];
    uint32_t earlier_in_region[GROUPS_PER_REGION];
};

struct position {
    struct region_numbers **region;
    size_t group;
    uint64_t bit;
};

static struct position position_of(const struct numbering *numbering, const struct object *object) {
    size_t offset = address_of(object) - numbering->space->map.base;
    return (struct position){&numbering->regions[offset / REGION_BYTES], offset % REGION_BYTES / GROUP_BYTES,
                             UINT64_C(1) << (offset % GROUP_BYTES / WORD_BYTES)};
}

static void number_object(struct object *object, void *context) {
    struct numbering *numbering = context;
    struct position at = position_of(numbering, object);
    if (!*at.region && (*at.region = calloc(1, sizeof **at.region)))
        (*at.region)->first = numbering->count;
    struct region_numbers *numbers = *at.region;
    if (!numbers) {
        numbering->is_short_of_memory = true;
        return;
    }
    if (!numbers->starts[at.group])
        numbers->earlier_in_region[at.group] = (uint32_t)(numbering->count - numbers->first);
    numbers->starts[at.group] |= at.bit;
    numbering->count++;
}

bool numbering_take(struct numbering *numbering, const struct space *space) {
    *numbering = (struct numbering){
        space, .regions = (struct region_numbers **)calloc(space->map.bytes / REGION_BYTES, sizeof(void *))};
    if (numbering->regions)
        walk_objects(space, number_object, numbering);
    return numbering->regions && !numbering->is_short_of_memory;
}

void numbering_release(struct numbering *numbering) {
    for (size_t i = 0; numbering->regions && i < numbering->space->map.bytes / REGION_BYTES; i++)
        free(numbering->regions[i]);
    free((void *)numbering->regions);
}

bool numbering_find(const struct numbering *numbering, const struct object *object, size_t *number) {
    if (!is_reference(&numbering->space->map, object))
        return false;
    struct position at = position_of(numbering, object);
    const struct region_numbers *numbers = *at.region;
    if (!numbers || !(numbers->starts[at.group] & at.bit))
        return false;
    *number = numbers->first + numbers->earlier_in_region[at.group] +
              (size_t)__builtin_popcountll(numbers->starts[at.group] & (at.bit - 1));
    return true;
}
