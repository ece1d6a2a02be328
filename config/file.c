/* Loads a config file and hands it to the reader of its format. Never reads past the size limit.
 * No state; any thread. */
#include "config/document.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

bool document_format_of(const char *path, bool *is_json, harrow_error *error) {
    *is_json = has_extension(path, ".json");
    return *is_json || has_extension(path, ".config") || has_extension(path, ".xml") ||
           fail_with(error, "%s: a config file's name must end in .json, .config or .xml", path);
}

static bool fail_unreadable(struct document *document, int error_number) {
    char buffer[128];
    return fail_with(document->error, "%s: cannot be read: %s", document->path,
                     strerror_r(error_number, buffer, sizeof buffer));
}

static bool load(struct document *document) {
    document->bytes = malloc(CONFIG_MAX_FILE_BYTES + 1);
    FILE *file = document->bytes ? fopen(document->path, "rbe") : NULL;
    if (!file)
        return fail_unreadable(document, errno);
    document->length = fread(document->bytes, 1, CONFIG_MAX_FILE_BYTES + 1, file);
    int error_number = ferror(file) ? errno : 0;
    (void)fclose(file);

    if (error_number)
        return fail_unreadable(document, error_number);
    if (document->length > CONFIG_MAX_FILE_BYTES)
        return fail_with(document->error, "%s: larger than the %d MiB that a config file may be",
                         document->path, CONFIG_MAX_FILE_BYTES >> 20);
    if (document->length == 0)
        return document_fail(document, 1, "the file is empty");
    document->bytes[document->length] = '\0';
    return true;
}

static bool read_file(struct settings *settings, const char *path, bool is_lenient, harrow_error *error) {
    bool is_json;
    if (!document_format_of(path, &is_json, error))
        return false;
    struct document document = {.path = path, .error = error, .is_lenient = is_lenient};
    bool accepted = load(&document) &&
                    (is_json ? document_read_json(&document) : document_read_xml(&document)) &&
                    settings_merge(settings, &document.requests, error);
    settings_release(&document.requests);
    free(document.bytes);
    return accepted;
}

bool config_read_file(struct settings *settings, const char *path, harrow_error *error) {
    return read_file(settings, path, false, error);
}

void config_read_file_leniently(struct settings *settings, const char *path) {
    harrow_error error;
    if (!read_file(settings, path, true, &error))
        settings_note_ignored(settings, &error);
}

struct json_object *config_load_json(const char *path, harrow_error *error) {
    struct document document = {.path = path, .error = error};
    struct json_object *json = load(&document) ? document_parse_json(&document) : NULL;
    free(document.bytes);
    return json;
}
