/* What the process's timer (os/timer.h) does for one instance: ticks for housekeeping.h, and touches memory
 * ahead of a growing heap. */
#ifndef INSTANCE_TIMER_THREAD_H
#define INSTANCE_TIMER_THREAD_H

struct instance;

/* For whoever has the instance to itself; the second in the child of a fork. Neither starts the thread. */
void timer_thread_join(struct instance *instance);
void timer_thread_rejoin(struct instance *instance);

/* Any thread. Does nothing if it runs already. Without the thread, memory is only returned on request. */
void timer_thread_start(const struct instance *instance);

/* For good, and only for this instance. Not under the collection lock. */
void timer_thread_stop(struct instance *instance);

#endif
