/* Meeting the hard limit, recovering from it, and changing it. */
#include "hosts/native/native.h"
#include "instance/retune.h"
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

struct limit_change {
    struct instance *instance;
    struct settings settings;
    struct config_error error;
    bool is_made;
};

static void retune(void *argument) {
    struct limit_change *change = argument;
    change->is_made = retune_settings(change->instance, &change->settings, &change->error);
}

static struct limit_change change_limit(struct fixture *f, const char *limit) {
    struct limit_change change = {.instance = &f->heap->instance};
    assert_true(
        settings_set(&change.settings, "HeapHardLimit", limit, SOURCE_OVERRIDE, "test", &change.error));
    instance_exclusively(change.instance, retune, &change);
    settings_release(&change.settings);
    return change;
}

static void raising_the_limit_lets_a_big_array_through(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=64MB");
    assert_null(try_bytes(f, MEGABYTES(100)));
    assert_true(change_limit(f, "128MB").is_made);
    assert_int_equal(fixture_stats(f).limit_bytes, MEGABYTES(128));
    f->roots[0] = new_bytes(f, MEGABYTES(100));
    assert_null(try_bytes(f, MEGABYTES(30)));
    assert_says(harrow_last_error(f->thread), "the limit of 134217728 bytes");
}

static void the_limit_is_lowered_only_as_far_as_the_live_objects_allow(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=128MB");
    f->roots[0] = new_bytes(f, MEGABYTES(100));
    struct limit_change refused = change_limit(f, "64MB");
    assert_false(refused.is_made);
    assert_says(refused.error.message, "that the heap needs now");
    assert_int_equal(fixture_stats(f).limit_bytes, MEGABYTES(128));

    f->roots[0] = NULL;
    assert_true(change_limit(f, "64MB").is_made);
    assert_in_range(fixture_stats(f).committed_bytes, 0, MEGABYTES(64));
    assert_null(try_bytes(f, MEGABYTES(100)));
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
        ON_BOTH_BACKENDS(raising_the_limit_lets_a_big_array_through),
        ON_BOTH_BACKENDS(the_limit_is_lowered_only_as_far_as_the_live_objects_allow),
        ON_BOTH_BACKENDS(sizes_that_overflow_are_refused_without_a_collection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
