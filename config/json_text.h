/* The one reader of JSON that comes from outside: config files, HTTP bodies, control requests, logs and
 * results. All may have a byte-order mark, comments and trailing commas. One thread uses a text. */
#ifndef CONFIG_JSON_TEXT_H
#define CONFIG_JSON_TEXT_H

#include <harrow/base.h>
#include <json-c/json.h>

#define JSON_SPACES " \t\r\n"

enum json_place {
    JSON_BETWEEN_TOKENS,
    JSON_IN_STRING,
    JSON_AFTER_BACKSLASH,
    JSON_AFTER_SLASH,
    JSON_IN_LINE_COMMENT,
    JSON_IN_BLOCK_COMMENT,
    JSON_AFTER_STAR
};

/* A copy reads the present piece again from where the original stands. Only the original is closed. */
struct json_text {
    json_tokener *tokener;
    const char *cursor, *end; /* of the present piece */
    long line;                /* of the cursor */
    enum json_place place;    /* at the end of the piece */
    char quote;               /* that opened the string there */
};

/* Returns false if there is no memory. */
bool json_text_open(struct json_text *text);
void json_text_close(struct json_text *text);

/* Goes on to the next piece, and overwrites its comments with spaces. A NUL, counted in, ends the last. */
void json_text_feed(struct json_text *text, char *piece, size_t length);

void json_text_advance(struct json_text *text, size_t bytes);

/* Reads a value and the space after it. The caller owns `*value`, which is NULL for JSON's null. After
 * json_tokener_continue, feed another piece and call again. */
enum json_tokener_error json_text_take(struct json_text *text, json_object **value);

/* NULL unless the bytes are one object and nothing else. */
json_object *json_text_read_object(const char *bytes, size_t length, harrow_error *error);

#endif
