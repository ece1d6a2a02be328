/* The frame around every collection: stopping and resuming the program, timing, budgets and the record.
 * For the holder of the collection lock. */
#ifndef CORE_COLLECT_PAUSE_H
#define CORE_COLLECT_PAUSE_H

#include "core/collect/collector.h"

/* Stops the threads, retires their contexts and adds a pause to the record. False if an impatient stop
 * failed. */
bool pause_begin(struct collector *collector, const struct request *request,
                 struct collection_record *record);
/* Checks the heap and counts the pause. The threads are resumed straight after. */
void pause_close(struct collector *collector);
void pause_resume(struct collector *collector);

/* Charges the time since the previous call to `phase`. */
void pause_phase_done(struct collector *collector, enum phase phase);

/* Brackets one trace within a pause, once the team is formed. */
void pause_trace_begins(struct collector *collector, const struct tracer *tracer,
                        enum generation handle_generation);
void pause_trace_ends(struct collector *collector);

/* Completes the record and counts it. In the last pause, or after it for a background cycle. */
void record_complete(struct collector *collector, struct collection_record *record);

/* Tells the log and the host, with the threads running. */
void record_publish(struct collector *collector, const struct collection_record *record);

/* Runs `body` with the threads stopped and the heap walkable, and collects nothing. */
void pause_for(struct collector *collector, void (*body)(void *), void *argument);

#endif
