/* See stock_settings.h. */
#include "hosts/dotnet/stock_settings.h"

#include "config/settings.h"
#include "config/table.h"

#include <stdlib.h>

static struct runtime *real;

static void read_size(enum setting_id id, const char *text, int64_t *value) {
    struct settings settings = {0};
    harrow_error error;
    if (settings_set(&settings, setting_name(id), text, SOURCE_FILE, "runtimeconfig.json", &error))
        *value = (int64_t)settings_number(&settings, id);
    settings_release(&settings);
}

/* A variable or AppContext beats the file, so an answer is mended only if it is the file's, less its unit. */
static bool get_integer_setting(void *self, const char *variable, const char *key, int64_t *value) {
    (void)self;
    if (!real->methods->get_integer_setting(real, variable, key, value))
        return false;
    enum setting_id id;
    const char *text;
    if (key && setting_find(key, &id) && setting_row(id)->kind == VALUE_SIZE &&
        real->methods->get_text_setting(real, NO_VARIABLE, key, &text)) {
        char *unit;
        if (strtoll(text, &unit, 0) == *value && *unit)
            read_size(id, text, value);
        real->methods->free_text_setting(real, text);
    }
    return true;
}

/* The runtime's object has no fields, so its other methods can be called on ours. */
struct runtime *runtime_reading_units(struct runtime *runtime) {
    static struct runtime_methods methods;
    static struct runtime wrapper = {&methods};
    real = runtime;
    methods = *runtime->methods;
    methods.get_integer_setting = get_integer_setting;
    return &wrapper;
}
