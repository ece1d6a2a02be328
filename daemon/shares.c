/* See shares.h. A heap spends time in proportion to live bytes x allocation / room. The sum of that over all
 * heaps is least if each one's room is in proportion to the square root of the product. */
#include "daemon/shares.h"

#include <math.h>

/* What a heap needs even at rest: side tables, gaps, and a least nursery. */
static const double committed_per_live_byte = 1.08, least_bytes = 6 << 20;

/* So that heaps that are all idle still share by their sizes. */
static const double least_bytes_per_s = 64 << 10;

static double need_bytes(const struct claim *claim) {
    return committed_per_live_byte * claim->live_bytes + least_bytes;
}

static double weight(const struct claim *claim) {
    return sqrt(need_bytes(claim) * fmax(claim->bytes_per_s, least_bytes_per_s));
}

void shares_divide(struct claim *claims, size_t count, size_t total_bytes) {
    double spare_bytes = (double)total_bytes, total_weight = 0;
    for (size_t i = 0; i < count; i++)
        spare_bytes -= need_bytes(&claims[i]), total_weight += weight(&claims[i]);
    for (size_t i = 0; i < count; i++)
        claims[i].share_bytes =
            (size_t)(need_bytes(&claims[i]) + fmax(spare_bytes, 0) * weight(&claims[i]) / total_weight);
}
