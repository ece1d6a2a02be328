/* Takes the settings from the runtime and the environment, and reports them back. */
#include "config/sources.h"
#include "hosts/dotnet/plugin.h"

#include <harrow/base.h>

#include <unistd.h>

void settings_gather(struct settings *settings) {
    struct config_error error;
    *settings = (struct settings){0};
    bool is_server = false;
    RUNTIME(get_boolean_setting, "gcServer", "System.GC.Server", &is_server);
    if (!settings_set(settings, "Server", is_server ? "true" : "false", SOURCE_FILE, "the runtime", &error) ||
        !config_read_environment(settings, environ, &error))
        report_warning("%s", error.message);
}

static void visit_settings(void *self, void *context, config_callback *visit) {
    visit(context, "HarrowVersion", "System.GC.HarrowVersion", CONFIG_TEXT,
          (int64_t)address_of(HARROW_VERSION));
}

void fill_settings_methods(struct heap_methods *methods) {
    methods->visit_settings = visit_settings;
}
