/* The workstation backend: one heap, collected by the thread that finds it necessary. */
#ifndef WORKSTATION_GC_WORKSTATION_H
#define WORKSTATION_GC_WORKSTATION_H

#include "core/collect/collector.h"

/* Becomes the collector's backend. Returns false if there is no memory. */
bool workstation_attach(struct collector *collector, bool concurrent);

#endif
