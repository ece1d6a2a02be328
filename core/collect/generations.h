/* Takes the young generations up for a collection, young or full, and puts what survives back. In a pause. */
#ifndef CORE_COLLECT_GENERATIONS_H
#define CORE_COLLECT_GENERATIONS_H

#include "core/collect/state.h"

struct young_fates {
    uint8_t of[GEN2];
};

/* For the leader: moves the regions of the generations up to `oldest` from their lists into `condemned`,
 * youngest first and with these fates, and their bytes out of the totals. */
void generations_condemn(struct collector *collector, enum generation oldest, struct young_fates fates);

/* For any worker: lists a condemned region again as whatever its area now is, or frees it. Its starts and
 * traced bytes show its survivors, which the caller adds to the totals. */
void generations_put_back(struct space *space, struct region *region);

/* Each worker counts in an outcome of its own, and adds that to the pause's when it leaves a phase. All would
 * otherwise change the same figures for every region. */
void generations_add_part(struct collector *collector, const struct young_outcome *part);

/* For any worker, before that: notes what became of the region's pins, and forgets them. */
void generations_settle_pins(struct young_outcome *part, struct region *region, enum area old_area);

/* Adds the outcome to the record, and sets the young budgets by it. */
void generations_conclude(struct collector *collector);

/* The same for gen2. */
void generations_conclude_old(struct collector *collector, const struct old_outcome *outcome);

/* Once gen2 is marked, but for what finalizers keep: ends direct allocation if the young generations would
 * have done well. */
void generations_judge_direct(struct collector *collector);

#endif
