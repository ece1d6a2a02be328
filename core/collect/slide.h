/* Sliding compaction: plan, update every reference, move. For the leader of a full collection.
 *
 * The regions whose fate is to slide are cut into chains, each of one node and one target generation. A
 * chain's objects slide toward its start in address order, so it needs no other memory. A region with pins is
 * only ever a source: its other objects leave, for a free region if need be and if there is one, and it keeps
 * its generation or is demoted.
 *
 * The plan is two tables: a bit for every word of each object that moves, and for each block the destination
 * of its first such word. All that start in one block go to the same region, so an object's new address is
 * its block's destination plus the moving words before it. */
#ifndef CORE_COLLECT_SLIDE_H
#define CORE_COLLECT_SLIDE_H

#include "core/collect/state.h"

struct slide_scope {
    bool gen2_slides, large_slides;
    double waste; /* for the regions with pins that are to be demoted */
};

/* `condemned` lists every region in use, and may grow; `sliding` lists those whose fate is to slide.
 * Afterwards each region that slid has its new area and its slid_bytes. The cards are rebuilt even if nothing
 * slides. Returns whether any object became younger. */
bool slide_regions(struct collector *collector, struct slide_scope scope);

#endif
