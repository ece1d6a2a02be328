/* What each method and path does. Request threads enter. */
#ifndef DAEMON_ROUTES_H
#define DAEMON_ROUTES_H

#include "daemon/live_settings.h"
#include "daemon/metrics.h"
#include "daemon/reply.h"
#include "daemon/runs.h"

enum { MAX_KEY_BYTES = 1024, MAX_VALUE_BYTES = 16 << 20, MAX_JSON_BYTES = 64 << 10 };

struct services {
    struct live_settings live;
    struct metrics metrics;
    struct runs runs;
    struct control_folder folder;
    struct budget budget;
};

struct call {
    struct services *services;
    struct bytes operand; /* what follows the route's prefix in the path, decoded */
    struct bytes body;
    bool must_be_new; /* If-None-Match: * */
};

struct route {
    const char *method;
    const char *path; /* a '*' stands for the operand */
    struct reply (*answer)(const struct call *call);
    size_t max_body_bytes;
    bool needs_no_token;
};

/* Takes the path as it was sent. Sets `*operand`, or else returns NULL with a refusal. */
const struct route *route_find(const char *method, const char *path, const char **operand,
                               struct reply *refusal);

#endif
