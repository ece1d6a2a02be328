/* What refers into a sparse region of gen2, so that it can be emptied in a short pause.
 *
 * While a region is tracked, every slot of gen2 outside it that refers into it has its card in the region's
 * log, or lies on a page that is written or not yet scanned. Replaying the log into the card table lets a
 * young collection evacuate the region. A card may be stale without harm, which a slot's address may not. A
 * region that too many cards refer into stops being tracked.
 *
 * Steps of the cycle and workers in a pause append; the rest is for whoever has parked the markers. */
#ifndef CORE_BACKGROUND_REMEMBERED_H
#define CORE_BACKGROUND_REMEMBERED_H

#include "core/trace/trace.h"

void remembered_track(struct space *space, struct region *region);
void remembered_untrack(struct space *space, struct region *region);

reference_logger remembered_note;

/* A page_scanner that notes every reference into a tracked region. */
void remembered_scan(struct tracer *tracer, uintptr_t from, uintptr_t to);

size_t remembered_card_count(const struct region *region);

/* In a pause: sets the logged cards, and stops tracking the region. */
void remembered_replay(struct space *space, struct region *region);

#endif
