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

uint64_t thread_cpu_ns(void) {
    return read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t process_cpu_ns(void) {
    return read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}
