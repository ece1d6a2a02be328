/* See environment.h. */
#include "tools/run/environment.h"

#include "config/spelling.h"
#include "config/table.h"

#include <envz.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { NAME_BYTES = 64 };

struct environment environment_inherit(void) {
    struct environment environment = {0};
    environment.has_failed = argz_create(environ, &environment.envz, &environment.length) != 0;
    return environment;
}

void environment_release(struct environment *environment) {
    free(environment->envz);
    free(environment->entries);
}

void environment_set(struct environment *environment, const char *variable, const char *value) {
    environment->has_failed |= envz_add(&environment->envz, &environment->length, variable, value) != 0;
}

void environment_unset(struct environment *environment, const char *variable) {
    envz_remove(&environment->envz, &environment->length, variable);
}

static const char *canonical_name(const char *name) {
    enum setting_id id;
    return setting_find(name, &id) ? setting_name(id) : name;
}

static void add_setting(struct environment *environment, const char *name, const char *value) {
    char variable[NAME_BYTES];
    for (size_t at = 0; at < environment->length;) {
        char *entry = environment->envz + at;
        snprintf(variable, sizeof variable, "%.*s", (int)strcspn(entry, "="), entry);
        const char *bare = spelling_skip_prefix(variable, "HARROW_");
        if (bare != variable && strcasecmp(canonical_name(bare), name) == 0)
            argz_delete(&environment->envz, &environment->length, entry);
        else
            at += strlen(entry) + 1;
    }
    snprintf(variable, sizeof variable, "HARROW_%s", name);
    environment_set(environment, variable, value);
}

void environment_add_settings(struct environment *environment, const char *config_path,
                              const struct assignment *assignments, size_t count) {
    if (config_path) {
        char folder[PATH_MAX] = "", path[2 * PATH_MAX]; /* the program may change its folder */
        environment->has_failed |= *config_path != '/' && !getcwd(folder, sizeof folder);
        snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", config_path);
        add_setting(environment, "CONFIG", path);
    }
    for (size_t i = 0; i < count; i++)
        add_setting(environment, canonical_name(assignments[i].name), assignments[i].value);
}

char **environment_entries(struct environment *environment) {
    free(environment->entries);
    environment->entries = calloc(argz_count(environment->envz, environment->length) + 1, sizeof(char *));
    if (environment->has_failed || !environment->entries)
        return NULL;
    argz_extract(environment->envz, environment->length, environment->entries);
    return environment->entries;
}
