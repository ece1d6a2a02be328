/* See fullness.h. */
#include "core/policy/fullness.h"

#include <math.h>

static const double bytes_per_pin = 768;

double tolerated_waste(unsigned conserve_memory, size_t room_bytes, size_t footprint_bytes) {
    double leniency = fmin(1 - conserve_memory / 10.0, (double)room_bytes / (double)(footprint_bytes + 1));
    return fmax(usual_waste * leniency, LEAST_WASTE);
}

bool compaction_pays(size_t reclaimable_bytes, size_t footprint_bytes, double waste) {
    return (double)reclaimable_bytes >= fmax(waste * (double)footprint_bytes, least_room_bytes(0));
}

/* Twice the least is restored, since each compaction scans all of gen2. */
size_t compaction_needed_bytes(size_t room_bytes, size_t gap_bytes) {
    size_t least_bytes = (size_t)(least_room_share * (double)(room_bytes + gap_bytes));
    return room_bytes < least_bytes ? 2 * least_bytes - room_bytes : 0;
}

/* A young region costs time, since every collection visits its pins and the cards that lead to them. An old
 * one costs memory, since only survivors can fill its gaps. So pins and cards count as if they took room, and
 * a region that is full by that count grows older: with about 430 pins of 88 bytes, say. */
bool pins_may_be_young(struct pins pins, size_t region_bytes, double waste) {
    double bytes = pins.bytes + ((double)pins.count + pins.cards) * bytes_per_pin * waste / usual_waste;
    return is_sparse(bytes / (double)region_bytes, waste);
}

enum generation pin_room_give(struct pin_room *wanted, size_t bytes) {
    enum generation generation = wanted->bytes[GEN0] ? GEN0 : (wanted->bytes[GEN1] ? GEN1 : GEN2);
    if (generation < GEN2)
        wanted->bytes[generation] = excess(wanted->bytes[generation], bytes);
    return generation;
}
