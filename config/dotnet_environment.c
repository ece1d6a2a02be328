/* The variables of .NET's own collector, with its rules for values. No state; any thread. */
#include "config/sources.h"
#include "config/spelling.h"
#include "config/table.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool set_from_hexadecimal(struct settings *settings, enum setting_id id, const char *variable,
                                 const char *text, harrow_error *error) {
    char *end = NULL, decimal[24];
    errno = 0;
    uint64_t number = strtoull(text, &end, 16);
    if (!isxdigit((unsigned char)*text) || end[strspn(end, " \t\r")] || errno)
        return fail_with(error, "%s: \"%.80s\" is not a hexadecimal number; HARROW_%s takes words and units",
                         variable, text, setting_name(id));
    (void)snprintf(decimal, sizeof decimal, "%" PRIu64,
                   setting_row(id)->kind == VALUE_BOOL ? number != 0 : number);
    return settings_set(settings, setting_name(id), decimal, SOURCE_DOTNET_VARIABLE, variable, error);
}

/* The variables that both collectors have. */
static const char *const dotnet_spellings[] = {"gcServer",
                                               "gcConcurrent",
                                               "GCgen0size",
                                               "GCGen0MaxBudget",
                                               "GCGen1MaxBudget",
                                               "GCLatencyMode",
                                               "GCLOHThreshold",
                                               "GCHeapCount",
                                               "GCDynamicAdaptationMode",
                                               "GCMaxHeapCount",
                                               "GCNoAffinitize",
                                               "GCHeapAffinitizeMask",
                                               "GCHeapAffinitizeRanges",
                                               "GCNumaAware",
                                               "GCHeapHardLimit",
                                               "GCHeapHardLimitPercent",
                                               "GCHeapHardLimitSOH",
                                               "GCHeapHardLimitLOH",
                                               "GCHeapHardLimitPOH",
                                               "GCHeapHardLimitSOHPercent",
                                               "GCHeapHardLimitLOHPercent",
                                               "GCHeapHardLimitPOHPercent",
                                               "GCHighMemPercent",
                                               "GCConserveMemory",
                                               "GCRetainVM",
                                               "GCRegionRange"};

/* .NET takes its variables only in their exact case. To obey another would set us at odds with the runtime.
 */
static bool check_case(struct settings *settings, const char *variable, const char *prefix) {
    for (size_t i = 0; i < sizeof dotnet_spellings / sizeof *dotnet_spellings; i++) {
        char exact[64];
        (void)snprintf(exact, sizeof exact, "%s%s", prefix, dotnet_spellings[i]);
        if (strcasecmp(variable, exact) == 0 && strcmp(variable, exact) != 0) {
            settings_add_note(settings, "ignored: %s, as .NET ignores it for its letter case; write %s",
                              variable, exact);
            return false;
        }
    }
    return true;
}

static void read_entry(struct settings *settings, const char *entry, const char *prefix) {
    char variable[64];
    const char *equals = strchr(entry, '=');
    if (!spelling_has_prefix(entry, prefix) || !equals || !equals[1])
        return;
    (void)snprintf(variable, sizeof variable, "%.*s", (int)(equals - entry), entry);
    const char *name = variable + strlen(prefix);
    enum setting_id id;
    if (!spelling_has_prefix(name, "GC") || !setting_find(name, &id) || setting_selects_the_collector(id) ||
        !check_case(settings, variable, prefix))
        return;
    if (id == SETTING_GEN0_SIZE)
        id = SETTING_GEN0_MIN_BUDGET; /* which is what GCgen0size is to .NET */
    enum value_kind kind = setting_row(id)->kind;
    harrow_error error;
    if (kind == VALUE_UNCHECKED || kind == VALUE_RANGES || kind == VALUE_PATH
            ? !settings_set(settings, setting_name(id), equals + 1, SOURCE_DOTNET_VARIABLE, variable, &error)
            : !set_from_hexadecimal(settings, id, variable, equals + 1, &error))
        settings_note_ignored(settings, &error);
}

void config_read_dotnet_environment(struct settings *settings, char *const *variables) {
    static const char *const prefixes[] = {"COMPlus_", "DOTNET_", NULL};
    for (const char *const *prefix = prefixes; *prefix; prefix++)
        for (char *const *entry = variables; entry && *entry; entry++)
            read_entry(settings, *entry, *prefix);
}
