/* See reply.h. */
#include "daemon/reply.h"

#include "os/text.h"

#include <microhttpd.h>
#include <stdio.h>
#include <string.h>

struct reply reply_text(unsigned status, const char *content_type, const char *text) {
    char *copy = text ? strdup(text) : NULL;
    if (!copy)
        return (struct reply){.status = MHD_HTTP_SERVICE_UNAVAILABLE};
    return (struct reply){status, content_type, .body = {copy, strlen(copy)}};
}

struct reply reply_json(unsigned status, json_object *object) {
    json_object_object_add(object, "version", json_object_new_string(harrow_version()));
    const int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
    struct reply reply =
        reply_text(status, "application/json", json_object_to_json_string_ext(object, flags));
    json_object_put(object);
    if (reply.body.data) {
        text_repair(reply.body.data);
        reply.body.data[reply.body.length++] = '\n'; /* in place of the NUL */
    }
    return reply;
}

struct reply reply_error(unsigned status, const char *format, ...) {
    harrow_error error;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    /* A quotation of the request may have been cut in the middle of a character. */
    for (char *at = error.message; *at; at++)
        *at = *at & 0x80 ? '?' : *at;
    json_object *object = json_object_new_object();
    json_object_object_add(object, "error", json_object_new_string(error.message));
    return reply_json(status, object);
}

struct reply reply_with_header(struct reply reply, const char *name, const char *value) {
    reply.header_name = name;
    (void)snprintf(reply.header_value, sizeof reply.header_value, "%s", value);
    return reply;
}
