/* See headers.h. A field may come on several lines, which together are one list (RFC 9110, 5.3). */
#include "daemon/headers.h"

#include "config/spelling.h"

#include <string.h>

enum field { IF_MATCH, IF_NONE_MATCH, CONTENT_ENCODING, CONTENT_RANGE, TRANSFER_ENCODING, FIELD_COUNT };

/* Each has one member that we can act on, or none. */
static const struct {
    const char *name, *word;
} fields[FIELD_COUNT] = {
    [IF_MATCH] = {"If-Match", "*"},
    [IF_NONE_MATCH] = {"If-None-Match", "*"},
    [CONTENT_ENCODING] = {"Content-Encoding", "identity"},
    [CONTENT_RANGE] = {"Content-Range", ""},
    [TRANSFER_ENCODING] = {"Transfer-Encoding", "chunked"},
};

struct finding {
    bool is_present, is_garbled, has_word, has_others;
};

static void read_list(struct finding *finding, const char *list, const char *word) {
    while (*(list += strspn(list, ", \t"))) {
        size_t length = 0;
        for (bool is_quoted = false; list[length] && (is_quoted || !strchr(", \t", list[length])); length++)
            is_quoted ^= list[length] == '"';
        bool is_word = length == strlen(word) && spelling_has_prefix(list, word);
        finding->has_word |= is_word;
        finding->has_others |= !is_word;
        list += length;
    }
}

/* libmicrohttpd leaves a space before the colon in the name, and appends a folded line to it. Either would
 * hide the field, and RFC 9112 lets us refuse both. */
static enum MHD_Result read_line(void *findings, enum MHD_ValueKind kind, const char *name,
                                 const char *value) {
    (void)kind;
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        const char *rest = spelling_skip_prefix(name, fields[field].name);
        if (rest == name || *rest == '-')
            continue;
        struct finding *finding = (struct finding *)findings + field;
        finding->is_present = true;
        finding->is_garbled |= *rest != '\0';
        read_list(finding, value ? value : "", fields[field].word);
    }
    return MHD_YES;
}

bool headers_read(struct MHD_Connection *handle, const struct route *route, struct conditions *conditions,
                  struct reply *refusal) {
    struct finding found[FIELD_COUNT] = {0};
    MHD_get_connection_values(handle, MHD_HEADER_KIND, read_line, found);
    *conditions = (struct conditions){.needs_something = found[IF_MATCH].is_present,
                                      .needs_tag = found[IF_MATCH].is_present && !found[IF_MATCH].has_word,
                                      .needs_nothing = found[IF_NONE_MATCH].has_word};
    /* libmicrohttpd takes a body for chunked only by that very word. */
    const char *coding =
        MHD_lookup_connection_value(handle, MHD_HEADER_KIND, MHD_HTTP_HEADER_TRANSFER_ENCODING);
    enum field garbled = 0;
    while (garbled < FIELD_COUNT && !found[garbled].is_garbled)
        garbled++;
    if (garbled < FIELD_COUNT)
        *refusal = reply_error(MHD_HTTP_BAD_REQUEST, "%s must be on one line, with no space before its colon",
                               fields[garbled].name);
    else if (found[TRANSFER_ENCODING].has_others || (coding && strcasecmp(coding, "chunked") != 0))
        *refusal = reply_error(MHD_HTTP_NOT_IMPLEMENTED, "Transfer-Encoding can only be chunked");
    else if (found[CONTENT_ENCODING].has_others && route->max_body_bytes)
        *refusal = reply_with_header(reply_error(MHD_HTTP_UNSUPPORTED_MEDIA_TYPE,
                                                 "no body is decoded, so send it with no Content-Encoding"),
                                     MHD_HTTP_HEADER_ACCEPT_ENCODING, "identity");
    else if (found[CONTENT_RANGE].is_present && strcmp(route->method, "PUT") == 0)
        *refusal =
            reply_error(MHD_HTTP_BAD_REQUEST, "a value is stored whole, so PUT takes no Content-Range");
    else
        return true;
    return false;
}
