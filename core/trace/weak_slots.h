/* Weak references and ephemerons, in objects and in handles alike.
 *
 * Either is an entry: a key that keeps nothing alive and, in an ephemeron, a dependent. A
 * trace finds those of handles in the handle table. It notes those of objects when it meets them, a run of up
 * to a page at a time, and the team settles them all at the end. To note an entry twice does no harm.
 *
 * Notes last for one pause, since a slot may move or be freed afterwards. So a cycle leaves each page
 * undecided that has an entry whose key it has not reached, and meets that page again in a later pass or in
 * its final pause. A young collection passes its own notes on to the cycle. */
#ifndef CORE_TRACE_WEAK_SLOTS_H
#define CORE_TRACE_WEAK_SLOTS_H

#include "core/heap/edges.h"
#include "core/trace/roots.h"

/* For any tracer: takes the edge and the rest of its run. With no memory, they are taken for strong ones. */
void weak_slots_note(struct tracer *tracer, struct edge edge);

/* ---- In a pause, while nobody scans objects ---- */

bool weak_slots_are_noted(const struct trace *trace);

/* Visits dependent handles and noted ephemerons. Either object is NULL if its word holds no reference. */
typedef void ephemeron_visitor(struct object *key, struct object *dependent, void *context);
void weak_visit_ephemerons(const struct trace *trace, struct handle_share share, ephemeron_visitor *visit,
                           void *context);

/* Each updates the entries of one share, and clears those for whose key there is no survivor. */
void handles_update(const struct trace *trace, size_t share, unsigned kinds, forwarder *forward);
void weak_slots_settle(struct tracer *tracer, size_t share);
/* The same for the short weak slots alone, before finalizable objects are revived. Their notes stay. */
void weak_slots_settle_short(const struct trace *trace, size_t share);

/* For the leader: drops the notes. A trace that goes on after this pause defers their pages. */
void weak_slots_forget(struct trace *trace, bool goes_on);

#endif
