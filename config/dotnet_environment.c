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

static void read_entry(struct settings *settings, const char *entry, const char *prefix) {
    char variable[64];
    const char *equals = strchr(entry, '=');
    if (!spelling_has_prefix(entry, prefix) || !equals || !equals[1])
        return;
    (void)snprintf(variable, sizeof variable, "%.*s", (int)(equals - entry), entry);
    enum setting_id id;
    if (!setting_find(variable + strlen(prefix), &id) || setting_selects_the_collector(id))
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
    static const char *const prefixes[] = {"COMPlus_GC", "DOTNET_GC", NULL};
    for (const char *const *prefix = prefixes; *prefix; prefix++)
        for (char *const *entry = variables; entry && *entry; entry++)
            read_entry(settings, *entry, *prefix);
}
