/* The one clock, which is monotonic, and processor time. Any thread may enter. */
#ifndef OS_CLOCK_H
#define OS_CLOCK_H

#include <stdint.h>

enum { NS_PER_US = 1000, NS_PER_MS = 1000000, NS_PER_S = 1000000000 };

uint64_t now_ns(void);

/* Since 1970, and only for showing: it can jump. */
uint64_t calendar_ns(void);

/* The first is good to some microseconds. */
uint64_t thread_cpu_ns(void);
uint64_t process_cpu_ns(void);

/* The processor time of the process's threads, but for the caller's. */
static inline uint64_t other_threads_cpu_ns(void) {
    uint64_t own_ns = thread_cpu_ns(), all_ns = process_cpu_ns();
    return all_ns > own_ns ? all_ns - own_ns : 0;
}

static inline double seconds_since(uint64_t start_ns) {
    return (double)(now_ns() - start_ns) / NS_PER_S;
}

#endif
