/* See child.h. */
#include "tests/support/child.h"

#include "tests/support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct child_outcome run_in_child(void (*body)(void **state), void **state) {
    int errors = memfd_create("errors", 0);
    assert_true(errors >= 0);
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        dup2(errors, STDERR_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        setenv("CMOCKA_TEST_ABORT", "1", 1); /* or it would go on to the parent's next test */
        body(state);
        _exit(EXIT_SUCCESS);
    }
    struct child_outcome outcome = {0};
    assert_int_equal(waitpid(child, &outcome.status, 0), child);
    assert_true(pread(errors, outcome.errors, sizeof outcome.errors - 1, 0) >= 0);
    close(errors);
    return outcome;
}
