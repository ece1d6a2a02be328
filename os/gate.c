/* See gate.h. */
#include "os/gate.h"

/* The rest of the state counts the openings. */
enum { CLOSED = 1, HAS_SLEEPERS = 2, ONE_OPENING = 4 };

bool gate_close(struct gate *gate) {
    return gate_is_open(gate) && !(or_ordered(&gate->state, CLOSED) & CLOSED);
}

/* Waking takes some microseconds for each sleeper, so those who are woken help. Whoever opened the gate goes
 * on until none is left, and so depends on nobody. Once it has closed again new sleepers come, and would
 * never run out. */
static void wake_sleepers(struct gate *gate) {
    enum { WOKEN_AT_ONCE = 2 };
    while (futex_wake(&gate->state, WOKEN_AT_ONCE) == WOKEN_AT_ONCE) {
        if (!gate_is_open(gate)) {
            futex_wake_all(&gate->state);
            return;
        }
    }
}

/* Two threads that open it at once may count that as one opening, which it is. */
void gate_open(struct gate *gate) {
    uint32_t next = (load_relaxed(&gate->state) & -ONE_OPENING) + ONE_OPENING;
    if (exchange_ordered(&gate->state, next) & HAS_SLEEPERS)
        wake_sleepers(gate);
}

bool gate_is_open(const struct gate *gate) {
    return !(load_ordered(&gate->state) & CLOSED);
}

void gate_await_opening(struct gate *gate) {
    struct backoff backoff = {0};
    uint32_t state = load_acquire(&gate->state), asleep = state | HAS_SLEEPERS;
    for (; (state & CLOSED) && (state | HAS_SLEEPERS) == asleep; state = load_acquire(&gate->state)) {
        if (!backoff_wait_awake(&backoff) &&
            (state == asleep || compare_exchange(&gate->state, &state, asleep))) {
            futex_wait(&gate->state, asleep, 0);
            if (gate_is_open(gate))
                wake_sleepers(gate);
        }
    }
}

void gate_pass(struct gate *gate) {
    while (!gate_is_open(gate))
        gate_await_opening(gate);
}
