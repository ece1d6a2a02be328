/* Shows settings to people and to programs. A setting with no effect appears only if it was requested.
 * No state; any thread. */
#ifndef CONFIG_REPORT_H
#define CONFIG_REPORT_H

#include "config/settings.h"

#include <json-c/json.h>
#include <stdio.h>

/* A line for each setting: requested value, effective value and origin. */
void config_print_table(FILE *out, const struct settings *settings);
/* The same, and the notes. Sizes are in bytes and times in milliseconds. The caller owns the result. */
json_object *config_to_json(const struct settings *settings);
/* Each setting's meaning, valid values and default. */
void config_print_help(FILE *out);

#endif
