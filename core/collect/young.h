/* A collection of gen0, or of gen0 and gen1. For the leader, in a pause.
 *
 * It cannot run out of memory: regions are condemned to be copied only as far as there is certain room, and
 * the survivors of the others stay in place. */
#ifndef CORE_COLLECT_YOUNG_H
#define CORE_COLLECT_YOUNG_H

#include "core/collect/collector.h"

/* A gen1 collection may also empty `repairs`: gen2 regions whose incoming references all have their cards,
 * and that are neither offered for their gaps nor a copy buffer. */
void collect_young(struct collector *collector, enum generation generation, struct region *const *repairs,
                   size_t repair_count);

/* What a gen1 collection would find alive now, going by the last ones. */
size_t young_expected_survivor_bytes(const struct collector *collector);

/* Shared with the full collection. */

/* Takes the regions of the young generations, up to `generation`, from their lists into `condemned`. */
void young_condemn(struct collector *collector, enum generation generation);

/* Lists a young region again as whatever its area now is. Its starts and traced bytes show its survivors. */
void young_resettle(struct collector *collector, struct region *region);

/* Adapts the young budgets to the survival that the workers counted. */
void young_conclude(struct collector *collector, enum generation generation, uint64_t trace_ns);

#endif
