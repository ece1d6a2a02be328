/* Times the phases of a pause, and tells the observers. For the holder of the collection lock. */
#ifndef CORE_COLLECT_PAUSE_H
#define CORE_COLLECT_PAUSE_H

#include "core/collect/state.h"

void pause_notify(struct collector *collector, struct event event);

/* Charges the time since the previous call to `phase`, and returns what it was by team_clock_ns. */
uint64_t pause_end_phase(struct collector *collector, enum phase phase);

/* Completes a record and tells the observers that it has ended. */
void record_complete(struct collector *collector, struct collection_record *record);
/* Tells them again, once the program runs. */
void record_publish(struct collector *collector, const struct collection_record *record);

/* Tells the observers of those in the pause's condemned regions, by its trace. */
void pause_show_survivors(struct collector *collector, struct survivors survivors);

#endif
