/* What each method and path does. Request threads enter, and for a route that waits, the threads of
 * waiters.h. */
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

/* What a request asks of its target. Nothing has an entity tag, so none ever matches. */
struct conditions {
    bool needs_something; /* any If-Match */
    bool needs_tag;       /* an If-Match without "*" */
    bool needs_nothing;   /* If-None-Match: * */
};

struct call {
    struct services *services;
    struct bytes operand; /* what follows the route's prefix in the path, decoded */
    struct bytes body;
    struct conditions conditions;
};

/* A request thread answers only the routes that wait for nothing. The cache's are among them: they wait only
 * for a pause of their own heap, and a thread for each would cost more than the request. */
enum awaited { FOR_NOTHING, FOR_OWN_HEAP, FOR_ONE_PROCESS, FOR_ALL_PROCESSES };

struct route {
    const char *method;
    const char *path; /* a '*' stands for the operand */
    struct reply (*answer)(const struct call *call);
    size_t max_body_bytes;
    enum awaited waits_for;
    bool checks_conditions; /* itself, in one step with its change */
    bool needs_no_token;
};

/* Takes the path as it was sent. Sets `*operand`, or else returns NULL with a refusal. */
const struct route *route_find(const char *method, const char *path, const char **operand,
                               struct reply *refusal);

/* Carries the call out if its conditions hold. */
struct reply route_answer(const struct route *route, const struct call *call);

/* The process that the call's operand names, or 0. */
pid_t call_pid(const struct call *call);

#endif
