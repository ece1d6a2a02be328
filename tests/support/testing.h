/* cmocka, after the headers that it needs, and the units that tests count in. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define KILOBYTES(count) ((size_t)(count) << 10)
#define MEGABYTES(count) ((size_t)(count) << 20)

#endif
