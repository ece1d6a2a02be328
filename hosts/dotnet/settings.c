/* Gathers what the application and its environment ask for, on the thread that starts the runtime.
 * Nothing here fails: a bad request becomes a note. */
#include "config/sources.h"
#include "config/spelling.h"
#include "config/table.h"
#include "hosts/dotnet/plugin.h"

#include <json-c/json.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The runtime's compiled code takes anything smaller from the thread's own context without asking. */
enum { LEAST_LARGE_OBJECT_BYTES = 85000 };

static const char key_prefix[] = "System.GC.";

/* The runtime looks for a variable first, so it is given the name of none. Free the result through it. */
static const char *runtime_property(const char *key) {
    const char *text = NULL;
    return RUNTIME(get_text_setting, "=", key, &text) ? text : NULL;
}

static void read_property(struct settings *settings, const char *key) {
    const char *text = runtime_property(key);
    if (!text)
        return;
    enum setting_id id;
    harrow_error error;
    bool is_unset =
        strcmp(text, "null") == 0 || (setting_find(key, &id) && setting_selects_the_collector(id));
    if (!is_unset && !settings_set(settings, key, text, SOURCE_FILE, "runtimeconfig.json", &error))
        settings_note_ignored(settings, &error);
    RUNTIME(free_text_setting, text);
}

/* The application's own list of dependencies is named first, and lies beside the file. */
static json_object *open_runtimeconfig(void) {
    const char *lists = runtime_property("APP_CONTEXT_DEPS_FILES");
    if (!lists)
        return NULL;
    char path[PATH_MAX];
    int stem_length = (int)strcspn(lists, ";") - (int)strlen("deps.json");
    (void)snprintf(path, sizeof path, "%.*sruntimeconfig.json", stem_length > 0 ? stem_length : 0, lists);
    RUNTIME(free_text_setting, lists);
    return config_load_json(path);
}

/* The runtime answers only for a key that is spelt exactly. The file tells how its author spelt them. */
static void read_properties(struct settings *settings) {
    json_object *file = open_runtimeconfig();
    json_object *properties =
        json_object_object_get(json_object_object_get(file, "runtimeOptions"), "configProperties");
    if (json_object_is_type(properties, json_type_object)) {
        json_object_object_foreach(properties, key, unused) {
            (void)unused;
            if (spelling_has_prefix(key, key_prefix))
                read_property(settings, key);
        }
    }
    json_object_put(file);
    for (enum setting_id id = 0; id < setting_row_count(); id++) {
        char key[64];
        (void)snprintf(key, sizeof key, "%s%s", key_prefix, setting_name(id));
        read_property(settings, key);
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

void settings_gather(struct settings *settings) {
    *settings = (struct settings){0};
    read_properties(settings);
    config_read_dotnet_environment(settings, environ);
    if (config_file_in_environment(environ))
        read_harrow_file(settings, config_file_in_environment(environ));
    config_read_environment_leniently(settings, environ);
    if (settings_number(settings, SETTING_LOH_THRESHOLD) < LEAST_LARGE_OBJECT_BYTES) {
        settings_add_note(settings, "LOHThreshold (%s) is raised to %d, the least that .NET allows",
                          settings_origin(settings, SETTING_LOH_THRESHOLD), LEAST_LARGE_OBJECT_BYTES);
        settings_unset(settings, SETTING_LOH_THRESHOLD);
    }
}
