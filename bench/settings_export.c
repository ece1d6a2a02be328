/* See settings_export.h. */
#include "bench/settings_export.h"

#include "bench/error.h"
#include "config/spelling.h"
#include "config/table.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { NAME_BYTES = 64 };

static const char *canonical_name(const char *name) {
    enum setting_id id;
    return setting_find(name, &id) ? setting_name(id) : name;
}

static bool export_one(const char *name, const char *value, harrow_error *error) {
    char variable[NAME_BYTES];
    for (size_t i = 0; environ[i];) {
        snprintf(variable, sizeof variable, "%.*s", (int)strcspn(environ[i], "="), environ[i]);
        const char *bare = spelling_skip_prefix(variable, "HARROW_");
        if (bare == variable || strcasecmp(canonical_name(bare), name) != 0 || !getenv(variable) ||
            unsetenv(variable) != 0)
            i++;
    }
    snprintf(variable, sizeof variable, "HARROW_%s", name);
    return setenv(variable, value, 1) == 0 ||
           fail_with(error, "cannot set %s: %s", variable, strerror(errno));
}

bool settings_export(const char *config_path, const struct assignment *assignments, size_t count,
                     harrow_error *error) {
    if (config_path) {
        char folder[PATH_MAX] = "", path[2 * PATH_MAX]; /* the program may change its folder */
        if (*config_path != '/' && !getcwd(folder, sizeof folder))
            return fail_with(error, "%s: %s", config_path, strerror(errno));
        snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", config_path);
        if (!export_one("CONFIG", path, error))
            return false;
    }
    for (size_t i = 0; i < count; i++)
        if (!export_one(canonical_name(assignments[i].name), assignments[i].value, error))
            return false;
    return true;
}
