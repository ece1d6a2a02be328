/* See resolution.h. */
#include "cli/resolution.h"

#include "cli/commands.h"
#include "hosts/native/config.h"
#include "os/messages.h"

bool resolution_gather(struct resolution *resolution, const struct options *options, harrow_error *error) {
    *resolution = (struct resolution){.memory = memory_status_read("")};
    if (!machine_discover(&resolution->machine))
        return fail_with(error, "cannot discover this machine's processors");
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
