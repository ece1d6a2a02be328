/* See log.h. */
#include "daemon/log.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void log_line(const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *at = line; *at; at++)
        *at = iscntrl((unsigned char)*at) ? '?' : *at;
    fprintf(stderr, "harrowd: %s\n", line);
}
