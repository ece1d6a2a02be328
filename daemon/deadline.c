/* See deadline.h. */
#include "daemon/deadline.h"

#include "os/clock.h"

#include <sys/socket.h>

void deadline_add(struct deadlines *deadlines, struct deadline *deadline, int socket) {
    deadline->socket = socket;
    deadline_renew(deadlines, deadline);
    lock_acquire(&deadlines->lock);
    LIST_INSERT_HEAD(&deadlines->list, deadline, link);
    lock_release(&deadlines->lock);
}

void deadline_remove(struct deadlines *deadlines, struct deadline *deadline) {
    lock_acquire(&deadlines->lock);
    LIST_REMOVE(deadline, link);
    lock_release(&deadlines->lock);
}

void deadline_lift(struct deadline *deadline) {
    store_relaxed(&deadline->due_ns, UINT64_MAX);
}

void deadline_renew(const struct deadlines *deadlines, struct deadline *deadline) {
    store_relaxed(&deadline->due_ns, now_ns() + deadlines->allowance_ns);
    store_relaxed(&deadline->is_replying, false);
}

bool deadline_has_passed(const struct deadline *deadline) {
    return now_ns() > load_relaxed(&deadline->due_ns);
}

void deadlines_enforce(struct deadlines *deadlines) {
    lock_acquire(&deadlines->lock);
    for (struct deadline *deadline = LIST_FIRST(&deadlines->list); deadline;
         deadline = LIST_NEXT(deadline, link))
        if (deadline_has_passed(deadline))
            shutdown(deadline->socket, load_relaxed(&deadline->is_replying) ? SHUT_RDWR : SHUT_RD);
    lock_release(&deadlines->lock);
}
