/* See resolution.h. */
#include "cli/resolution.h"

#include "cli/commands.h"
#include "config/sources.h"
#include "hosts/native/config.h"
#include "os/messages.h"

#include <json-c/json.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static bool discover(struct resolution *resolution, harrow_error *error) {
    *resolution = (struct resolution){.memory = memory_status_read("")};
    return machine_discover(&resolution->machine, MACHINE_WHOLE) ||
           fail_with(error, "cannot discover this machine's processors");
}

bool resolution_gather(struct resolution *resolution, const struct options *options, harrow_error *error) {
    if (!discover(resolution, error))
        return false;
    harrow_config *config = options_new_config(options, error);
    harrow_error cause;
    bool is_gathered = config && (native_config_gather(config, &resolution->settings, &cause) ||
                                  fail_with(error, "%s", cause.message));
    harrow_config_free(config);
    return is_gathered;
}

bool resolution_finish(struct resolution *resolution, const struct assignment *assignments, size_t count,
                       enum setting_source source, harrow_error *error) {
    harrow_error cause;
    for (size_t i = 0; i < count; i++)
        if (!settings_set(&resolution->settings, assignments[i].name, assignments[i].value, source,
                          "this command", &cause))
            return fail_with(error, "%s", cause.message);
    return blueprint_resolve(&resolution->blueprint, &resolution->settings, &resolution->machine,
                             &resolution->memory, &cause) ||
           fail_with(error, "%s", cause.message);
}

/* `program` is the file itself, or an assembly or apphost beside it. */
static bool find_runtimeconfig(const char *program, char path[PATH_MAX], harrow_error *error) {
    const char *dot = strrchr(program, '.'), *extension = dot ? dot : "";
    int stem_length = (int)(strlen(program) - (strcasecmp(extension, ".dll") == 0 ? strlen(extension) : 0));
    snprintf(path, PATH_MAX, "%.*s%s", stem_length, program,
             strcasecmp(extension, ".json") == 0 ? "" : ".runtimeconfig.json");
    json_object *file = config_load_json(path, error);
    json_object_put(file);
    return file != NULL;
}

/* A request that cannot be met is dropped, as it is when the program starts. */
static bool finish_leniently(struct resolution *resolution, harrow_error *error) {
    for (struct settings *settings = &resolution->settings;; settings->has_culprit = false) {
        if (resolution_finish(resolution, NULL, 0, SOURCE_NONE, error))
            return true;
        if (!settings->has_culprit)
            return false;
        settings_note_ignored(settings, error);
        settings_unset(settings, settings->culprit);
    }
}

bool resolution_for_dotnet(struct resolution *resolution, const struct options *options, const char *path,
                           harrow_error *error) {
    char runtimeconfig[PATH_MAX];
    if (!discover(resolution, error) || (path && !find_runtimeconfig(path, runtimeconfig, error)))
        return false;
    harrow_config *config = options_new_config(options, error);
    if (!config)
        return false;
    harrow_config_free(config);
    const char *processor_count = getenv("DOTNET_PROCESSOR_COUNT");
    if (processor_count && !resolution->machine.is_synthetic)
        resolution->machine.quota_processors = (unsigned)strtoul(processor_count, NULL, 10);
    struct environment environment = options_environment(options);
    environment_set(&environment, LAUNCHER_VARIABLE, "1");
    config_read_for_dotnet(&resolution->settings, path ? runtimeconfig : NULL, NULL,
                           environment_entries(&environment));
    environment_release(&environment);
    return finish_leniently(resolution, error);
}

bool resolution_try(const struct resolution *base, const struct assignment *assignments, size_t count,
                    struct blueprint *blueprint, harrow_error *error) {
    struct resolution trial = *base;
    if (!settings_copy(&trial.settings, &base->settings))
        return fail_with(error, "out of memory");
    bool is_resolved = resolution_finish(&trial, assignments, count, SOURCE_OVERRIDE, error);
    *blueprint = trial.blueprint;
    blueprint->fixed.event_log_path = NULL;
    settings_release(&trial.settings);
    return is_resolved;
}

void resolution_print_notes(const struct resolution *resolution) {
    fflush(stdout); /* so that the notes come last where both streams share a pipe */
    for (size_t i = 0; settings_note(&resolution->settings, i); i++)
        command_note(settings_note(&resolution->settings, i));
}

void resolution_release(struct resolution *resolution) {
    settings_release(&resolution->settings);
    machine_release(&resolution->machine);
}
