/* Threads wait at a gate while it is closed. Any thread may enter. */
#ifndef OS_GATE_H
#define OS_GATE_H

#include "os/wait.h"

/* Starts zeroed, which is open. */
struct gate {
    uint32_t state;
};

void gate_close(struct gate *gate);
void gate_open(struct gate *gate);
bool gate_is_open(const struct gate *gate);
void gate_pass(struct gate *gate);

#endif
