/* A whole collection in one pause. For the holder of the collection lock. */
#ifndef CORE_COLLECT_BLOCKING_H
#define CORE_COLLECT_BLOCKING_H

#include "core/collect/collector.h"

/* A young collection goes on beside a background cycle; a full one ends it. */
enum outcome collect_blocking(struct collector *collector, const struct request *request);

#endif
