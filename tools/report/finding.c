/* See finding.h. */
#include "tools/report/finding.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void append(struct text *text, const char *format,
                                                         va_list arguments) {
    size_t length = strlen(text->bytes);
    vsnprintf(text->bytes + length, sizeof text->bytes - length, format, arguments);
}

void text_append(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(text, format, arguments);
    va_end(arguments);
}

void advise(struct advice *advice, const char *format, ...) {
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789=.,%/_-";
    struct text word = {0}, quoted = {0};
    va_list arguments;
    va_start(arguments, format);
    append(&word, format, arguments);
    va_end(arguments);
    bool is_plain = !word.bytes[strspn(word.bytes, plain)];
    for (const char *at = word.bytes; *at; at++)
        text_append(&quoted, *at == '\'' ? "'\\'%c" : "%c", *at);
    /* Half a word would leave a quotation open. */
    if (strlen(advice->settings.bytes) + strlen(quoted.bytes) + sizeof " ''" < sizeof quoted.bytes)
        text_append(&advice->settings, is_plain ? "%s%s" : "%s'%s'", *advice->settings.bytes ? " " : "",
                    quoted.bytes);
}

void find(struct sink sink, const struct advice *advice, const char *format, ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    append(&text, format, arguments);
    va_end(arguments);
    json_object *finding = json_object_new_object();
    json_object_object_add(finding, "subject", json_object_new_string(sink.subject));
    json_object_object_add(finding, "text", json_object_new_string(text.bytes));
    json_object_object_add(finding, "try", json_object_new_string(advice ? advice->settings.bytes : ""));
    if (advice && advice->improves && *advice->settings.bytes)
        json_object_object_add(finding, "improves", json_object_new_string(advice->improves));
    json_object_array_add(sink.findings, finding);
}
