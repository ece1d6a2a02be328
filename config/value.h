/* A setting's value as text, in both directions. What is written can be read back, in any locale.
 * No state; any thread. */
#ifndef CONFIG_VALUE_H
#define CONFIG_VALUE_H

#include "config/table.h"

/* Returned by value, so that a call can be an argument of printf. */
struct value_text {
    char text[128];
};

/* Such a value is stored as text, and has no number. */
bool value_is_text(const struct setting_row *row);
/* Whether such a text asks for the default: "all", "none", or "false" for a path. */
bool value_text_is_default(const struct setting_row *row, const char *text);

/* `text` has no space around it. Returns false unless it is valid for the row. */
bool value_parse(const struct setting_row *row, const char *text, uint64_t *number);
/* Exact, in the largest unit that divides the number. */
struct value_text value_format(const struct setting_row *row, uint64_t number);

/* For errors, help and the manual: "true or false", "8KB to 64TB, or auto". */
struct value_text value_describe_valid(const struct setting_row *row);
struct value_text value_describe_default(const struct setting_row *row);

#endif
