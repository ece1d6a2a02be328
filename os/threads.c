/* See threads.h. */
#include "os/threads.h"

#include "os/clock.h"
#include "os/messages.h"

#include <linux/membarrier.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* With nobody to switch to, a yield takes a microsecond or two. */
bool processor_is_spare(void) {
    enum { UNCONTENDED_NS = 50 * NS_PER_US };
    uint64_t offered_ns = now_ns();
    sched_yield();
    return now_ns() - offered_ns < UNCONTENDED_NS;
}

bool process_fence_register(void) {
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

void process_fence(void) {
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
        report_fatal("membarrier was allowed at first and is now refused, so objects could be lost");
}

bool helper_thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument) {
    return helper_thread_start_with(NULL, thread, name, body, argument);
}

bool helper_thread_start_with(const pthread_attr_t *attributes, pthread_t *thread, const char *name,
                              void *(*body)(void *), void *argument) {
    sigset_t all, previous;
    sigfillset(&all);
    /* Faults stay deliverable, so that a crash still reaches the program's handler. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(thread, attributes, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started)
        pthread_setname_np(*thread, name);
    return started;
}
