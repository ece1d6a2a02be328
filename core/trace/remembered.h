/* What refers into a sparse region of gen2, so that it can be emptied in a short pause.
 *
 * While a region is tracked, every slot of gen2 outside it that refers into it has its card in the region's
 * log, or lies on a page that is written or not yet scanned. Replaying the log into the card table lets a
 * young collection evacuate the region. The log holds cards and not slots, because a slot's object may since
 * have been moved or freed: scanning a card finds whatever objects are there now.
 *
 * One step can scan only so many cards. When a log is full, the objects that have the most entries in it
 * become popular: they will stay where they are, so their entries are dropped, and the rest of the region
 * still leaves.
 *
 * Steps of the cycle and workers in a pause append; the rest is for whoever has parked the markers. */
#ifndef CORE_TRACE_REMEMBERED_H
#define CORE_TRACE_REMEMBERED_H

#include "core/trace/trace.h"

/* Returns false if there is no memory. */
bool remembered_track(struct space *space, struct region *region, size_t card_limit);
void remembered_untrack(struct space *space, struct region *region);

/* For a reference from a slot in gen2 to an object in a tracked region. */
void remembered_note(struct space *space, const void *slot, const struct object *target);

/* Handles are logged too, and replayed into SET_TO_GEN1. `target` may be NULL. */
void remembered_note_handle(struct space *space, const struct handle *handle, const struct object *target);

/* A page_scanner that notes every reference into a tracked region. */
void remembered_scan(struct tracer *tracer, uintptr_t from, uintptr_t to);

size_t remembered_card_count(const struct region *region);

/* In a pause: sets the logged cards, and logs no more. */
void remembered_replay(struct space *space, struct region *region);

/* Then, in the young collection and before anything moves: pins the popular objects, and stops tracking. */
void remembered_pin_popular(struct tracer *tracer, struct region *region);

#endif
