/* Meeting the hard limit, and recovering from it. */
#include "core/heap/object.h"
#include "tests/support/fixture.h"

static void *try_bytes(struct fixture *f, size_t length) {
    return harrow_new_array(f->thread, harrow_byte_array_type(f->heap), length);
}

static void out_of_memory_is_explained_and_can_be_recovered_from(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=64MB");
    build_list(f, &f->roots[0], 1000);
    f->roots[1] = new_bytes(f, MEGABYTES(40));
    assert_null(try_bytes(f, 30000000 - sizeof(harrow_array) - HEADER_BYTES));
    assert_says(harrow_last_error(f->thread), "a request for 30000000 bytes");
    assert_says(harrow_last_error(f->thread), "the limit of 67108864 bytes (HeapHardLimit)");

    harrow_collection_info last = {.size = sizeof last};
    assert_true(harrow_get_last_collection(f->heap, HARROW_COLLECTION_ANY, &last));
    assert_int_equal(last.generation, 2);
    assert_true(last.compacted);
    assert_string_equal(last.reason, "no_memory");

    f->roots[1] = NULL;
    new_bytes(f, MEGABYTES(50));
    assert_true(list_is_intact(f->roots[0], 1000));
}

static void sizes_that_overflow_are_refused_without_a_collection(void **state) {
    static const struct {
        size_t element_bytes, length;
        const char *reason;
    } cases[] = {
        {1, SIZE_MAX, "the most is"},
        {1, SIZE_MAX - 23, "the most is"}, /* 0 bytes with the header, in 64 bits */
        {1, (size_t)1 << 32, "the most is"},
        {8, ((size_t)1 << 61) + 1, "the most is"},   /* 8 bytes, in 64 bits */
        {8, ((size_t)1 << 29) + 1, "out of memory"}, /* and in 32 */
        {65535, UINT32_MAX, "out of memory"},
    };
    struct fixture *f = fixture_start(state, "RegionRange=1GB");
    new_node(f, 1); /* so that the inline path has room, and must refuse by itself */
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        harrow_type_spec spec = {
            .size = sizeof spec, .name = "row", .bytes = cases[i].element_bytes, .flags = HARROW_TYPE_ARRAY};
        const harrow_type *type = harrow_define_type(f->heap, &spec, NULL);
        assert_null(harrow_new_array(f->thread, type, cases[i].length));
        assert_says(harrow_last_error(f->thread), cases[i].reason);
        assert_null(harrow_new_pinned_array(f->thread, type, cases[i].length));
        assert_says(harrow_last_error(f->thread), cases[i].reason);
    }
    assert_says(harrow_last_error(f->thread), "RegionRange");
    assert_int_equal(fixture_stats(f).collections[0], 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(out_of_memory_is_explained_and_can_be_recovered_from),

        ON_BOTH_BACKENDS(sizes_that_overflow_are_refused_without_a_collection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
