/* Minimum mutator utilisation: for windows of some lengths, the most time within any one for which a thread
 * was held. A moment counts if any thread was held then, by a pause, an assist or a wait. Zeroed is empty,
 * whatever the stalls hold. Any thread may enter. */
#ifndef CORE_OBSERVE_UTILISATION_H
#define CORE_OBSERVE_UTILISATION_H

#include "os/clock.h"
#include "os/lock.h"

enum { WINDOW_10_MS, WINDOW_100_MS, WINDOW_COUNT };

/* Enough for a stall every 25 microseconds in the longest window. */
enum { KEPT_STALLS = 4096 };

struct utilisation {
    struct lock lock;
    uint64_t most_held_ns[WINDOW_COUNT];   /* atomic */
    uint64_t latest_from_ns, latest_to_ns; /* the last of those below; atomic */
    size_t first, end;                     /* of the stalls that are kept, which do not overlap */
    struct stall {
        uint64_t from_ns, to_ns;
        uint64_t earlier_ns; /* the length of all stalls before it */
    } stalls[KEPT_STALLS + KEPT_STALLS / 2 + 1];
};

static inline uint64_t window_ns(unsigned window) {
    return (window == WINDOW_10_MS ? 10 : 100) * (uint64_t)NS_PER_MS;
}

/* From 0 to 1. */
static inline double utilisation_of(unsigned window, double most_held_ns) {
    return 1 - most_held_ns / (double)window_ns(window);
}

/* Stalls come as they end. One may be cut short by 20 microseconds, if it overlaps the one before. */
void utilisation_add(struct utilisation *utilisation, uint64_t from_ns, uint64_t to_ns);

#endif
