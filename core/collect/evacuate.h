/* The trace of a young collection: survivors are copied or marked in place, as their region's fate says, and
 * every slot that is left referring to a younger generation gets its card. For the team, in a pause. */
#ifndef CORE_COLLECT_EVACUATE_H
#define CORE_COLLECT_EVACUATE_H

#include "core/collect/team.h"

extern const struct tracer evacuating_tracer;

/* While roots are gathered, before anything moves. Both take an object in a condemned region. */
void evacuate_pin(struct worker *worker, struct object *object);
void evacuate_later(struct worker *worker, struct object *object);

/* Traces from a region's taken cards. */
void evacuate_cards(struct worker *worker, struct region *region);

#endif
