/* The workstation backend: one nursery, pauses on the thread that starts them, and one marker. */
#ifndef WORKSTATION_GC_WORKSTATION_H
#define WORKSTATION_GC_WORKSTATION_H

#include "core/work/backend.h"

#include <stdbool.h>

extern const struct backend_defaults workstation_defaults;

struct backend workstation_backend(bool concurrent, unsigned processor_count);

#endif
