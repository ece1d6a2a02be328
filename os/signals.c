/* See signals.h. */
#include "os/signals.h"

#include <pthread.h>

static sigset_t set_of_write_signals(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    return set;
}

struct write_signals write_signals_hold(void) {
    struct write_signals held;
    sigset_t set = set_of_write_signals();
    pthread_sigmask(SIG_BLOCK, &set, &held.previous_mask);
    return held;
}

/* One that the program had blocked itself is left for it. */
void write_signals_discard(const struct write_signals *held) {
    sigset_t ours = set_of_write_signals();
    if (sigismember(&held->previous_mask, SIGPIPE))
        sigdelset(&ours, SIGPIPE);
    if (sigismember(&held->previous_mask, SIGXFSZ))
        sigdelset(&ours, SIGXFSZ);
    while (sigtimedwait(&ours, NULL, &(struct timespec){0}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &held->previous_mask, NULL);
}
