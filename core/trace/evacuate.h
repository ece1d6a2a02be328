/* The trace of a young collection: survivors are copied or marked in place, as their region's fate says, and
 * every slot that is left referring to a younger generation gets its card. For the team, in a pause. */
#ifndef CORE_TRACE_EVACUATE_H
#define CORE_TRACE_EVACUATE_H

#include "core/trace/trace.h"

extern const struct trace_method evacuating_method;

/* While roots are gathered, before anything moves. Both take an object in a condemned region. */
void evacuate_pin(struct tracer *tracer, struct object *object);
void evacuate_later(struct tracer *tracer, struct object *object);

/* Traces from the taken cards of a region, or of a part of one. */
void evacuate_cards(struct tracer *tracer, uintptr_t start, size_t bytes);

#endif
