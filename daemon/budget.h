/* Divides --memory-budget among the processes that serve a control socket, from a thread of its own. Any
 * thread may read the figures, and none waits for a process to do so.
 *
 * Each share is a lease on HeapSoftLimit, so it never causes out-of-memory, and lapses if the daemon dies. */
#ifndef DAEMON_BUDGET_H
#define DAEMON_BUDGET_H

#include "os/lock.h"
#include "tools/remote/remote.h"

#include <pthread.h>

struct budget {
    const struct control_folder *folder;
    uint64_t total_bytes; /* 0: there is none */
    uint64_t live_bytes;  /* of all the processes; atomic */
    uint32_t must_stop;   /* atomic */
    struct lock lock;     /* guards the next */
    json_object *shares;  /* of the last round, in bytes, by pid; or NULL */
    pthread_t thread;     /* the rest is this thread's */
    json_object *known;   /* the last status of each process, by pid, with its rate of allocation */
    uint64_t known_ns;
    bool is_exceeded;
};

/* For the main thread. */
bool budget_start(struct budget *budget, const struct control_folder *folder, uint64_t total_bytes,
                  harrow_error *error);
void budget_stop(struct budget *budget);

/* What the last round gave to the process, or 0. */
uint64_t budget_share_bytes(struct budget *budget, const char *pid);

#endif
