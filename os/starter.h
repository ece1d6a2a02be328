/* Starts a heap's threads with the affinity and scheduling that the process had when the heap was made.
 *
 * A new thread inherits those from the one that starts it, which may be any of the program's: pinned to one
 * processor, real-time, or niced. It cannot simply put them right, since only a privileged thread may lower
 * its nice value or leave SCHED_IDLE. So one thread is started with the heap, sleeps, and starts all the
 * others. Heaps share it, unless the process's scheduling has changed between their births. After a fork it
 * is started again when it is next needed, and then gets as near as the system allows.
 *
 * Any thread may enter, but for a starter's own. */
#ifndef OS_STARTER_H
#define OS_STARTER_H

#include "os/lock.h"

struct starter;

/* NULL if there is no memory. The thread ends with the last user; those that it started are not affected. */
struct starter *starter_acquire(void);
/* Also for NULL. */
void starter_release(struct starter *starter);
/* In the child of a fork, before any heap goes on. */
void starters_forget_threads(void);

/* As helper_thread_start. */
bool starter_start(struct starter *starter, thread_id *thread, const char *name, void *(*body)(void *),
                   void *argument);

/* Waits while the starter runs `errand`, which may call helper_thread_start, and must take no lock that
 * another caller may hold. If the starter cannot be started, the caller runs it. */
void starter_call(struct starter *starter, void (*errand)(void *), void *argument);

#endif
