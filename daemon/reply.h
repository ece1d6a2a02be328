/* What the daemon answers to one request. Plain data. */
#ifndef DAEMON_REPLY_H
#define DAEMON_REPLY_H

#include "daemon/cache.h"

#include <json-c/json.h>

struct reply {
    unsigned status;
    const char *content_type; /* NULL with no body */
    struct bytes body;        /* from malloc */
    const char *header_name;  /* of one more header, or NULL */
    char header_value[160];
};

/* Copies the text. */
struct reply reply_text(unsigned status, const char *content_type, const char *text);

/* Takes over the object, and adds the version to it. */
struct reply reply_json(unsigned status, json_object *object);

/* {"error": MESSAGE} */
struct reply reply_error(unsigned status, const char *format, ...) __attribute__((format(printf, 2, 3)));

struct reply reply_with_header(struct reply reply, const char *name, const char *value);

#endif
