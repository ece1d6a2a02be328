/* The one threshold of fullness. `waste` is the share of a region that may lie empty. A fuller region stays
 * as it is, and an emptier one is filled or emptied. */
#ifndef CORE_POLICY_FULLNESS_H
#define CORE_POLICY_FULLNESS_H

#include "core/policy/tuning.h"

/* With room to spare. Each level of ConserveMemory takes a tenth off, and so does running out of room. */
static const double usual_waste = 0.3;
#define LEAST_WASTE (usual_waste / 10)
double tolerated_waste(unsigned conserve_memory, size_t room_bytes, size_t footprint_bytes);

static inline bool is_sparse(double fullness, double waste) {
    return fullness < 1 - waste;
}

/* Moving anything in gen2 means visiting every reference in the heap, so it must win back the waste. */
bool compaction_pays(size_t reclaimable_bytes, size_t footprint_bytes, double waste);
/* But the young generations and large objects need whole regions, so this much is won back anyway. */
size_t compaction_needed_bytes(size_t room_bytes, size_t gap_bytes);

struct pins {
    uint32_t count, bytes, cards; /* of the objects that are pinned in a region; and that lead to them */
};

struct pin_room {
    size_t bytes[GEN2]; /* around pins, in each young generation */
};

/* Whether a region that is emptied around these pins may be young, where its gaps are soon filled again. If
 * so, the second gives its room to the youngest generation that still wants some, or else to gen2. */
bool pins_may_be_young(struct pins pins, size_t region_bytes, double waste);
enum generation pin_room_give(struct pin_room *wanted, size_t bytes);

#endif
