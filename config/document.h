/* A config file in memory, and what the JSON and XML readers share: every request and every error
 * carries its file and line. Private to config/. One thread uses a document. */
#ifndef CONFIG_DOCUMENT_H
#define CONFIG_DOCUMENT_H

#include "config/sources.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct document {
    const char *path;
    char *bytes; /* followed by a NUL; a reader may overwrite them */
    size_t length;
    struct settings requests; /* of this file alone, so that a bad file changes nothing */
    harrow_error *error;
    bool is_lenient; /* a bad setting becomes a note */
};

/* By the name's ending. False if that is of no format. */
bool document_format_of(const char *path, bool *is_json, harrow_error *error);

bool document_read_json(struct document *document);
bool document_read_xml(struct document *document);
/* The outermost object, with no request taken from it; or NULL. The caller owns it. */
struct json_object *document_parse_json(struct document *document);

/* A NULL `text` unsets the setting. */
bool document_request(struct document *document, long line, const char *key, const char *text);

/* These return false. */
bool document_fail(struct document *document, long line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool document_fail_too_deep(struct document *document, long line);

#endif
