/* A write to a closed pipe, or past the limit on a file's size, raises a signal that ends the process. No
 * write of Harrow's may do that to the program. Any thread. */
#ifndef OS_SIGNALS_H
#define OS_SIGNALS_H

#include <signal.h>

struct write_signals {
    sigset_t previous_mask;
};

/* Between the two, such a write of this thread's only fails. */
struct write_signals write_signals_hold(void);
void write_signals_discard(const struct write_signals *held);

#endif
