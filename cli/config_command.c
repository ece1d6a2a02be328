/* `harrow config`: resolves the settings as a new heap would, without making one. Main thread only. */
#include "cli/commands.h"

#include "config/report.h"
#include "hosts/native/config.h"
#include "instance/blueprint.h"

static enum exit_status gather(const struct options *options, struct settings *settings) {
    struct options with_file = *options;
    if (options->operand_count > 0)
        with_file.config_path = options->operands[0];
    harrow_error option_error;
    harrow_config *config = options_new_config(&with_file, &option_error);
    if (!config)
        return command_fail(STATUS_BAD_USAGE, "%s", option_error.message);

    struct config_error error;
    bool gathered = native_config_gather(config, settings, &error);
    harrow_config_free(config);
    return gathered ? STATUS_DONE : command_fail(STATUS_BAD_USAGE, "%s", error.message);
}

static enum exit_status resolve(struct settings *settings) {
    struct machine machine;
    if (!machine_discover(&machine))
        return command_fail(STATUS_RUN_FAILED, "cannot discover the machine's processors");
    struct memory_status memory = memory_status_read("");
    struct blueprint blueprint;
    struct config_error error;
    bool resolved = blueprint_resolve(&blueprint, settings, &machine, &memory, &error);
    machine_release(&machine);
    return resolved ? STATUS_DONE : command_fail(STATUS_BAD_USAGE, "%s", error.message);
}

static void show(const struct settings *settings, bool as_json) {
    if (as_json)
        command_print_json(config_to_json(settings));
    else
        config_print_table(stdout, settings);
    fflush(stdout); /* so that the notes come last where both streams share a pipe */
    for (size_t i = 0; settings_note(settings, i); i++)
        command_note(settings_note(settings, i));
}

enum exit_status config_command(const struct options *options) {
    if (options->operand_count > 0 && options->config_path)
        return command_fail(STATUS_BAD_USAGE, "give either FILE or --config, not both");
    struct settings settings = {0};
    enum exit_status status = gather(options, &settings);
    if (status == STATUS_DONE)
        status = resolve(&settings);
    if (status == STATUS_DONE)
        show(&settings, options->json);
    settings_release(&settings);
    return status;
}
