/* Gives a file's requests and errors their place. An error names the whole path, so that an editor can
 * open it; an origin names only the file, so that it fits a table. One thread uses a document. */
#include "config/document.h"

#include "config/table.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LINE_SUFFIX_BYTES = 24 };

bool document_fail(struct document *document, long line, const char *format, ...) {
    harrow_error cause;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    return fail_with(document->error, "%s:%ld: %s", document->path, line, cause.message);
}

bool document_fail_too_deep(struct document *document, long line) {
    return document_fail(document, line, "nested more than %d levels deep", CONFIG_MAX_DEPTH);
}

bool document_request(struct document *document, long line, const char *key, const char *text) {
    struct settings *requests = &document->requests;
    const char *file_name = basename(document->path);
    enum setting_id id;
    bool is_known = setting_find(key, &id);
    if (is_known && settings_was_requested(requests, id))
        settings_add_note(requests, "%s gives %s more than once; the last counts", file_name,
                          setting_name(id));
    if (is_known && !text) {
        settings_unset(requests, id);
        return true;
    }

    char origin[NAME_MAX + LINE_SUFFIX_BYTES];
    (void)snprintf(origin, sizeof origin, "%s:%ld", file_name, line);
    harrow_error cause;
    if (settings_set(requests, key, text ? text : "", SOURCE_FILE, origin, &cause))
        return true;
    int folder_length = (int)(file_name - document->path);
    fail_with(document->error, "%.*s%s", folder_length, document->path, cause.message);
    if (document->is_lenient)
        settings_note_ignored(requests, document->error);
    return document->is_lenient;
}
