/* The one description of every setting: parsing, validation, help and the manual all follow it.
 * Constant data; any thread. */
#ifndef CONFIG_TABLE_H
#define CONFIG_TABLE_H

#include "config/settings.h"

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define TIB (UINT64_C(1) << 40)
#define MICROSECOND_NS UINT64_C(1000)
#define MILLISECOND_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)

enum value_kind {
    VALUE_UNCHECKED, /* of a setting with no effect: kept as it was written */
    VALUE_BOOL,
    VALUE_CHOICE,
    VALUE_COUNT,
    VALUE_PERCENT,
    VALUE_SIZE,
    VALUE_DURATION,
    VALUE_MASK,
    VALUE_RANGES,
    VALUE_PATH
};

struct setting_row {
    const char *name;
    const char *alias; /* .NET's second spelling, if it has one */
    enum value_kind kind;
    uint64_t min; /* 0 is valid even below it, and then asks for the default */
    uint64_t max;
    const char *zero_word;      /* how 0 is shown, and another way to write it */
    const char *const *choices; /* names of the values 0 to max */
    bool was_unchecked; /* stored files may hold any value for it, and must load. Never true of a limit */
    uint64_t default_number;
    const char *default_rule; /* in words, where the default is not one number */
    const char *meaning;
};

/* Counts the settings with no effect too. */
unsigned setting_row_count(void);
const struct setting_row *setting_row(enum setting_id id);

/* "System.GC.Server" and "gcServer" both give "Server". Points into `name`. */
const char *setting_bare_name(const char *name);
/* Both ignore case and a prefix. */
bool setting_find(const char *name, enum setting_id *id);
/* The setting below `id_limit` that `name` most likely misspells, or NULL if none is close. */
const char *setting_suggest(const char *name, unsigned id_limit);

/* Name and Path, which the runtime has acted on by loading us. */
bool setting_selects_the_collector(enum setting_id id);

/* Whether it shapes the heap or its threads, and so cannot change while they run. */
bool setting_needs_restart(enum setting_id id);

#endif
