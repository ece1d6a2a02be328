/* HARROW_<Name> variables. Others may use the prefix too, so an unknown name is an error only if it is
 * close to a setting's. No state; any thread. */
#include "config/sources.h"
#include "config/spelling.h"
#include "config/table.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const char prefix[] = "HARROW_";
static const char file_variable[] = "HARROW_CONFIG";

struct variable {
    char name[64]; /* room for any setting's */
    const char *value;
};

/* Returns false unless the entry has our prefix and a value. */
static bool split_variable(const char *entry, struct variable *variable) {
    const char *equals = strchr(entry, '=');
    if (!spelling_has_prefix(entry, prefix) || !equals || equals[1] == '\0')
        return false;
    (void)snprintf(variable->name, sizeof variable->name, "%.*s", (int)(equals - entry), entry);
    variable->value = equals + 1;
    return true;
}

const char *config_file_in_environment(char *const *variables) {
    struct variable variable;
    for (; variables && *variables; variables++) {
        if (split_variable(*variables, &variable) && strcasecmp(variable.name, file_variable) == 0)
            return variable.value;
    }
    return NULL;
}

static bool check_unknown(const struct variable *variable, harrow_error *error) {
    const char *name = spelling_skip_prefix(variable->name, prefix);
    const char *suggestion =
        spelling_is_typo(name, "CONFIG") ? "CONFIG" : setting_suggest(name, SETTING_COUNT);
    return !suggestion ||
           fail_with(error, "%s: unknown variable; did you mean %s%s?", variable->name, prefix, suggestion);
}

/* `seen` holds the text given for each setting: the environment has no order to settle a conflict. */
static bool read_variable(struct settings *requests, const struct variable *variable,
                          const char *seen[SETTING_ID_LIMIT], harrow_error *error) {
    const char *name = spelling_skip_prefix(variable->name, prefix);
    enum setting_id id;
    if (!setting_find(name, &id))
        return check_unknown(variable, error);
    if (seen[id] && strcmp(seen[id], variable->value) != 0)
        return fail_with(error, "%s and %s differ; unset one of them", settings_origin(requests, id),
                         variable->name);
    seen[id] = variable->value;
    return settings_set(requests, name, variable->value, SOURCE_HARROW_VARIABLE, variable->name, error);
}

bool config_read_environment(struct settings *settings, char *const *variables, harrow_error *error) {
    struct settings requests = {0};
    const char *seen[SETTING_ID_LIMIT] = {0};
    bool accepted = true;
    for (; accepted && variables && *variables; variables++) {
        struct variable variable;
        if (split_variable(*variables, &variable))
            accepted = read_variable(&requests, &variable, seen, error);
    }
    accepted = accepted && settings_merge(settings, &requests, error);
    settings_release(&requests);
    return accepted;
}

void config_read_environment_leniently(struct settings *settings, char *const *variables) {
    harrow_error error;
    for (; variables && *variables; variables++)
        if (spelling_has_prefix(*variables, prefix) &&
            !config_read_environment(settings, (char *const[]){*variables, NULL}, &error))
            settings_note_ignored(settings, &error);
}
