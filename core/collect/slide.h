/* Sliding compaction: plan, update every reference, move. For the leader of a full collection.
 *
 * The regions whose fate is to slide are cut into chains, each of one node and one target generation. A
 * chain's objects slide toward its start in address order, so it needs no other memory. A region with pins is
 * only ever a source: its other objects leave, and it keeps its generation.
 *
 * The plan is two tables. `marks` gets a bit for every word of each object that moves. `plan` gets, for each
 * block, where its objects go; all that start in one block go to the same region. */
#ifndef CORE_COLLECT_SLIDE_H
#define CORE_COLLECT_SLIDE_H

#include "core/collect/collector.h"

/* `condemned` lists every region in use, and may grow. Afterwards each region that slid has its new area, and
 * the size of its new contents in traced_bytes. The cards are rebuilt even if nothing slides. */
void slide_regions(struct collector *collector, bool gen2_slides, bool large_slides);

#endif
