/* Compares names as people type them: letter case never counts. No state; any thread. */
#ifndef CONFIG_SPELLING_H
#define CONFIG_SPELLING_H

#include <stdbool.h>

enum { SPELLING_UNRELATED = 1000 };

/* Letters added, dropped, changed or swapped, ignoring '_', '-' and spaces.
 * SPELLING_UNRELATED if there are too many for `typed` to be an attempt at `intended`. */
unsigned spelling_slips(const char *typed, const char *intended);
/* Close to `intended`, but not it. */
bool spelling_is_typo(const char *typed, const char *intended);

bool spelling_has_prefix(const char *text, const char *prefix);
/* Returns `text` itself if it lacks the prefix. */
const char *spelling_skip_prefix(const char *text, const char *prefix);

#endif
