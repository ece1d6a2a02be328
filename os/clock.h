/* The one clock, which is monotonic, and processor time. No state; any thread. */
#ifndef OS_CLOCK_H
#define OS_CLOCK_H

#include <stdint.h>
#include <time.h>

enum { NS_PER_US = 1000, NS_PER_MS = 1000000, NS_PER_S = 1000000000 };

static inline uint64_t read_clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t now_ns(void) {
    return read_clock_ns(CLOCK_MONOTONIC);
}

/* The processor time of the process's threads, but for the caller's. */
static inline uint64_t other_threads_cpu_ns(void) {
    uint64_t own_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return read_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - own_ns;
}

static inline double seconds_since(uint64_t start_ns) {
    return (double)(now_ns() - start_ns) / NS_PER_S;
}

#endif
