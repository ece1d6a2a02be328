/* Changes the tuning of a running collector. */
#ifndef INSTANCE_RETUNE_H
#define INSTANCE_RETUNE_H

#include "instance/instance.h"

/* Resolves the settings again for the memory that there is now. If the heap is over its new limit, it is
 * compacted. A failure changes nothing. For the holder of the collection lock. */
bool retune_to_memory(struct instance *instance, harrow_error *error);

/* The same with `wanted` in place of the settings in force. It refuses a change that needs a restart, and a
 * limit that the heap cannot be compacted under. */
bool retune_settings(struct instance *instance, const struct settings *wanted, harrow_error *error);

/* Records in `wanted` the effective values and notes that retune_settings would give, and changes nothing. */
bool retune_preview(const struct instance *instance, struct settings *wanted, harrow_error *error);

/* For any thread, and waits for no collection. Returns false in a no-GC region, or if the mode needs the
 * background marking that Concurrent turned off. */
bool retune_latency_mode(struct instance *instance, enum latency_mode mode);

#endif
