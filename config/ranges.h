/* Lists of processors such as "1,4-7". No state; any thread. */
#ifndef CONFIG_RANGES_H
#define CONFIG_RANGES_H

#include <stdbool.h>

bool ranges_are_valid(const char *list);
bool ranges_include(const char *valid_list, unsigned processor);

#endif
