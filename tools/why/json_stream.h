/* Steps through a JSON text that is too large to hold. json-c parses each small value; the punctuation
 * between them, and lists of millions of numbers, are read here. After a failure each function returns false
 * or NULL. For one thread. */
#ifndef TOOLS_WHY_JSON_STREAM_H
#define TOOLS_WHY_JSON_STREAM_H

#include <harrow/base.h>
#include <json-c/json.h>

enum { JSON_STREAM_MOST_VALUE_BYTES = 16 << 20 };

struct json_stream {
    int file;
    harrow_error *error;
    bool has_failed;
    json_tokener *tokener;
    uint64_t earlier_bytes; /* than the buffer's */
    size_t at, end;
    char buffer[64 << 10];
};

void json_stream_open(struct json_stream *stream, int file, harrow_error *error);
void json_stream_close(struct json_stream *stream);

/* Keeps only the first message. */
__attribute__((format(printf, 2, 3))) bool json_stream_fail(struct json_stream *stream, const char *format,
                                                            ...);

/* If the mark comes next, this steps over it. The second fails if it does not. */
bool json_stream_skip(struct json_stream *stream, char mark);
bool json_stream_expect(struct json_stream *stream, char mark);

/* For a loop over an array or an object, whose two `brackets` it is given: whether it has entry `index`. */
bool json_stream_has_entry(struct json_stream *stream, const char brackets[2], size_t index);

bool json_stream_number(struct json_stream *stream, uint64_t *number);

/* A new object. It is NULL for JSON's null too. */
json_object *json_stream_value(struct json_stream *stream);

#endif
