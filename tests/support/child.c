/* See child.h. */
#include "tests/support/child.h"

#include "tests/support/testing.h"

#include <pthread.h>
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

#ifdef __SANITIZE_ADDRESS__
/* GCC 12's AddressSanitizer does not hold its allocator across a fork, as the C library does. A child then
 * hangs in malloc if another thread was in it. So these stand in front of it, and keep forks out. */
static pthread_rwlock_t malloc_lock = PTHREAD_RWLOCK_INITIALIZER;

static void leave_malloc(void) {
    pthread_rwlock_unlock(&malloc_lock);
}

static void empty_malloc(void) {
    pthread_rwlock_wrlock(&malloc_lock);
}

static void reset_malloc(void) {
    pthread_rwlock_init(&malloc_lock, NULL);
}

/* Before any heap's hook, so that this one is the nearest to the fork. */
__attribute__((constructor)) static void guard_malloc(void) {
    pthread_atfork(empty_malloc, leave_malloc, reset_malloc);
}

#define GUARD(name, parameters, arguments)                                                                   \
    void *__interceptor_##name parameters;                                                                   \
    __attribute__((visibility("default"))) void *name parameters {                                           \
        pthread_rwlock_rdlock(&malloc_lock);                                                                 \
        void *result = __interceptor_##name arguments;                                                       \
        leave_malloc();                                                                                      \
        return result;                                                                                       \
    }

GUARD(malloc, (size_t bytes), (bytes))
GUARD(calloc, (size_t count, size_t bytes), (count, bytes))
GUARD(realloc, (void *block, size_t bytes), (block, bytes))
GUARD(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))

void __interceptor_free(void *block);
__attribute__((visibility("default"))) void free(void *block) {
    pthread_rwlock_rdlock(&malloc_lock);
    __interceptor_free(block);
    leave_malloc();
}
#endif
