/* Writes the heap in the .heapsnapshot format of Chrome's DevTools. For the leader, in the pause of a
 * blocking collection of gen2. */
#ifndef CONTROL_SNAPSHOT_H
#define CONTROL_SNAPSHOT_H

#include "control/heap_guide.h"
#include "core/collect/collector.h"
#include "core/observe/identities.h"

/* Returns 0, or an errno. With `keeps_ids`, the objects will have the same ids in the next snapshot. */
int snapshot_write(struct collector *collector, const struct heap_guide *guide, struct identities *identities,
                   bool keeps_ids, int file);

#endif
