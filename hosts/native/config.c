/* harrow_config: what the program asked for. The environment is read only when a heap is made, so the order
 * of the calls cannot change the result. One thread at a time may use a config. */
#include "hosts/native/config.h"

#include "config/sources.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

struct harrow_config {
    struct settings calls; /* the program's defaults and overrides */
    struct settings file;  /* apart, so that a second file replaces the first */
    bool has_file;
    bool is_complete; /* `calls` has every source already */
};

harrow_config *harrow_config_new(void) {
    harrow_config *config = calloc(1, sizeof *config);
    return config ? config : null_with(NULL, "out of memory");
}

void harrow_config_free(harrow_config *config) {
    if (!config)
        return;
    settings_release(&config->calls);
    settings_release(&config->file);
    free(config);
}

static bool request(harrow_config *config, const char *name, const char *value, enum setting_source source,
                    const char *origin, harrow_error *error) {
    if (!config || !name || !value)
        return fail_with(error, "the config, the setting's name and its value must not be NULL");
    harrow_error cause;
    return settings_set(&config->calls, name, value, source, origin, &cause) ||
           fail_with(error, "%s", cause.message);
}

bool harrow_config_default(harrow_config *config, const char *name, const char *value, harrow_error *error) {
    return request(config, name, value, SOURCE_PROGRAM_DEFAULT, "program default", error);
}

bool harrow_config_set(harrow_config *config, const char *name, const char *value, harrow_error *error) {
    return request(config, name, value, SOURCE_OVERRIDE, "harrow_config_set", error);
}

bool native_config_set_option(harrow_config *config, const char *name, const char *value,
                              harrow_error *error) {
    return request(config, name, value, SOURCE_OVERRIDE, "--set", error);
}

bool harrow_config_read_file(harrow_config *config, const char *path, harrow_error *error) {
    if (!config || !path)
        return fail_with(error, "the config and the file's path must not be NULL");
    struct settings file = {0};
    harrow_error cause;
    if (!config_read_file(&file, path, &cause))
        return fail_with(error, "%s", cause.message);
    settings_release(&config->file);
    config->file = file;
    config->has_file = true;
    return true;
}

harrow_config *native_config_of(const struct settings *settings) {
    harrow_config *config = harrow_config_new();
    if (!config || !settings_copy(&config->calls, settings)) {
        harrow_config_free(config);
        return NULL;
    }
    config->is_complete = true;
    return config;
}

static bool gather_file(const harrow_config *config, char *const *variables, struct settings *out,
                        harrow_error *error) {
    if (config && config->has_file)
        return settings_merge(out, &config->file, error);
    const char *path = config_file_in_environment(variables);
    harrow_error cause;
    return !path || config_read_file(out, path, &cause) ||
           fail_with(error, "%s (the file that HARROW_CONFIG names)", cause.message);
}

bool native_config_gather(const harrow_config *config_or_null, struct settings *out, harrow_error *error) {
    /* Through EventLog, the caller of a setuid program could otherwise write to any file. */
    bool ignores_variables = getauxval(AT_SECURE) || (config_or_null && config_or_null->is_complete);
    char *const *variables = ignores_variables ? NULL : environ;
    *out = (struct settings){0};
    bool gathered = gather_file(config_or_null, variables, out, error) &&
                    config_read_environment(out, variables, error) &&
                    (!config_or_null || settings_merge(out, &config_or_null->calls, error));
    if (!gathered)
        settings_release(out);
    return gathered;
}
