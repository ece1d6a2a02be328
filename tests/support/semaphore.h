/* A semaphore on os/, since one of the C library's would stop the simulated machine. It starts zeroed. */
#ifndef TESTS_SUPPORT_SEMAPHORE_H
#define TESTS_SUPPORT_SEMAPHORE_H

#include "os/wait.h"

struct semaphore {
    uint32_t count; /* atomic */
};

static inline void semaphore_post(struct semaphore *semaphore) {
    add_ordered(&semaphore->count, 1);
    futex_wake_one(&semaphore->count);
}

static inline void semaphore_wait(struct semaphore *semaphore) {
    for (uint32_t count; !(count = load_ordered(&semaphore->count)) ||
                         !compare_exchange(&semaphore->count, &count, count - 1);)
        futex_wait(&semaphore->count, 0, 0);
}

#endif
