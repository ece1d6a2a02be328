/* Lets each heap in the process get ready for fork(). A fork concerns the whole process, so the list of
 * hooks is process-wide. Any thread may enter. */
#ifndef OS_FORK_HOOKS_H
#define OS_FORK_HOOKS_H

#include <stdbool.h>

/* Every hook takes a step before any takes the next. */
enum fork_step {
    FORK_STEP_ASIDE, /* stop holding up other threads, which may be forking too */
    FORK_STOP,
    FORK_LOCK, /* not sooner: a thread that runs in one heap may need a lock of another */
    FORK_IN_PARENT,
    FORK_IN_CHILD,
    FORK_STEP_BACK,
};

struct fork_hook {
    void (*run)(void *argument, enum fork_step step);
    void *argument;
    struct fork_hook *next;
};

void fork_hook_add(struct fork_hook *hook);

/* Does nothing if it was never added. */
void fork_hook_remove(struct fork_hook *hook);

/* Around a call that takes a lock of the C library which a child would inherit held, or a change to what the
 * heaps of the process share. One thread at a time is between the two, and it may take no lock of ours. */
void fork_hold_off(void);
void fork_allow(void);

#endif
