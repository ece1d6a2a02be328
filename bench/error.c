/* Formats error messages. No state; any thread. */
#include "bench/error.h"

#include <stdarg.h>
#include <stdio.h>

bool fail_with(harrow_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}
