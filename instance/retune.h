/* Changes the tuning of a running collector. */
#ifndef INSTANCE_RETUNE_H
#define INSTANCE_RETUNE_H

#include "instance/instance.h"

/* Resolves the settings again for the memory that there is now. If the heap is over its new limit, it is
 * compacted. A failure changes nothing. For the holder of the collection lock. */
bool retune_to_memory(struct instance *instance, struct config_error *error);

/* The same with `changes` to budgets, goals or limits on top of the settings, whole or not at all. */
bool retune_settings(struct instance *instance, const struct settings *changes, struct config_error *error);

/* Returns false in a no-GC region, or if the mode needs the background marking that Concurrent turned off. */
bool retune_latency_mode(struct instance *instance, enum latency_mode mode);

#endif
