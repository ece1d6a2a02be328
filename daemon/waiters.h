/* Answers the requests that may have to wait, each on a thread of its own.
 *
 * A request thread serves many connections, so while it waited they would all go unserved. It suspends the
 * one connection instead, and libmicrohttpd calls it again once the waiter has resumed that.
 *
 * The waiters are counted by what they wait for, so a program that hangs uses up only its own places.
 * Request threads enter, and at the end the main thread. */
#ifndef DAEMON_WAITERS_H
#define DAEMON_WAITERS_H

#include "daemon/routes.h"

#include <microhttpd.h>
#include <sys/queue.h>

/* Starts zeroed, but for the lock. */
struct waiters {
    pthread_mutex_t lock; /* guards the rest */
    LIST_HEAD(, waiter) list;
    bool is_closed;
};

/* Suspends the connection and starts on the call, whose body must stay until the waiter is finished. NULL if
 * there is no place or no thread for it. */
struct waiter *waiter_start(struct waiters *waiters, struct MHD_Connection *handle, const struct route *route,
                            const struct call *call);

/* Once the connection is resumed: frees the waiter, and returns its reply. */
struct reply waiter_finish(struct waiter *waiter);

/* Takes no more, and returns when all are finished, since libmicrohttpd must not be stopped with a connection
 * suspended. Says whether there were any. */
bool waiters_close(struct waiters *waiters);

#endif
