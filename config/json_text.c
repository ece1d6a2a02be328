/* See json_text.h. json-c is never shown a comment: it reads on past one that closes with two stars, or at a
 * bare carriage return, and so swallows what follows. */
#include "config/json_text.h"

#include "config/document.h"
#include "os/messages.h"

#include <stdlib.h>
#include <string.h>

bool json_text_open(struct json_text *text) {
    *text = (struct json_text){json_tokener_new_ex(CONFIG_MAX_DEPTH + 1), /* a value is a level too */
                               .line = 1};
    return text->tokener != NULL;
}

void json_text_close(struct json_text *text) {
    if (text->tokener)
        json_tokener_free(text->tokener);
}

/* Moves the place past a byte, and returns the byte that json-c is to see. Lines keep their numbers. */
static char pass_byte(struct json_text *text, char byte) {
    char blank = byte == '\n' || byte == '\0' ? byte : ' ';
    switch (text->place) {
    case JSON_BETWEEN_TOKENS:
        text->quote = byte;
        text->place = byte == '"' || byte == '\'' ? JSON_IN_STRING
                      : byte == '/'               ? JSON_AFTER_SLASH
                                                  : JSON_BETWEEN_TOKENS;
        return byte == '/' ? blank : byte;
    case JSON_IN_STRING:
        text->place = byte == '\\'          ? JSON_AFTER_BACKSLASH
                      : byte == text->quote ? JSON_BETWEEN_TOKENS
                                            : JSON_IN_STRING;
        return byte;
    case JSON_AFTER_BACKSLASH:
        text->place = JSON_IN_STRING;
        return byte;
    case JSON_AFTER_SLASH:
        text->place = byte == '/'   ? JSON_IN_LINE_COMMENT
                      : byte == '*' ? JSON_IN_BLOCK_COMMENT
                                    : JSON_BETWEEN_TOKENS;
        /* The slash is already blanked, so if it opened no comment, this byte must be the syntax error. */
        return text->place == JSON_BETWEEN_TOKENS && byte ? '?' : blank;
    case JSON_IN_LINE_COMMENT:
        text->place = byte == '\n' || byte == '\r' ? JSON_BETWEEN_TOKENS : JSON_IN_LINE_COMMENT;
        return blank;
    case JSON_IN_BLOCK_COMMENT:
    case JSON_AFTER_STAR:
        text->place = byte == '/' && text->place == JSON_AFTER_STAR ? JSON_BETWEEN_TOKENS
                      : byte == '*'                                 ? JSON_AFTER_STAR
                                                                    : JSON_IN_BLOCK_COMMENT;
        return blank;
    }
    return byte;
}

void json_text_feed(struct json_text *text, char *piece, size_t length) {
    size_t mark_bytes = strlen(BYTE_ORDER_MARK);
    bool has_mark = !text->end && length >= mark_bytes && memcmp(piece, BYTE_ORDER_MARK, mark_bytes) == 0;
    text->cursor = piece + (has_mark ? mark_bytes : 0);
    text->end = piece + length;
    for (size_t i = 0; i < length; i++)
        piece[i] = pass_byte(text, piece[i]);
}

void json_text_advance(struct json_text *text, size_t bytes) {
    for (; bytes > 0 && text->cursor < text->end && *text->cursor; bytes--)
        text->line += *text->cursor++ == '\n';
}

enum json_tokener_error json_text_take(struct json_text *text, json_object **value) {
    *value = json_tokener_parse_ex(text->tokener, text->cursor, (int)(text->end - text->cursor));
    json_text_advance(text, json_tokener_get_parse_end(text->tokener));
    enum json_tokener_error cause = json_tokener_get_error(text->tokener);
    if (cause != json_tokener_continue)
        json_tokener_reset(text->tokener);
    return cause;
}

json_object *json_text_read_object(const char *bytes, size_t length, harrow_error *error) {
    struct json_text text;
    char *copy = json_text_open(&text) ? calloc(1, length + 1) : NULL;
    if (!copy) {
        json_text_close(&text);
        return null_with(error, "out of memory");
    }
    json_object *object;
    json_text_feed(&text, memcpy(copy, bytes, length), length + 1);
    enum json_tokener_error cause = json_text_take(&text, &object);
    bool is_whole = text.cursor == copy + length && text.place != JSON_IN_BLOCK_COMMENT;
    json_text_close(&text);
    free(copy);
    if (is_whole && json_object_is_type(object, json_type_object))
        return object;
    json_object_put(object);
    return null_with(error, "the body must be one JSON object%s%s", cause ? ": " : "",
                     cause ? json_tokener_error_desc(cause) : "");
}
