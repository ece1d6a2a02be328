/* See gate.h. */
#include "os/gate.h"

enum gate_state { OPEN, CLOSED, CLOSED_WITH_SLEEPERS };

void gate_close(struct gate *gate) {
    uint32_t open = OPEN;
    compare_exchange(&gate->state, &open, CLOSED);
}

void gate_open(struct gate *gate) {
    if (exchange_ordered(&gate->state, OPEN) == CLOSED_WITH_SLEEPERS)
        futex_wake_all(&gate->state);
}

bool gate_is_open(const struct gate *gate) {
    return load_ordered(&gate->state) == OPEN;
}

void gate_pass(struct gate *gate) {
    struct backoff backoff = {0};
    for (uint32_t state; (state = load_acquire(&gate->state)) != OPEN;) {
        if (!backoff_wait_awake(&backoff) && compare_exchange(&gate->state, &state, CLOSED_WITH_SLEEPERS))
            futex_wait(&gate->state, CLOSED_WITH_SLEEPERS, 0);
    }
}
