/* The collector's own threads, and a fence on everybody else's. Any thread may enter. */
#ifndef OS_THREADS_H
#define OS_THREADS_H

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread with every signal blocked, so that the program's signals go to its own threads. It inherits
 * the caller's scheduling, so a thread of the program goes through starter.h. */
bool helper_thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument);
bool helper_thread_start_with(const pthread_attr_t *attributes, pthread_t *thread, const char *name,
                              void *(*body)(void *), void *argument);

/* Offers the caller's processor to any thread that is waiting for it, and returns true if none was. */
bool processor_is_spare(void);

/* Makes every thread of the process pass a full memory barrier. Usable only if the first call succeeded. */
bool process_fence_register(void);
void process_fence(void);

#endif
