/* HTTP through libmicrohttpd: connections, limits, and a request's way from its first line to its reply.
 *
 * The main thread starts and stops it. A connection and its request belong to one request thread. */
#ifndef DAEMON_HTTP_H
#define DAEMON_HTTP_H

#include "daemon/access.h"
#include "daemon/deadline.h"
#include "daemon/listener.h"
#include "daemon/waiters.h"

struct http_server {
    const struct daemon_options *options;
    struct services *services;
    struct access_rules rules;
    struct MHD_Daemon *daemon;
    struct waiters waiters;
    struct deadlines deadlines; /* for the main thread to enforce now and then */
    size_t buffered_bytes;      /* bodies on their way in or out; atomic, as are the rest */
    size_t open_requests;
    bool is_draining;
};

bool http_start(struct http_server *server, const struct daemon_options *options,
                const struct listener *listener, unsigned threads, struct services *services,
                harrow_error *error);

/* Takes no more connections, gives the open requests some seconds to finish, and ends the threads. A request
 * that is waiting by then still gets its answer. */
void http_drain(struct http_server *server);

#endif
