/* Gathers the settings, with the application's properties as the runtime has them. On the thread that starts
 * it. */
#include "config/sources.h"
#include "hosts/dotnet/plugin.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *runtime_property(const char *key) {
    const char *text = NULL;
    if (!RUNTIME(get_text_setting, NO_VARIABLE, key, &text))
        return NULL;
    char *copy = strdup(text);
    RUNTIME(free_text_setting, text);
    return copy;
}

/* The application's own list of dependencies is named first, and lies beside its runtimeconfig.json. */
void settings_gather(struct settings *settings) {
    char *lists = runtime_property("APP_CONTEXT_DEPS_FILES"), path[PATH_MAX];
    int stem_length = lists ? (int)strcspn(lists, ";") - (int)strlen("deps.json") : 0;
    if (stem_length > 0)
        (void)snprintf(path, sizeof path, "%.*sruntimeconfig.json", stem_length, lists);
    free(lists);
    *settings = (struct settings){0};
    config_read_for_dotnet(settings, stem_length > 0 ? path : NULL, runtime_property, environ);
}
