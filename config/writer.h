/* Writes settings as a config file that reads back the same. No state; any thread. */
#ifndef CONFIG_WRITER_H
#define CONFIG_WRITER_H

#include "config/settings.h"

/* Checks the name's ending and the folder, so that long work need not end in an error. */
bool config_can_write(const char *path, harrow_error *error);

/* Writes what was requested, in the format that the name's ending chooses. A file that is already there
 * becomes PATH~. */
bool config_write_file(const struct settings *settings, const char *path, harrow_error *error);

#endif
