/* See messages.h. */
#include "os/messages.h"

#include "os/signals.h"
#include "os/work.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void report(const char *format, va_list arguments) {
    char line[1024];
    (void)vsnprintf(line, sizeof line, format, arguments);
    struct write_signals signals = write_signals_hold();
    (void)fprintf(stderr, "harrow: %s\n", line);
    write_signals_discard(&signals);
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
