/* Stacks for the simulated threads, and the switch between them. Sanitizers are told of each switch, so that
 * ThreadSanitizer finds the data races of simulated threads too. */
#ifndef OS_SIM_FIBERS_H
#define OS_SIM_FIBERS_H

#include <stdbool.h>
#include <stdint.h>

struct fiber {
    uintptr_t stack_low, stack_high;
    void (*entry)(void); /* NULL once it has begun */
    void *resume_point[5];
    void *fake_stack, *race_context; /* the sanitizers' */
};

/* `entry` must not return. Returns false if there is no memory. */
bool fiber_create(struct fiber *fiber, void (*entry)(void));
/* All that it did is then ordered before what the caller does next. */
void fiber_destroy(struct fiber *fiber);

/* `from` is NULL the first time, which leaves the process's own stack for good. */
void fiber_switch(struct fiber *from, struct fiber *to, bool is_last);

#endif
