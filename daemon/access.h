/* Who may make a request. No state; request threads enter. */
#ifndef DAEMON_ACCESS_H
#define DAEMON_ACCESS_H

#include "daemon/reply.h"

#include <microhttpd.h>

struct access_rules {
    const char *token;        /* empty if there is none */
    bool needs_loopback_host; /* as otherwise a web page could reach the port under a name of its own */
};

/* `target_host` is NULL unless the request's target names one. */
bool access_is_allowed(const struct access_rules *rules, struct MHD_Connection *connection,
                       const char *target_host, bool needs_token, struct reply *refusal);

#endif
