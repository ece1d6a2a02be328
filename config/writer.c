/* See writer.h. */
#include "config/writer.h"

#include "config/document.h"
#include "config/value.h"

#include <errno.h>
#include <json-c/json.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The result may point into `scratch`. */
static const char *requested_text(const struct settings *settings, enum setting_id id,
                                  struct value_text *scratch) {
    if (value_is_text(setting_row(id)))
        return settings->requests[id].text;
    *scratch = value_format(setting_row(id), settings->requests[id].number);
    return settings_was_requested(settings, id) ? scratch->text : NULL;
}

static bool write_json(const struct settings *settings, FILE *file) {
    json_object *root = json_object_new_object(), *options = json_object_new_object(),
                *properties = json_object_new_object();
    json_object_object_add(root, "runtimeOptions", options);
    json_object_object_add(options, "configProperties", properties);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        struct value_text scratch;
        const char *text = requested_text(settings, id, &scratch);
        char key[64];
        (void)snprintf(key, sizeof key, "System.GC.%s", setting_name(id));
        if (text)
            json_object_object_add(properties, key,
                                   setting_row(id)->kind == VALUE_BOOL
                                       ? json_object_new_boolean(settings_number(settings, id) != 0)
                                       : json_object_new_string(text));
    }
    int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    bool is_written = fprintf(file, "%s\n", json_object_to_json_string_ext(root, flags)) > 0;
    json_object_put(root);
    return is_written;
}

static void write_attribute_text(FILE *file, const char *text) {
    for (; *text; text++)
        (void)fprintf(file, strchr("&<\"\t\n\r", *text) ? "&#%d;" : "%c", *text);
}

static bool write_xml(const struct settings *settings, FILE *file) {
    (void)fputs("<?xml version=\"1.0\"?>\n<configuration>\n  <runtime>\n", file);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        struct value_text scratch;
        const char *text = requested_text(settings, id, &scratch);
        if (!text)
            continue;
        (void)fprintf(file, "    <%s%s enabled=\"",
                      id == SETTING_SERVER || id == SETTING_CONCURRENT ? "gc" : "GC", setting_name(id));
        write_attribute_text(file, text);
        (void)fputs("\"/>\n", file);
    }
    return fputs("  </runtime>\n</configuration>\n", file) >= 0 && !ferror(file);
}

static bool fail_unwritable(const char *path, harrow_error *error) {
    return fail_with(error, "%s: cannot be written: %s", path, strerror(errno));
}

bool config_can_write(const char *path, harrow_error *error) {
    bool is_json;
    char copy[PATH_MAX];
    struct stat status;
    (void)snprintf(copy, sizeof copy, "%s", path);
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail_with(error, "%s: is not an ordinary file", path);
    return document_format_of(path, &is_json, error) &&
           (access(dirname(copy), W_OK) == 0 || fail_unwritable(path, error));
}

bool config_write_file(const struct settings *settings, const char *path, harrow_error *error) {
    bool is_json;
    char backup[PATH_MAX + 1];
    (void)snprintf(backup, sizeof backup, "%s~", path);
    if (!document_format_of(path, &is_json, error))
        return false;
    FILE *file = rename(path, backup) == 0 || errno == ENOENT ? fopen(path, "we") : NULL;
    if (!file)
        return fail_unwritable(path, error);
    bool is_written = (is_json ? write_json : write_xml)(settings, file);
    return (fclose(file) == 0 && is_written) || fail_unwritable(path, error);
}
