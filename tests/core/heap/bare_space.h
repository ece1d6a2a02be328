/* A space with no collector over it, as a test's state. */
#ifndef TESTS_CORE_HEAP_BARE_SPACE_H
#define TESTS_CORE_HEAP_BARE_SPACE_H

#include "core/heap/large.h"
#include "tests/support/testing.h"

#include <stdlib.h>

static inline int create_bare_space(void **state) {
    struct space *space = *state = aligned_alloc(_Alignof(struct space), sizeof *space);
    if (!space || !space_create(space, MEGABYTES(256), 1, NULL, 0, HUGE_PAGES_WHERE_DENSE))
        return -1;
    space->is_paused = true; /* there is no program to stop */
    return 0;
}

static inline int destroy_bare_space(void **state) {
    large_destroy(*state);
    space_destroy(*state);
    free(*state);
    return 0;
}

#define IN_BARE_SPACE(test) cmocka_unit_test_setup_teardown(test, create_bare_space, destroy_bare_space)

#endif
