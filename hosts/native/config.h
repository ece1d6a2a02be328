/* Turns a harrow_config into settings. Reads the environment, so no thread may be changing that. */
#ifndef HOSTS_NATIVE_CONFIG_H
#define HOSTS_NATIVE_CONFIG_H

#include "config/settings.h"

#include <harrow/config.h>

/* harrow_config_set for our own programs: messages and origins name their option, --set. */
bool native_config_set_option(harrow_config *config, const char *name, const char *value,
                              harrow_error *error);

/* Merges every source, HARROW_CONFIG and HARROW_<Name> included, into `out`, which owns nothing yet.
 * After a failure `out` is empty. */
bool native_config_gather(const harrow_config *config_or_null, struct settings *out, harrow_error *error);

/* The reverse: a config that gives just these settings, whatever the environment. NULL if there is no memory.
 */
harrow_config *native_config_of(const struct settings *settings);

#endif
