/* Starts a heap's threads with the affinity and scheduling that the process had when the heap was made.
 *
 * A new thread inherits those from the one that starts it, which may be any of the program's: pinned to one
 * processor, real-time, or niced. It cannot simply put them right, since only a privileged thread may lower
 * its nice value or leave SCHED_IDLE. So one thread is started with the heap, sleeps, and starts all the
 * others. After a fork it is started again when it is next needed, and then gets as near as the system
 * allows.
 *
 * Any thread may enter, but for the starter's own. */
#ifndef OS_STARTER_H
#define OS_STARTER_H

#include "os/lock.h"

struct starter {
    struct process_scheduling scheduling; /* immutable */

    struct lock lock; /* held for a whole call; outside the lock order, since callers hold any lock */
    thread_id thread;
    bool is_running;
    void (*errand)(void *); /* NULL asks the thread to end */
    void *argument;
    uint32_t has_errand; /* atomic; both sides sleep on it */
};

void starter_create(struct starter *starter);
/* Also for a zeroed one. The threads that it started are not affected. */
void starter_destroy(struct starter *starter);
/* In the child of a fork. */
void starter_forget_thread(struct starter *starter);

/* As helper_thread_start. */
bool starter_start(struct starter *starter, thread_id *thread, const char *name, void *(*body)(void *),
                   void *argument);

/* Waits while the starter runs `errand`, which may call helper_thread_start, and must take no lock that
 * another caller may hold. If the starter cannot be started, the caller runs it. */
void starter_call(struct starter *starter, void (*errand)(void *), void *argument);

#endif
