/* Bad arguments are refused with a reason, and change nothing. */
#include "tests/support/child.h"
#include "tests/support/fixture.h"

#include <string.h>

static void bad_type_specs(void **state) {
    static const struct {
        size_t bytes, count, offsets[2];
        unsigned flags;
        const char *reason;
    } cases[] = {
        {4, 0, {0}, 0, "must cover a harrow_object"},
        {(size_t)1 << 31, 0, {0}, 0, "under 2 GiB"},
        {24, 0, {0}, 1u << 30, "flags"},
        {24, 1, {0}, 0, "offset 0"},
        {24, 1, {12}, 0, "not 8-aligned"},
        {24, 1, {24}, 0, "past the end"},
        {24, 1, {SIZE_MAX - 7}, 0, "past the end"},
        {24, 2, {8, 8}, 0, "twice"},
        {8, 2, {0, 8}, HARROW_TYPE_ARRAY, "more references than fit"},
        {0, 0, {0}, HARROW_TYPE_ARRAY, "1 to 65535"},
        {65536, 0, {0}, HARROW_TYPE_ARRAY, "1 to 65535"},
        {12, 1, {0}, HARROW_TYPE_ARRAY, "multiple of 8"},
    };
    struct fixture *f = fixture_start(state, "");
    harrow_error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        harrow_type_spec spec = {.size = sizeof spec,
                                 .name = "broken",
                                 .bytes = cases[i].bytes,
                                 .reference_offsets = cases[i].offsets,
                                 .reference_count = cases[i].count,
                                 .flags = cases[i].flags};
        assert_null(harrow_define_type(f->heap, &spec, NULL));
        assert_null(harrow_define_type(f->heap, &spec, &error));
        assert_says(error.message, "broken");
        assert_says(error.message, cases[i].reason);
    }
    harrow_type_spec no_offsets = {.size = sizeof no_offsets, .bytes = 24, .reference_count = 1};
    assert_null(harrow_define_type(f->heap, &no_offsets, &error));
    assert_says(error.message, "is NULL");
}

/* Each struct lies in more memory than it needs, which must stay as it was. */
static void give_wrong_sizes(void **state) {
    struct fixture *f = fixture_start(state, "");
    collect(f, 0, HARROW_COLLECT_FORCED);
    union {
        size_t size;
        harrow_type_spec spec;
        harrow_format format;
        harrow_stats stats;
        harrow_collection_info info;
        char bytes[1024];
    } given, before;
    for (size_t size = 0; size <= sizeof given; size += 4) {
        harrow_error error;
        given.spec = (harrow_type_spec){size, .bytes = 24};
        assert_int_equal(harrow_define_type(f->heap, &given.spec, &error) != NULL, size == sizeof given.spec);
        if (size != sizeof given.spec)
            assert_says(error.message, "harrow_type_spec's size field");
        given.format = (harrow_format){.size = size};
        if (size != sizeof given.format) {
            assert_null(harrow_create_with_format(NULL, &given.format, &error));
            assert_says(error.message, "harrow_format's size field");
        }
    }
    const ptrdiff_t mistakes[] = {-8, 8, 512};
    memset(&given, 0x5A, sizeof given);
    for (size_t i = 0; i <= COUNT_OF(mistakes); i++) {
        given.size = i < COUNT_OF(mistakes) ? sizeof given.stats + (size_t)mistakes[i] : 0;
        before = given;
        assert_false(harrow_get_stats(f->heap, &given.stats));
        assert_memory_equal(given.bytes, before.bytes, sizeof given);
        given.size = i < COUNT_OF(mistakes) ? sizeof given.info + (size_t)mistakes[i] : 0;
        before = given;
        assert_false(harrow_get_last_collection(f->heap, HARROW_COLLECTION_ANY, &given.info));
        assert_memory_equal(given.bytes, before.bytes, sizeof given);
    }
}

static void bad_sizes(void **state) {
    struct child_outcome outcome = run_in_child(give_wrong_sizes, state);
    assert_int_equal(outcome.status, 0);
    assert_says(outcome.errors, "harrow_stats's size field");
    assert_says(outcome.errors, "harrow_collection_info's size field");
}

static void bad_allocations(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=32MB");
    const harrow_type *bytes = harrow_byte_array_type(f->heap);
    new_node(f, 1); /* so that the inline path has room, and must refuse by itself */
    assert_null(harrow_new(f->thread, bytes));
    assert_says(harrow_last_error(f->thread), "needs a length");
    assert_null(harrow_new_array(f->thread, f->node_type, 1));
    assert_says(harrow_last_error(f->thread), "not an array type");
    assert_null(harrow_new_array(f->thread, bytes, SIZE_MAX));
    assert_says(harrow_last_error(f->thread), "the most is");
    assert_null(harrow_new_array(f->thread, bytes, MEGABYTES(32)));
    assert_says(harrow_last_error(f->thread), "HeapHardLimit");
    assert_int_equal(harrow_length(new_bytes(f, 0)), 0);
}

static void bad_copies(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=8MB");
    void *to = new_bytes(f, 4), *from = new_bytes(f, 8), *references = new_references(f, 8);
    struct node *node = new_node(f, 1);
    memcpy(harrow_elements(from), "abcdefgh", 8);
    assert_false(harrow_copy(f->thread, to, 0, references, 0, 1));
    assert_false(harrow_copy(f->thread, node, 0, node, 0, 0));
    assert_says(harrow_last_error(f->thread), "two arrays of one type");
    assert_false(harrow_copy(f->thread, to, 1, from, 0, 4));
    assert_false(harrow_copy(f->thread, to, 0, from, 5, 4));
    assert_false(harrow_copy(f->thread, to, 5, from, 0, 0));
    assert_false(harrow_copy(f->thread, to, 1, from, 1, SIZE_MAX));
    assert_says(harrow_last_error(f->thread), "passes the end");
    assert_true(harrow_copy(f->thread, to, 4, from, 8, 0));
    assert_memory_equal(harrow_elements(to), "\0\0\0\0", 4);
    assert_true(harrow_copy(f->thread, to, 0, from, 4, 4));
    assert_memory_equal(harrow_elements(to), "efgh", 4);
}

static void bad_collections(void **state) {
    struct fixture *f = fixture_start(state, "");
    assert_false(harrow_collect(f->thread, -1, HARROW_COLLECT_FORCED));
    assert_false(harrow_collect(f->thread, 0, 1u << 30));
    assert_false(harrow_collect(f->thread, 1, HARROW_COLLECT_AGGRESSIVE));
    assert_false(harrow_collect(f->thread, 2, HARROW_COLLECT_AGGRESSIVE | HARROW_COLLECT_OPTIMIZED));
    collect(f, 2, HARROW_COLLECT_OPTIMIZED);
    assert_int_equal(fixture_stats(f).collections[0], 0);
    collect(f, 99, HARROW_COLLECT_FORCED);
    assert_int_equal(fixture_stats(f).collections[2], 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_WORKSTATION(bad_type_specs), ON_WORKSTATION(bad_sizes),         ON_BOTH_BACKENDS(bad_allocations),
        ON_WORKSTATION(bad_copies),     ON_BOTH_BACKENDS(bad_collections),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
