/* Ends exchanges that trickle along: each byte puts off the idle timeout, so they would hold a connection and
 * its buffer for ever. Any thread may enter. */
#ifndef DAEMON_DEADLINE_H
#define DAEMON_DEADLINE_H

#include "os/atomics.h"
#include "os/lock.h"

#include <sys/queue.h>

struct deadline {
    LIST_ENTRY(deadline) link;
    int socket;
    uint64_t due_ns;  /* atomic, as is the next */
    bool is_replying; /* before that, the client can still be told why */
};

/* Starts zeroed, but for the allowance. */
struct deadlines {
    uint64_t allowance_ns;
    struct lock lock; /* guards the list */
    LIST_HEAD(, deadline) list;
};

/* Remove it before its socket is closed. */
void deadline_add(struct deadlines *deadlines, struct deadline *deadline, int socket);
void deadline_remove(struct deadlines *deadlines, struct deadline *deadline);

/* While it is the daemon that takes its time. */
void deadline_lift(struct deadline *deadline);

/* For the connection's next request, or after it was lifted. */
void deadline_renew(const struct deadlines *deadlines, struct deadline *deadline);
bool deadline_has_passed(const struct deadline *deadline);

/* Shuts the sockets that are overdue, so that their threads see them end. */
void deadlines_enforce(struct deadlines *deadlines);

#endif
