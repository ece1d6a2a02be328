/* Threads wait at a gate while it is closed. Any thread may enter. */
#ifndef OS_GATE_H
#define OS_GATE_H

#include "os/wait.h"

/* Starts zeroed, which is open. */
struct gate {
    uint32_t state;
};

/* Returns false if it was closed already. */
bool gate_close(struct gate *gate);
void gate_open(struct gate *gate);
bool gate_is_open(const struct gate *gate);

/* The first waits until it sees the gate open. The second also returns if it has closed again since. */
void gate_pass(struct gate *gate);
void gate_await_opening(struct gate *gate);

#endif
