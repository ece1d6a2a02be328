/* See compaction.h. */
#include "core/policy/compaction.h"

#include "os/arithmetic.h"

static const double dense_fullness = 0.75;
static const double sparse_fullness = 0.65;
static const double step_fullness = 0.5;
static const double small_gaps_fullness = 0.97;
static const double tolerated_waste = 0.25;

/* Of the free memory, the part that is in whole regions. Each compaction scans all of gen2, hence the
 * distance between the two. */
static const double least_whole_share = 0.15, restored_whole_share = 0.35;
enum { MIN_RECLAIMED_BYTES = 4 << 20 };

enum { BYTES_PER_PIN = 512 };

unsigned choose_strictness(unsigned conserve_memory, size_t room_bytes, size_t footprint_bytes) {
    if (room_bytes >= footprint_bytes)
        return conserve_memory;
    unsigned for_room = (unsigned)(MAX_STRICTNESS * (1 - (double)room_bytes / (double)footprint_bytes));
    return for_room > conserve_memory ? for_room : conserve_memory;
}

/* 1 with no strictness, down to 0.1. */
static double leniency(unsigned strictness) {
    return 1 - strictness / 10.0;
}

bool region_is_dense(double fullness) {
    return fullness >= dense_fullness;
}

bool region_is_sparse(double fullness, unsigned strictness) {
    return 1 - fullness > (1 - sparse_fullness) * leniency(strictness);
}

bool region_is_worth_a_step(double fullness, unsigned strictness) {
    return 1 - fullness > (1 - step_fullness) * leniency(strictness);
}

/* A young region costs time, since every collection visits its pins and the cards that lead to them. An old
 * one costs memory, since only what is promoted into gen2 can fill its gaps. So each pin and card is counted
 * as if it took some room, and the region grows older once it is too full by that count to be worth emptying.
 * That takes about 430 pins of 88 bytes, or 57 of 4 KiB, or 512 cards. Neither cost can then run away: young
 * pins are few for the room around them, and an old one wastes at most its own size and a kilobyte. As room
 * runs out, time counts for less. */
bool pins_may_be_young(struct pins pins, size_t region_bytes, unsigned strictness) {
    double bytes = pins.bytes + ((double)pins.count + pins.cards) * BYTES_PER_PIN * leniency(strictness);
    return region_is_worth_a_step(bytes / (double)region_bytes, strictness);
}

enum generation pin_room_give(struct pin_room *wanted, size_t bytes) {
    enum generation generation = GEN0;
    while (generation < GEN2 && !wanted->bytes[generation])
        generation++;
    if (generation < GEN2)
        wanted->bytes[generation] = excess(wanted->bytes[generation], bytes);
    return generation;
}

bool region_has_useful_gaps(double fullness) {
    return fullness < sparse_fullness;
}

bool region_has_small_gaps(double fullness) {
    return fullness < small_gaps_fullness;
}

size_t compaction_needed_bytes(size_t room_bytes, size_t gap_bytes) {
    double free_bytes = (double)(room_bytes + gap_bytes);
    return (double)room_bytes < least_whole_share * free_bytes
               ? (size_t)(restored_whole_share * free_bytes) - room_bytes
               : 0;
}

bool compaction_pays(size_t reclaimable_bytes, size_t footprint_bytes, unsigned strictness) {
    return reclaimable_bytes >= MIN_RECLAIMED_BYTES &&
           (double)reclaimable_bytes >= tolerated_waste * leniency(strictness) * (double)footprint_bytes;
}
