/* `harrow config`: shows the settings as a new heap would have them. Main thread only. */
#include "cli/commands.h"
#include "cli/resolution.h"
#include "config/report.h"

static bool resolve(struct resolution *resolution, const struct options *options, harrow_error *error) {
    const char *file = options->operand_count > 0 ? options->operands[0] : NULL;
    if (options->given & OPTION_DOTNET)
        return resolution_for_dotnet(resolution, options, file, error);
    struct options with_file = *options;
    with_file.config_path = file ? file : options->config_path;
    return resolution_gather(resolution, &with_file, error) &&
           resolution_finish(resolution, NULL, 0, SOURCE_NONE, error);
}

enum exit_status config_command(const struct options *options) {
    if (options->pid && (options->operand_count || (options->given & OPTION_DOTNET)))
        return command_fail(STATUS_BAD_USAGE, "--pid takes neither FILE nor --dotnet");
    if (options->pid)
        return config_of_process(options);
    if (options->operand_count > 0 && options->config_path && !(options->given & OPTION_DOTNET))
        return command_fail(STATUS_BAD_USAGE, "give either FILE or --config, not both");
    struct resolution resolution;
    harrow_error error;
    bool is_resolved = resolve(&resolution, options, &error);
    if (is_resolved) {
        if (options->json)
            command_print_json(config_to_json(&resolution.settings));
        else
            config_print_table(stdout, &resolution.settings);
        resolution_print_notes(&resolution);
    }
    resolution_release(&resolution);
    return is_resolved ? STATUS_DONE : command_fail(STATUS_BAD_USAGE, "%s", error.message);
}
