/* Reads the requests that docs/control.md describes. Whoever sends one is not trusted to have formed it well.
 * No state; any thread. */
#ifndef CONTROL_PROTOCOL_H
#define CONTROL_PROTOCOL_H

#include "core/policy/plan.h"

#include <harrow/base.h>
#include <json-c/json.h>

enum { CONTROL_PROTOCOL = 1, CONTROL_MAX_REQUEST_BYTES = 64 << 10, CONTROL_MAX_LEASE_MS = 60000 };

enum control_verb {
    VERB_STATUS,
    VERB_CONFIG,
    VERB_LEASE,
    VERB_SET, /* this and the rest may have to wait, for a collection or for the client */
    VERB_COLLECT,
    VERB_HISTOGRAM,
    VERB_SNAPSHOT,
    VERB_RECENT,
    VERB_LOG,
    VERB_COUNT
};

struct control_request {
    enum control_verb verb;
    json_object *patch;             /* for VERB_SET; the caller releases it */
    struct request collection;      /* for VERB_COLLECT */
    uint64_t lease_bytes, lease_ms; /* for VERB_LEASE */
};

const char *control_verb_name(enum control_verb verb);

bool control_parse_request(struct control_request *request, const char *text, size_t length,
                           harrow_error *error);

/* `options` is an object, or NULL for a blocking collection of gen2. */
bool control_read_collection(struct request *collection, json_object *options, harrow_error *error);

#endif
