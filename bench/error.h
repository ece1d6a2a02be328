/* Reporting a failure through a harrow_error. No state; any thread. */
#ifndef BENCH_ERROR_H
#define BENCH_ERROR_H

#include <harrow/base.h>

/* Writes the message and returns false, so that a failure is one statement. */
bool fail_with(harrow_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
