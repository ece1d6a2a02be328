/* Ways to wait for another thread. Each spins briefly and then sleeps, since threads may outnumber
 * processors. Any thread may enter. */
#ifndef OS_WAIT_H
#define OS_WAIT_H

#include "os/atomics.h"
#include "os/clock.h"

#include <poll.h>

void sleep_ns(uint64_t duration_ns);

/* One wait for a condition that nobody signals. Starts zeroed. */
struct backoff {
    unsigned rounds, extra_spells; /* the second: of staying awake, after the first */
};

/* Within a pause the processor has nothing else to do, and whoever naps holds everybody up. So a worker stays
 * awake for about a millisecond. */
#define BACKOFF_IN_PAUSE ((struct backoff){.extra_spells = 9})

/* Returns false once it is time to sleep, for a caller that has a better way to do that. */
bool backoff_wait_awake(struct backoff *backoff);

static inline void backoff_wait(struct backoff *backoff) {
    enum { NAP_NS = 50 * NS_PER_US };
    if (backoff_wait_awake(backoff))
        return;
    if (backoff->extra_spells)
        *backoff = (struct backoff){0, backoff->extra_spells - 1};
    else
        sleep_ns(NAP_NS);
}

/* Returns once `*word` differs from `value`, or after `timeout_ns` if that is not 0, or spuriously. */
void futex_wait(uint32_t *word, uint32_t value, uint64_t timeout_ns);
/* Returns how many it woke. */
unsigned futex_wake(uint32_t *word, unsigned most);

static inline void futex_wake_one(uint32_t *word) {
    futex_wake(word, 1);
}

static inline void futex_wake_all(uint32_t *word) {
    futex_wake(word, INT32_MAX);
}

/* As poll(2). */
int wait_for_files(struct pollfd *files, size_t count, int timeout_ms);

/* Tells one listener that there is something to do, however often it is rung meanwhile. Starts zeroed. */
struct bell {
    uint32_t has_rung; /* atomic */
};

static inline void bell_ring(struct bell *bell) {
    if (!load_ordered(&bell->has_rung) && !exchange_ordered(&bell->has_rung, true))
        futex_wake_all(&bell->has_rung);
}

/* Returns whether it has rung since the last call, having waited up to `timeout_ns` for that. */
static inline bool bell_listen(struct bell *bell, uint64_t timeout_ns) {
    if (timeout_ns)
        futex_wait(&bell->has_rung, false, timeout_ns);
    return exchange_ordered(&bell->has_rung, false);
}

#endif
