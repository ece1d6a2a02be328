/* See messages.h. */
#include "os/messages.h"

#include "os/work.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void report(const char *format, va_list arguments) {
    char line[1024];
    (void)vsnprintf(line, sizeof line, format, arguments);
    sigset_t broken_pipe, previous;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    /* A message of ours must not kill a program whose standard error is a closed pipe. */
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &previous);
    if (fprintf(stderr, "harrow: %s\n", line) < 0 && errno == EPIPE && !sigismember(&previous, SIGPIPE))
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void report_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
}

void report_fatal(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(format, arguments);
    va_end(arguments);
    abort();
}

static THREAD_LOCAL harrow_error last_failure;

/* An argument may be the message that is being replaced. */
bool fail_with(harrow_error *error, const char *format, ...) {
    harrow_error failure = {""};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(failure.message, sizeof failure.message, format, arguments);
    va_end(arguments);
    own(last_failure) = failure;
    if (error)
        *error = failure;
    return false;
}

const char *last_failure_message(void) {
    return own(last_failure).message;
}
