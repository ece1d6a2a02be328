/* Ways to wait for another thread. Each spins briefly and then sleeps, since threads may outnumber
 * processors. Any thread may enter. */
#ifndef OS_WAIT_H
#define OS_WAIT_H

#include "os/atomics.h"
#include "os/clock.h"

void sleep_ns(uint64_t duration_ns);

/* One wait for a condition that nobody signals. Starts zeroed. */
struct backoff {
    unsigned rounds;
};
void backoff_wait(struct backoff *backoff);
/* The same, but returns false instead of sleeping, for a caller that has a better way to sleep. */
bool backoff_wait_awake(struct backoff *backoff);

/* Returns once `*word` differs from `value`, or after `timeout_ns` if that is not 0, or spuriously. */
void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns);
void futex_wake_one(uint32_t *word);
void futex_wake_all(uint32_t *word);

/* Threads wait at a gate while it is closed. Starts zeroed, which is open. */
struct gate {
    uint32_t state;
};
void gate_close(struct gate *gate);
void gate_open(struct gate *gate);
bool gate_is_open(const struct gate *gate);
void gate_pass(struct gate *gate);

#endif
