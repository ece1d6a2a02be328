/* See clock.h. */
#include "os/clock.h"

#include <time.h>

static uint64_t read_clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t now_ns(void) {
    return read_clock_ns(CLOCK_MONOTONIC);
}

uint64_t calendar_ns(void) {
    return read_clock_ns(CLOCK_REALTIME);
}

/* This clock takes a system call, and a short pause reads it a dozen times. So just after a reading the
 * thread is taken to have run ever since. If it has not, the clock then stands still until that is made up.
 */
uint64_t thread_cpu_ns(void) {
    enum { TRUSTED_NS = 20 * NS_PER_US };
    static _Thread_local uint64_t read_at_ns, read_ns, told_ns;
    uint64_t since_ns = now_ns() - read_at_ns;
    if (since_ns > TRUSTED_NS) {
        read_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        read_at_ns = now_ns(), since_ns = 0;
    }
    uint64_t ns = read_ns + since_ns;
    /* In the child of a fork it starts again. */
    return told_ns = told_ns > ns && told_ns - ns <= TRUSTED_NS ? told_ns : ns;
}

uint64_t process_cpu_ns(void) {
    return read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}
