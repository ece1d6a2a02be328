/* No phase recurses on the heap's shape. */
#include "tests/support/fixture.h"

#ifdef __SANITIZE_THREAD__
enum { LENGTH = 500 * 1000 }; /* the full length would take minutes, and shows no more races */
#else
enum { LENGTH = 10 * 1000 * 1000 };
#endif

static void a_long_list_survives_and_is_then_freed(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=16MB Gen1Size=1GB Gen2Size=1GB");
    build_list(f, &f->roots[0], LENGTH);
    collect(f, 1, HARROW_COLLECT_FORCED);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_true(list_is_intact(f->roots[0], LENGTH));
    assert_int_equal(fixture_object_bytes(f), (size_t)LENGTH * NODE_BYTES);

    f->roots[0] = NULL;
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    assert_int_equal(fixture_object_bytes(f), 0);
    assert_true(fixture_stats(f).committed_bytes < MEGABYTES(32));
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_BOTH_BACKENDS(a_long_list_survives_and_is_then_freed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
