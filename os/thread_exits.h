/* Decides who cleans up after a thread: the thread itself as it ends, or the owner of what it was using.
 *
 * A key's destructor may already be on its way when the key is deleted and its value freed. So each value is
 * listed here, and whoever takes it off the list first has it. The list is the process's. Any thread may
 * enter. */
#ifndef OS_THREAD_EXITS_H
#define OS_THREAD_EXITS_H

#include "os/threads.h"

struct thread_exit {
    thread_id thread;
};

/* For the calling thread. Returns false if there is no memory. */
bool thread_exit_list(struct thread_exit *exit);

/* Each returns whether it was still listed. The second is for its own thread, and safe once it is freed. */
bool thread_exit_claim(struct thread_exit *exit);
bool thread_exit_claim_own(struct thread_exit *exit);

#endif
