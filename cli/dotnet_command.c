/* `harrow dotnet`: becomes `dotnet`, with the plug-in and our settings in its environment. Main thread only.
 */
#include "cli/commands.h"
#include "config/required_collector.h"
#include "config/sources.h"
#include "tools/run/dotnet_environment.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Beside this program, in the build folder or wherever the installed tree is now. */
static bool find_plugin(char path[PATH_MAX]) {
    static const char *const folders[] = {HARROW_BINDIR_TO_LIBDIR, "../lib", NULL};
    char program[PATH_MAX], candidate[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return false;
    *strrchr(program, '/') = '\0';
    for (const char *const *folder = folders; *folder; folder++) {
        snprintf(candidate, sizeof candidate, "%s/%s/libharrow-dotnet.so", program, *folder);
        if (realpath(candidate, path))
            return true;
    }
    return false;
}

/* .NET 8 passes over DOTNET_GCPath in silence, and looks for DOTNET_GCName in its own folder. So that name
 * first climbs to the root, where further steps do no harm. */
static void name_plugin(struct environment *environment, const char *plugin) {
    enum { DEEPEST_FOLDER = 32, STEP_BYTES = sizeof "../" - 1 };
    char name[DEEPEST_FOLDER * STEP_BYTES + PATH_MAX], *end = name;
    for (unsigned depth = 0; depth < DEEPEST_FOLDER; depth++)
        end = stpcpy(end, "../");
    (void)snprintf(end, PATH_MAX, "%s", plugin + 1);
    environment_set(environment, "DOTNET_GCPath", plugin);
    environment_set(environment, "DOTNET_GCName", name);
    const char *required = getenv(REQUIRED_COLLECTOR_VARIABLE);
    if (required && strcmp(required, REQUIRE_STOCK) == 0)
        environment_unset(environment, REQUIRED_COLLECTOR_VARIABLE);
}

static void exec_dotnet(char **arguments, char **variables) {
    execvpe("dotnet", arguments, variables);
    if (errno == ENOENT && getenv("DOTNET_ROOT")) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/dotnet", getenv("DOTNET_ROOT"));
        execve(path, arguments, variables);
    }
}

enum exit_status dotnet_command(const struct options *options) {
    harrow_error error;
    harrow_config *config = options_new_config(options, &error);
    if (!config)
        return command_fail(STATUS_BAD_USAGE, "%s", error.message);
    harrow_config_free(config);
    char plugin[PATH_MAX];
    if (!find_plugin(plugin))
        return command_fail(STATUS_RUN_FAILED, "libharrow-dotnet.so is not installed beside this program");
    struct environment environment = options_environment(options);
    bool is_stock = options->given & OPTION_STOCK;
    if (is_stock)
        dotnet_ask_for_stock(&environment);
    else
        name_plugin(&environment, plugin);
    environment_set(&environment, LAUNCHER_VARIABLE, "1");
    dotnet_tell_the_mode(&environment, is_stock);
    options->command[-1] = "dotnet"; /* in place of the word before: the subcommand or an option */
    if (environment_entries(&environment))
        exec_dotnet(options->command - 1, environment.entries);
    int cause = errno;
    environment_release(&environment);
    return command_fail(STATUS_RUN_FAILED, "cannot run dotnet from PATH or DOTNET_ROOT: %s", strerror(cause));
}
