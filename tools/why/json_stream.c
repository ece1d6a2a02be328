/* See json_stream.h. */
#include "tools/why/json_stream.h"

#include "os/messages.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool json_stream_fail(struct json_stream *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!stream->has_failed)
        (void)vsnprintf(stream->error->message, sizeof stream->error->message, format, arguments);
    va_end(arguments);
    stream->has_failed = true;
    return false;
}

static uint64_t position(const struct json_stream *stream) {
    return stream->earlier_bytes + stream->at;
}

/* Nothing is read after the last bracket, so the end of the file always comes too soon. */
static bool refill(struct json_stream *stream) {
    ssize_t read_bytes = TEMP_FAILURE_RETRY(read(stream->file, stream->buffer, sizeof stream->buffer));
    if (read_bytes < 0)
        return json_stream_fail(stream, "%s", strerror(errno));
    if (read_bytes == 0)
        return json_stream_fail(stream, "it is cut short after %" PRIu64 " bytes", position(stream));
    stream->earlier_bytes += stream->end;
    stream->at = 0, stream->end = (size_t)read_bytes;
    return true;
}

/* 0 after a failure. */
static inline char peek(struct json_stream *stream) {
    return (char)(!stream->has_failed && (stream->at < stream->end || refill(stream))
                      ? stream->buffer[stream->at]
                      : 0);
}

static inline char peek_past_spaces(struct json_stream *stream) {
    char next;
    while ((next = peek(stream)) == '\n' || next == ' ' || next == '\r' || next == '\t')
        stream->at++;
    return next;
}

void json_stream_open(struct json_stream *stream, int file, harrow_error *error) {
    *stream = (struct json_stream){file, error, .tokener = json_tokener_new()};
    if (!stream->tokener)
        json_stream_fail(stream, "out of memory");
    for (const char *mark = "\xEF\xBB\xBF"; *mark && peek(stream) == *mark; mark++) /* as editors add it */
        stream->at++;
}

void json_stream_close(struct json_stream *stream) {
    if (stream->tokener)
        json_tokener_free(stream->tokener);
}

bool json_stream_skip(struct json_stream *stream, char mark) {
    bool is_there = peek_past_spaces(stream) == mark;
    stream->at += is_there;
    return is_there;
}

bool json_stream_expect(struct json_stream *stream, char mark) {
    return json_stream_skip(stream, mark) ||
           json_stream_fail(stream, "'%c' is missing at byte %" PRIu64, mark, position(stream));
}

bool json_stream_has_entry(struct json_stream *stream, const char brackets[2], size_t index) {
    if (index == 0)
        return json_stream_expect(stream, brackets[0]) && !json_stream_skip(stream, brackets[1]);
    return !json_stream_skip(stream, brackets[1]) && json_stream_expect(stream, ',');
}

bool json_stream_number(struct json_stream *stream, uint64_t *number) {
    enum { MOST_DIGITS = 16 };
    unsigned digit_count = 0;
    *number = 0;
    for (char next = peek_past_spaces(stream); next >= '0' && next <= '9'; next = peek(stream)) {
        *number = *number * 10 + (unsigned)(next - '0');
        stream->at++, digit_count++;
    }
    return (digit_count && digit_count <= MOST_DIGITS && !stream->has_failed) ||
           json_stream_fail(stream, "a whole number of up to %d digits is missing at byte %" PRIu64,
                            MOST_DIGITS, position(stream));
}

json_object *json_stream_value(struct json_stream *stream) {
    for (uint64_t start = position(stream); position(stream) - start <= JSON_STREAM_MOST_VALUE_BYTES;) {
        peek(stream);
        if (stream->has_failed)
            return NULL;
        json_object *value = json_tokener_parse_ex(stream->tokener, stream->buffer + stream->at,
                                                   (int)(stream->end - stream->at));
        stream->at += json_tokener_get_parse_end(stream->tokener);
        enum json_tokener_error outcome = json_tokener_get_error(stream->tokener);
        if (outcome == json_tokener_success)
            return value;
        if (outcome != json_tokener_continue)
            json_stream_fail(stream, "%s at byte %" PRIu64, json_tokener_error_desc(outcome),
                             position(stream));
    }
    json_stream_fail(stream, "a value before byte %" PRIu64 " has over %d MB", position(stream),
                     JSON_STREAM_MOST_VALUE_BYTES >> 20);
    return NULL;
}
