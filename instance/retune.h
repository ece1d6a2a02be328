/* Changes the tuning of a running collector. For the holder of the collection lock. */
#ifndef INSTANCE_RETUNE_H
#define INSTANCE_RETUNE_H

#include "instance/instance.h"

/* Resolves the settings again for the memory that there is now. If the heap is over its new limit, it is
 * compacted. A failure changes nothing. */
bool retune_to_memory(struct instance *instance, struct config_error *error);

#endif
