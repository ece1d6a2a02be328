/* The roots, cut into tasks: a share of the host's for each member of the team, then as many shares of the
 * handles. For the team, in a pause. */
#ifndef CORE_TRACE_ROOTS_H
#define CORE_TRACE_ROOTS_H

#include "core/observe/walk.h"
#include "core/trace/trace.h"

/* Shows `visit` the host's roots, or the strong and pinned handles and the ready queue. The visitor's context
 * is the tracer. */
void roots_gather(struct tracer *tracer, void (*visit)(struct root_visitor *, struct object **, unsigned),
                  size_t task);

/* Shows each word of [from, to) that may point into the heap as an interior root that pins. The program may
 * be writing them. */
void visit_ambiguous_words(struct root_visitor *visitor, const struct address_map *map, uintptr_t from,
                           uintptr_t to);

/* Visits the handles of `kinds` that concern the trace, in one of as many shares as the team has members. */
void handles_visit_share(const struct trace *trace, size_t share, unsigned kinds, handle_visitor *visit,
                         void *context);

/* As a whole phase: visits the registrations that are not queued, and whose objects the trace has not
 * reached. */
void registrations_visit_dead(const struct tracer *tracer, handle_visitor *visit, void *context);

/* Returns where an object is now, or will be. */
typedef struct object *forwarder(const struct trace *trace, struct object *object);

struct update {
    const struct trace *trace;
    forwarder *forward;
};

/* Updates the host's roots, or the handles of `kinds`. A handle is cleared if the forwarder returns NULL. */
void roots_update(const struct trace *trace, enum root_pass pass, unsigned kinds, forwarder *forward,
                  size_t task);

/* Updates or clears the entries of the host's weak table. */
void weak_table_update(const struct trace *trace, forwarder *forward);

/* The same for the host's short weak roots, or its long ones. For the leader. */
void weak_roots_update(struct trace *trace, bool are_short);

#endif
