/* See wait.h. */
#include "os/wait.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Waking a sleeper takes 30 to 100 us, about as long as a short pause. So a waiter spins for some 5 us,
 * then yields for some 100 us, which also lets a thread that shares its processor run. */
enum { SPIN_ROUNDS = 128, YIELD_ROUNDS = 256 };

static struct timespec timespec_of(uint64_t duration_ns) {
    return (struct timespec){(time_t)(duration_ns / NS_PER_S), (long)(duration_ns % NS_PER_S)};
}

void sleep_ns(uint64_t duration_ns) {
    struct timespec duration = timespec_of(duration_ns);
    nanosleep(&duration, NULL);
}

static void relax_processor(void) {
#if defined __x86_64__
    __builtin_ia32_pause();
#elif defined __aarch64__
    __asm__ volatile("isb");
#endif
}

bool backoff_wait_awake(struct backoff *backoff) {
    if (backoff->rounds >= SPIN_ROUNDS + YIELD_ROUNDS)
        return false;
    if (backoff->rounds++ < SPIN_ROUNDS)
        relax_processor();
    else
        sched_yield();
    return true;
}

void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns) {
    struct timespec timeout = timespec_of(timeout_ns);
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, timeout_ns ? &timeout : NULL);
}

unsigned futex_wake(uint32_t *word, unsigned most) {
    long count = syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, most);
    return count > 0 ? (unsigned)count : 0;
}

int wait_for_files(struct pollfd *files, size_t count, int timeout_ms) {
    return poll(files, count, timeout_ms);
}
