/* Dependent handles: traces from each dependent whose key is alive, until no more keys come alive.
 *
 * A round over all handles settles most programs. A chain would need a round for each link, so after a few
 * rounds the waiting keys are indexed and the tracer reports each object that it reaches. The time is then
 * linear. For the leader, in a pause. */
#ifndef CORE_COLLECT_EPHEMERONS_H
#define CORE_COLLECT_EPHEMERONS_H

#include "core/collect/collector.h"

void ephemerons_trace(struct collector *collector);

/* `object` is the address that handles still hold. */
void ephemerons_note_reached(struct ephemeron_index *index, const struct object *object);

#endif
