/* The thread that ticks for housekeeping.h, and touches memory ahead of a growing heap. It is started and
 * stopped by whoever holds the collection lock, or has the instance to itself. */
#ifndef INSTANCE_TIMER_THREAD_H
#define INSTANCE_TIMER_THREAD_H

struct instance;

/* Does nothing if it runs already. Without the thread, memory is only returned on request. */
void timer_thread_start(struct instance *instance);
void timer_thread_stop(struct instance *instance);

#endif
