/* Where things are on the machine, for nurseries and workers alike, and which are near each other.
 *
 * Places are numbered in the order of the machine's topology, so numbers that differ only in their low bits
 * share a core or a cache. Plain data; any thread. */
#ifndef CORE_HEAP_PLACES_H
#define CORE_HEAP_PLACES_H

#include "os/check.h"
#include "os/compiler.h"

#include <stdbool.h>

struct places {
    unsigned count;
    const unsigned *arenas; /* of the first `period` places, which then repeat; NULL if there is one arena */
    unsigned period, arena_count;
    const unsigned *nearest_arenas; /* see space.h */
};

ALWAYS_INLINE unsigned place_arena(const struct places *places, unsigned index) {
    DCHECK(!places->arenas || places->period);
    return places->arenas ? places->arenas[index < places->period ? index : index % places->period] : 0;
}

/* Flipping low bits first reaches the siblings, then the cousins. It goes round once for each arena, in the
 * order of their distances from home. */
ALWAYS_INLINE bool places_next_nearest(const struct places *places, unsigned home, unsigned *rank,
                                       unsigned *index) {
    unsigned round_shift = places->count == 1 ? 0 : 32 - (unsigned)__builtin_clz(places->count - 1);
    unsigned first_round = place_arena(places, home) * places->arena_count;
    for (unsigned round; (round = *rank >> round_shift) < places->arena_count;) {
        *index = home ^ ((*rank)++ - (round << round_shift));
        if (*index < places->count &&
            (!places->arenas || place_arena(places, *index) == places->nearest_arenas[first_round + round]))
            return true;
    }
    return false;
}

/* Visits every place once, `home` first. */
#define for_each_nearest(index, places, home)                                                                \
    for (unsigned(index), index##_rank = 0; places_next_nearest(places, home, &index##_rank, &(index));)

#endif
