/* os/wait.h on the simulated machine. */
#include "os/sim/state.h"

/* Linux lets a timer fire this late, and it usually does. */
enum { TIMER_SLACK_NS = 50 * NS_PER_US };

/* A waiter stays awake as long as in os/wait.c, but in fewer rounds: they double from the first length to the
 * last. A hundred threads that looked every few nanoseconds would take most of a simulation's time. */
enum { FIRST_ROUND_NS = 50, DOUBLINGS = 7, AWAKE_ROUNDS = 22 };

static void enter_kernel(void) {
    simulation_count(WORK_SYSTEM_CALL, 1);
    simulation_await_turn();
}

/* No run is as long as a day, and much longer would wrap the clock. */
static uint64_t timeout_ps(uint64_t duration_ns) {
    const uint64_t day_ns = (uint64_t)24 * 3600 * NS_PER_S;
    return duration_ns < day_ns ? (duration_ns + TIMER_SLACK_NS) * PS_PER_NS : NEVER_PS;
}

void sleep_ns(uint64_t duration_ns) {
    enter_kernel();
    scheduler_sleep(NULL, timeout_ps(duration_ns));
}

bool backoff_wait_awake(struct backoff *backoff) {
    if (backoff->rounds >= AWAKE_ROUNDS)
        return false;
    spend((uint64_t)FIRST_ROUND_NS * PS_PER_NS << smaller(backoff->rounds, DOUBLINGS));
    if (++backoff->rounds >= DOUBLINGS)
        scheduler_yield();
    else
        simulation_await_turn();
    return true;
}

void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns) {
    enter_kernel();
    if (*word == value)
        scheduler_sleep(word, timeout_ns ? timeout_ps(timeout_ns) : NEVER_PS);
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
unsigned futex_wake(uint32_t *word, unsigned most) {
    enter_kernel();
    unsigned count = scheduler_wake(word, most);
    simulation_count(WORK_WAKE, count);
    return count;
}

/* Files are outside the simulation, so a run that waits for one does not replay. */
int wait_for_files(struct pollfd *files, size_t count, int timeout_ms) {
    int ready_count;
    while (!(ready_count = poll(files, count, 0)) && timeout_ms--)
        sleep_ns(NS_PER_MS);
    return ready_count;
}
