/* PinObjectAtGCTime: an event for each root that pins an object of the generations being collected.
 *
 * The runtime reads the object's type and size for it. So the events are sent while a collection's trace
 * gathers its roots, which it does once, and before anything moves. Walks, Verify and a cycle's marking visit
 * the roots too, but not in such a trace. The leader of a pause enters, and workers where that is said. */
#ifndef HOSTS_DOTNET_PIN_EVENTS_H
#define HOSTS_DOTNET_PIN_EVENTS_H

#include "hosts/dotnet/plugin.h"

/* As a blocking collection starts; and as it ends, since it may have needed no trace. */
void pin_events_expect(enum generation oldest);
void pin_events_cancel(void);

/* Around every trace. The first sends those of the handles, if they are expected. */
void pin_events_begin_trace(void);
void pin_events_end_trace(void);

/* For workers. */
bool pin_events_are_due(void);
void pin_events_note_root(struct object **slot, unsigned flags);

#endif
