/* The clock that all measurements use. No state; any thread. */
#ifndef BENCH_CLOCK_H
#define BENCH_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t bench_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline double bench_seconds_since(uint64_t start_ns) {
    return (double)(bench_now_ns() - start_ns) / 1e9;
}

#endif
