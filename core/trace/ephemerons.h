/* Dependent handles, and the ephemerons inside objects: traces from each dependent whose key is alive, until
 * no more keys come alive.
 *
 * A round over all of them settles most programs. A chain would need a round for each link, so after a few
 * rounds the waiting keys are indexed, and the leader traces on alone. It reports each object that it reaches
 * and each ephemeron that it meets, so the index stays complete, and no chain is left when it runs dry. The
 * time is then linear. For the leader, in a pause. */
#ifndef CORE_TRACE_EPHEMERONS_H
#define CORE_TRACE_EPHEMERONS_H

#include "core/trace/trace.h"

/* Returns false if the trace ran out of time first. */
bool ephemerons_trace(struct trace *trace);

/* `object` is the address that handles still hold. */
void ephemerons_note_reached(struct ephemeron_index *index, const struct object *object);

/* For an ephemeron that is met while the index is in use. Either object may be NULL. */
void ephemerons_note_met(struct ephemeron_index *index, struct object *key, struct object *dependent);

#endif
