/* What a .NET application and its environment ask for, from all sources. No state; any thread. */
#include "config/sources.h"
#include "config/spelling.h"
#include "config/table.h"

#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The runtime's compiled code takes anything smaller from the thread's own context without asking. */
enum { LEAST_LARGE_OBJECT_BYTES = 85000 };

static const char key_prefix[] = "System.GC.", server_key[] = "System.GC.Server";

/* The NuGet package sets it. If it set System.GC.Control, that would beat the program's own template. */
static const char package_key[] = "Harrow.GC.Package";

static void turn_control_on(struct settings *settings, const char *origin) {
    settings_set(settings, "Control", "true", SOURCE_PROGRAM_DEFAULT, origin, &(harrow_error){""});
}

static void request(struct settings *settings, const char *key, const char *text) {
    enum setting_id id;
    harrow_error error;
    bool is_known = setting_find(key, &id);
    if (!text || strcmp(text, "null") == 0 || (is_known && setting_selects_the_collector(id)))
        return;
    if (!settings_set(settings, key, text, SOURCE_FILE, "runtimeconfig.json", &error))
        settings_note_ignored(settings, &error);
    else if (is_known && id == SETTING_SERVER && strcmp(key, server_key) != 0)
        settings_add_note(settings, "\"%.80s\" is applied, but GCSettings.IsServerGC knows it only as \"%s\"",
                          key, server_key);
}

static void ask_runtime(struct settings *settings, dotnet_property *find, const char *key) {
    char *text = find(key);
    request(settings, key, text);
    free(text);
}

/* The runtime answers only for a key that is spelt exactly. The file tells how its author spelt them. */
static void read_properties(struct settings *settings, const char *path, dotnet_property *find) {
    json_object *file = path ? config_load_json(path, NULL) : NULL;
    json_object *properties =
        json_object_object_get(json_object_object_get(file, "runtimeOptions"), "configProperties");
    char *package_mark = find ? find(package_key) : NULL; /* a single file has its properties inside it */
    if (package_mark || json_object_object_get(properties, package_key))
        turn_control_on(settings, "the package Harrow.GC");
    free(package_mark);
    if (json_object_is_type(properties, json_type_object)) {
        json_object_object_foreach(properties, key, value) {
            if (spelling_has_prefix(key, key_prefix) && find)
                ask_runtime(settings, find, key);
            else if (spelling_has_prefix(key, key_prefix))
                request(settings, key, json_object_get_string(value));
        }
    }
    json_object_put(file);
    for (enum setting_id id = 0; find && id < setting_row_count(); id++) {
        char key[64];
        (void)snprintf(key, sizeof key, "%s%s", key_prefix, setting_name(id));
        ask_runtime(settings, find, key);
    }
}

/* It is a file, but it was chosen for Harrow, so it beats what was meant for .NET's collector. */
static void read_harrow_file(struct settings *settings, const char *path) {
    struct settings file = {0};
    harrow_error error;
    config_read_file_leniently(&file, path);
    for (enum setting_id id = 0; id < SETTING_ID_LIMIT; id++)
        if (settings_was_requested(&file, id))
            file.requests[id].source = SOURCE_DOTNET_VARIABLE;
    if (!settings_merge(settings, &file, &error))
        settings_note_ignored(settings, &error);
    settings_release(&file);
}

void config_read_for_dotnet(struct settings *settings, const char *runtimeconfig_path, dotnet_property *find,
                            char *const *variables) {
    for (char *const *variable = variables; variable && *variable; variable++)
        if (strcmp(*variable, LAUNCHER_VARIABLE "=1") == 0)
            turn_control_on(settings, "harrow dotnet");
    read_properties(settings, runtimeconfig_path, find);
    config_read_dotnet_environment(settings, variables);
    if (config_file_in_environment(variables))
        read_harrow_file(settings, config_file_in_environment(variables));
    config_read_environment_leniently(settings, variables);
    if (settings_number(settings, SETTING_LOH_THRESHOLD) < LEAST_LARGE_OBJECT_BYTES) {
        settings_add_note(settings, "LOHThreshold (%s) is raised to %d, the least that .NET allows",
                          settings_origin(settings, SETTING_LOH_THRESHOLD), LEAST_LARGE_OBJECT_BYTES);
        settings_unset(settings, SETTING_LOH_THRESHOLD);
    }
}
