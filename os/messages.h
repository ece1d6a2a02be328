/* Everything that the library says to people: a line on standard error, or the reason for a failed call.
 * Any thread may enter. */
#ifndef OS_MESSAGES_H
#define OS_MESSAGES_H

#include <harrow/base.h>

__attribute__((format(printf, 1, 2))) void report_warning(const char *format, ...);

/* Ends the process: the heap can no longer be trusted. */
__attribute__((format(printf, 1, 2), __noreturn__)) void report_fatal(const char *format, ...);

/* Keeps the message as the calling thread's last, copies it to `error` unless that is NULL, and returns
 * false. So a failure is one statement. */
__attribute__((format(printf, 2, 3))) bool fail_with(harrow_error *error, const char *format, ...);

/* The same for a function that returns a pointer. */
#define null_with(...) (fail_with(__VA_ARGS__), (void *)NULL)

const char *last_failure_message(void);

#endif
