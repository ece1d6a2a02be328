/* The most time held in a window is what counting every slice of every window gives. */
#include "core/observe/utilisation.h"
#include "tests/support/fixture.h"

#include <stdlib.h>

static void it_agrees_with_counting(void **state) {
    enum { SLICE_NS = 100 * NS_PER_US, SLICES = 30000 };
    (void)state;
    for (unsigned seed = 1; seed <= 20; seed++) {
        struct utilisation *utilisation = calloc(1, sizeof *utilisation);
        bool is_held[SLICES] = {0};
        unsigned random = seed;
        for (size_t end = 100; end < SLICES; end += 1 + (size_t)rand_r(&random) % (4 * seed)) {
            size_t start = end - 1 - (size_t)rand_r(&random) % seed;
            for (size_t i = start; i < end; i++)
                is_held[i] = true;
            utilisation_add(utilisation, start * SLICE_NS, end * SLICE_NS);
        }
        for (unsigned window = 0; window < WINDOW_COUNT; window++) {
            size_t width = window_ns(window) / SLICE_NS, held = 0, most = 0;
            for (size_t i = 0; i < SLICES; i++) {
                held += is_held[i];
                held -= i >= width && is_held[i - width];
                most = held > most ? held : most;
            }
            assert_int_equal(utilisation->most_held_ns[window], most * SLICE_NS);
        }
        free(utilisation);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_agrees_with_counting)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
