/* See messages.h. */
#include "os/messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void report(const char *format, va_list arguments) {
    char line[1024];
    (void)vsnprintf(line, sizeof line, format, arguments);
    (void)fprintf(stderr, "harrow: %s\n", line);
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

bool fail_with(harrow_error *error, const char *format, ...) {
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
    }
    return false;
}
