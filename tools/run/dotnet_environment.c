/* See dotnet_environment.h. */
#include "tools/run/dotnet_environment.h"

#include "config/required_collector.h"
#include "config/sources.h"

#include <inttypes.h>
#include <stdio.h>

/* With no name in its environment, the runtime uses the collector that is built into it. But no variable can
 * take back a name in runtimeconfig.json, so a plug-in that is loaded that way is told to stand aside. */
void dotnet_ask_for_stock(struct environment *environment) {
    static const char *const names[] = {"DOTNET_GCPath", "DOTNET_GCName", "COMPlus_GCPath", "COMPlus_GCName"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        environment_unset(environment, names[i]);
    environment_set(environment, REQUIRED_COLLECTOR_VARIABLE, REQUIRE_STOCK);
}

/* GCSettings.IsServerGC is the runtime's own answer, which knows nothing of Harrow's settings. Its own
 * collector also gets the limit, so that the two can be compared in the same heap. */
void dotnet_tell_the_mode(struct environment *environment, bool is_stock) {
    char **variables = environment_entries(environment);
    if (!variables)
        return;
    struct settings settings = {0};
    if (config_file_in_environment(variables))
        config_read_file_leniently(&settings, config_file_in_environment(variables));
    config_read_environment_leniently(&settings, variables);
    if (settings_was_requested(&settings, SETTING_SERVER))
        environment_set(environment, "DOTNET_gcServer",
                        settings_number(&settings, SETTING_SERVER) ? "1" : "0");
    char limit[24];
    (void)snprintf(limit, sizeof limit, "%" PRIx64, settings_number(&settings, SETTING_HEAP_HARD_LIMIT));
    if (is_stock && settings_is_set(&settings, SETTING_HEAP_HARD_LIMIT))
        environment_set(environment, "DOTNET_GCHeapHardLimit", limit);
    settings_release(&settings);
}
