/* The workstation backend: one heap. The thread that finds a collection necessary runs it, but for gen2,
 * which a background thread marks and sweeps while the program runs. */
#ifndef WORKSTATION_GC_WORKSTATION_H
#define WORKSTATION_GC_WORKSTATION_H

#include "core/collect/collector.h"

/* Becomes the collector's backend. Returns false if there is no memory. */
bool workstation_attach(struct collector *collector, bool concurrent);

/* For tests: from now on only the caller advances collector->cycle. Under the collection lock. */
void workstation_step_by_hand(struct collector *collector);

#endif
