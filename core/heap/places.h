/* Where things are on the machine, for nurseries and workers alike, and which are near each other.
 *
 * Places are numbered in the order of the machine's topology, so numbers that differ only in their low bits
 * share a core or a cache. Plain data; any thread. */
#ifndef CORE_HEAP_PLACES_H
#define CORE_HEAP_PLACES_H

#include "os/compiler.h"

#include <stdbool.h>

struct places {
    unsigned count;
    const unsigned *arenas; /* of the first `period` places, which then repeat; NULL if there is one arena */
    unsigned period;
};

ALWAYS_INLINE unsigned place_arena(const struct places *places, unsigned index) {
    return places->arenas ? places->arenas[index % places->period] : 0;
}

/* Flipping low bits first reaches the siblings, then the cousins. With several arenas it goes round twice:
 * first for the places on the home node, then for the rest. */
ALWAYS_INLINE bool places_next_nearest(const struct places *places, unsigned home, unsigned *rank,
                                       unsigned *index) {
    unsigned round_length = places->count == 1 ? 1 : 1u << (32 - __builtin_clz(places->count - 1));
    while (*rank < round_length * (places->arenas ? 2 : 1)) {
        bool wants_local = *rank < round_length;
        *index = home ^ ((*rank)++ & (round_length - 1));
        if (*index < places->count &&
            wants_local == (place_arena(places, *index) == place_arena(places, home)))
            return true;
    }
    return false;
}

/* Visits every place once, `home` first. */
#define for_each_nearest(index, places, home)                                                                \
    for (unsigned(index), index##_rank = 0; places_next_nearest(places, home, &index##_rank, &(index));)

#endif
