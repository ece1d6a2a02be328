/* Weak slots and ephemerons inside objects.
 *
 * A trace notes those that it meets, and settles them with the long weak handles. Notes last for one pause,
 * since a slot may move or be freed afterwards. So a cycle defers the pages of those that are still
 * undecided, and meets them again in its final pause. A young collection passes its own notes on to the
 * cycle.
 *
 * An ephemeron is noted whole, whichever of its slots was met. To note one twice does no harm. */
#ifndef CORE_TRACE_WEAK_SLOTS_H
#define CORE_TRACE_WEAK_SLOTS_H

#include "core/heap/edges.h"
#include "core/trace/trace.h"

/* For any tracer. With no memory for the note, the edge is taken for a strong one. */
void weak_slots_note(struct tracer *tracer, struct edge edge);

/* ---- For the leader, between phases ---- */

bool weak_slots_are_noted(const struct trace *trace);

/* Either is NULL if its slot holds no reference. */
typedef void ephemeron_visitor(struct object *key, struct object *dependent, void *context);
void weak_slots_visit_ephemerons(const struct trace *trace, ephemeron_visitor *visit, void *context);

/* Once nothing more can be reached: clears or updates them all. */
void weak_slots_settle(struct trace *trace);

/* At the end of a pause, for a cycle's trace that goes on. */
void weak_slots_defer(struct trace *trace);

#endif
