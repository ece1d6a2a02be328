/* What was asked of a collector, by whom, and what it was given.
 *
 * A zeroed struct settings is valid and empty. Every stored request has passed its row of config/table.c.
 * A call that fails changes nothing. One thread at a time may change a struct; any number may read it. */
#ifndef CONFIG_SETTINGS_H
#define CONFIG_SETTINGS_H

#include "os/messages.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Sizes are in bytes and booleans are 0 or 1. Each per-generation family is consecutive, so that
 * SETTING_GEN0_SIZE + generation names that generation's setting. So are those that may change in a running
 * heap: see setting_needs_restart. */
enum setting_id {
    SETTING_SERVER,
    SETTING_CONCURRENT,
    SETTING_GEN0_SIZE,
    SETTING_GEN1_SIZE,
    SETTING_GEN2_SIZE,
    SETTING_GEN0_MIN_BUDGET,
    SETTING_GEN1_MIN_BUDGET,
    SETTING_GEN2_MIN_BUDGET,
    SETTING_GEN0_MAX_BUDGET,
    SETTING_GEN1_MAX_BUDGET,
    SETTING_GEN2_MAX_BUDGET,
    SETTING_PAUSE_GOAL,   /* nanoseconds; set to 0 it means no goal */
    SETTING_LATENCY_MODE, /* in the order of .NET's GCLatencyMode */
    SETTING_LOH_THRESHOLD,
    SETTING_HEAP_COUNT,
    SETTING_DYNAMIC_ADAPTATION_MODE,
    SETTING_MAX_HEAP_COUNT,
    SETTING_NO_AFFINITIZE,
    SETTING_HEAP_AFFINITIZE_MASK,
    SETTING_HEAP_AFFINITIZE_RANGES, /* text; see settings_ranges_include */
    SETTING_NUMA_AWARE,
    SETTING_HEAP_HARD_LIMIT,
    SETTING_HEAP_HARD_LIMIT_PERCENT,
    SETTING_HEAP_HARD_LIMIT_SOH,
    SETTING_HEAP_HARD_LIMIT_LOH,
    SETTING_HEAP_HARD_LIMIT_POH,
    SETTING_HEAP_HARD_LIMIT_SOH_PERCENT,
    SETTING_HEAP_HARD_LIMIT_LOH_PERCENT,
    SETTING_HEAP_HARD_LIMIT_POH_PERCENT,
    SETTING_HEAP_SOFT_LIMIT,
    SETTING_OVERHEAD_LIMIT,
    SETTING_HIGH_MEMORY_PERCENT,
    SETTING_CONSERVE_MEMORY,
    SETTING_RETAIN_VM,
    SETTING_REGION_RANGE,
    SETTING_HUGE_PAGES,             /* auto, false or true */
    SETTING_EVENT_LOG,              /* text */
    SETTING_OUT_OF_MEMORY_SNAPSHOT, /* text */
    SETTING_CONTROL,
    SETTING_CONTROL_DIRECTORY, /* text */
    SETTING_VERIFY,
    SETTING_STRESS,
    SETTING_STRESS_MEMORY_FAILURES,
    SETTING_STRESS_DIRECT_ALLOCATION,
    SETTING_COUNT,
    /* The ids from SETTING_COUNT up are .NET's settings that have no effect here. */
    SETTING_ID_LIMIT = 128
};

/* A later source beats an earlier one; within one source the last request wins. */
enum setting_source {
    SOURCE_NONE,
    SOURCE_PROGRAM_DEFAULT,
    SOURCE_FILE,
    SOURCE_DOTNET_VARIABLE,
    SOURCE_HARROW_VARIABLE,
    SOURCE_OVERRIDE /* --set, harrow_config_set */
};

/* The least hard limit; and what it must have for each heap, if there are several. */
enum { HEAP_MIN_BYTES = 4 << 20, SERVER_HEAP_MIN_BYTES = 16 << 20 };

struct setting_request {
    enum setting_source source;
    uint64_t number;
    char *text;   /* only for a setting whose value is text */
    char *origin; /* "app.config:4", "HARROW_Server", "--set" */
};

struct settings {
    struct setting_request requests[SETTING_ID_LIMIT];
    uint64_t effective[SETTING_COUNT];
    bool has_effective[SETTING_COUNT];
    char **notes;
    size_t note_count;
    uint64_t
        overridden; /* a bit for each setting for which a HARROW_ variable asked in vain for another value */
    bool has_culprit; /* see config_blame */
    enum setting_id culprit;
};

/* Leaves `settings` empty. */
void settings_release(struct settings *settings);
/* Fills `copy`, which owns nothing yet. Returns false if there is no memory. */
bool settings_copy(struct settings *copy, const struct settings *original);
/* Adds the requests and notes of `other`, each request at its own rank. */
bool settings_merge(struct settings *settings, const struct settings *other, harrow_error *error);

/* Requests a value. The name ignores case and may have "System.GC." or "GC" in front. */
bool settings_set(struct settings *settings, const char *name, const char *text, enum setting_source source,
                  const char *origin, harrow_error *error);
/* Forgets the request, whatever its source. */
void settings_unset(struct settings *settings, enum setting_id id);
/* Makes the request what it is in `earlier`, with its source and origin; or none, if it has none. */
bool settings_restore(struct settings *settings, const struct settings *earlier, enum setting_id id,
                      harrow_error *error);

bool settings_was_requested(const struct settings *settings, enum setting_id id);
/* False also where the request is the 0, or the empty text, that means "automatic". */
bool settings_is_set(const struct settings *settings, enum setting_id id);
/* The request if set, else the default. That is 0 where it depends on the machine or the backend. */
uint64_t settings_number(const struct settings *settings, enum setting_id id);
/* NULL unless set. */
const char *settings_text(const struct settings *settings, enum setting_id id);
/* "default" if nothing was requested. */
const char *settings_origin(const struct settings *settings, enum setting_id id);
const char *setting_name(enum setting_id id);
/* Whether HeapAffinitizeRanges is set and lists this processor, by the system's number for it. */
bool settings_ranges_include(const struct settings *settings, unsigned os_index);

/* Forgets the effective values and the notes, before changed requests are resolved again. */
void settings_forget_outcome(struct settings *settings);

/* Until one is recorded, the effective value is settings_number. */
void settings_record_effective(struct settings *settings, enum setting_id id, uint64_t number);
uint64_t settings_effective(const struct settings *settings, enum setting_id id);

/* A note is one line for the user. A repeat is dropped, as is a note for which there is no room. */
void settings_add_note(struct settings *settings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* For a host that has to start whatever it is given. */
void settings_note_ignored(struct settings *settings, const harrow_error *error);
/* NULL after the last. */
const char *settings_note(const struct settings *settings, size_t index);

/* Fails for a request that cannot be met: the message begins with its origin and name, and the setting
 * becomes `settings->culprit`. */
bool config_blame(harrow_error *error, struct settings *settings, enum setting_id id, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
