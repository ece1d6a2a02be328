/* See sync.h. */
#include "numa/sync.h"

#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Waking a sleeper takes 30 to 100 us, about as long as a short pause. So a waiter spins for some 5 us,
 * then yields for some 100 us, which also lets a thread that shares its processor run. */
enum { SPIN_ROUNDS = 128, YIELD_ROUNDS = 256, NAP_NS = 50 * NS_PER_US };

/* The states of a gate and of a lock. */
enum { FREE, HELD, HELD_WITH_SLEEPERS };

uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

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

/* Returns false once it is time to sleep. */
static bool wait_awake(struct backoff *backoff) {
    if (backoff->rounds >= SPIN_ROUNDS + YIELD_ROUNDS)
        return false;
    if (backoff->rounds++ < SPIN_ROUNDS)
        relax_processor();
    else
        sched_yield();
    return true;
}

void backoff_wait(struct backoff *backoff) {
    if (!wait_awake(backoff))
        sleep_ns(NAP_NS);
}

void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns) {
    struct timespec timeout = timespec_of(timeout_ns);
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, timeout_ns ? &timeout : NULL);
}

void futex_wake_all(uint32_t *word) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void gate_close(struct gate *gate) {
    uint32_t open = FREE;
    compare_exchange(&gate->state, &open, HELD);
}

void gate_open(struct gate *gate) {
    if (exchange_ordered(&gate->state, FREE) == HELD_WITH_SLEEPERS)
        futex_wake_all(&gate->state);
}

void gate_pass(struct gate *gate) {
    struct backoff backoff = {0};
    for (uint32_t state; (state = load_acquire(&gate->state)) != FREE;) {
        if (!wait_awake(&backoff) && compare_exchange(&gate->state, &state, HELD_WITH_SLEEPERS))
            futex_wait(&gate->state, HELD_WITH_SLEEPERS, 0);
    }
}

bool lock_try(struct lock *lock) {
    uint32_t free = FREE;
    return compare_exchange(&lock->state, &free, HELD);
}

void lock_acquire(struct lock *lock) {
    struct backoff backoff = {0};
    do {
        if (load_relaxed(&lock->state) == FREE && lock_try(lock))
            return;
    } while (wait_awake(&backoff));
    while (exchange_ordered(&lock->state, HELD_WITH_SLEEPERS) != FREE)
        futex_wait(&lock->state, HELD_WITH_SLEEPERS, 0);
}

void lock_release(struct lock *lock) {
    if (exchange_ordered(&lock->state, FREE) == HELD_WITH_SLEEPERS)
        syscall(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
}

bool process_fence_register(void) {
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

void process_fence(void) {
    syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
}

bool helper_thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument) {
    sigset_t all, previous;
    sigfillset(&all);
    /* Faults stay deliverable, so that a crash still reaches the program's handler. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(thread, NULL, body, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started)
        pthread_setname_np(*thread, name);
    return started;
}
