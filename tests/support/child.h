/* Runs code in a process of its own, which it may end. */
#ifndef TESTS_SUPPORT_CHILD_H
#define TESTS_SUPPORT_CHILD_H

struct child_outcome {
    int status;        /* as from waitpid */
    char errors[4096]; /* the start of its standard error */
};

/* The child exits with 0 if `body` returns, and aborts if an assertion fails. Of its parent's threads it has
 * only the caller. */
struct child_outcome run_in_child(void (*body)(void **state), void **state);

#endif
