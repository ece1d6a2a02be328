/* cmocka, after the headers that it needs, and the units that tests count in. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define KILOBYTES(count) ((size_t)(count) << 10)
#define MEGABYTES(count) ((size_t)(count) << 20)

static inline void assert_says(const char *message, const char *words) {
    if (!strstr(message, words))
        fail_msg("\"%s\" does not say \"%s\"", message, words);
}

#endif
