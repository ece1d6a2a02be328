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

/* A soft limit that holds from the timer's next tick, if it is under the heap's own. For any thread. */
void retune_offer_lease(struct instance *instance, size_t bytes, uint64_t duration_ns);
/* Takes up the latest offer, or ends one that has lapsed. For the holder of the collection lock. */
void retune_follow_lease(struct instance *instance);

/* With what the program and a lease have changed. For any thread, and waits for no collection. Returns false
 * if there is no memory. */
bool retune_copy_in_force(struct instance *instance, struct settings *copy);

/* For any thread, and waits for no collection. Returns false in a no-GC region, or if the mode needs the
 * background marking that Concurrent turned off. */
bool retune_latency_mode(struct instance *instance, enum latency_mode mode);

#endif
