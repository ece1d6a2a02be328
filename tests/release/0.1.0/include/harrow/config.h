/* Settings for a new heap. Later sources win, whatever the order of the calls: the program's defaults,
 * the file, HARROW_<Name> in the environment, harrow_config_set. One thread at a time may use a config. */
#ifndef HARROW_CONFIG_H
#define HARROW_CONFIG_H

#include <harrow/base.h>

HARROW_BEGIN_DECLS

typedef struct harrow_config harrow_config;

/* Returns NULL if there is no memory. */
HARROW_API harrow_config *harrow_config_new(void);
HARROW_API void harrow_config_free(harrow_config *config);

/* Each of these returns false on bad input, and then changes nothing. */

/* Gives a value that the file and the environment may override. */
HARROW_API bool harrow_config_default(harrow_config *config, const char *name, const char *value,
                                      harrow_error *error);
/* Reads a .json, .config or .xml file, in place of the one that HARROW_CONFIG names. */
HARROW_API bool harrow_config_read_file(harrow_config *config, const char *path, harrow_error *error);
/* Gives a value that nothing overrides. */
HARROW_API bool harrow_config_set(harrow_config *config, const char *name, const char *value,
                                  harrow_error *error);

HARROW_END_DECLS
#endif
