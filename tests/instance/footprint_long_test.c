/* How much of a limit a program can use, and what a heap takes from the system. */
#include "core/heap/space.h"
#include "tests/support/fixture.h"
#include "tests/support/process.h"

#include <stdio.h>
#include <string.h>

enum { LIMIT_MEGABYTES = UNDER_SANITIZER ? 96 : 256, MIN_FILL_PERCENT = 85 };

static void check_fill(const struct fixture *f, const char *what, size_t live_bytes, size_t baseline_bytes) {
    size_t limit_bytes = MEGABYTES(LIMIT_MEGABYTES),
           resident_bytes = process_resident_bytes() - baseline_bytes;
    print_message("%s: %.1f%% of %d MB, with %zu MB resident\n", what,
                  100.0 * (double)live_bytes / (double)limit_bytes, LIMIT_MEGABYTES, resident_bytes >> 20);
    assert_says(harrow_last_error(f->thread), "HeapHardLimit");
    assert_in_range(live_bytes, limit_bytes / 100 * MIN_FILL_PERCENT, limit_bytes);
    assert_in_range(fixture_stats(f).peak_committed_bytes, live_bytes, limit_bytes);
    if (!UNDER_SANITIZER)
        assert_in_range(resident_bytes, live_bytes, limit_bytes);
}

/* Returns the length of the list that it leaves in `*root`. */
static size_t fill_with_nodes(struct fixture *f, void **root) {
    size_t length = 0;
    for (struct node *node; (node = harrow_new(f->thread, f->node_type)); *root = node) {
        node->left = *root;
        node->value = ++length;
    }
    assert_true(list_is_intact(*root, length));
    return length;
}

static size_t fill_with_arrays(struct fixture *f, void **root) {
    *root = new_references(f, LIMIT_MEGABYTES);
    size_t count = 0;
    for (void *array; (array = harrow_new_array(f->thread, harrow_byte_array_type(f->heap), MEGABYTES(1)));) {
        memset(harrow_elements(array), 1, MEGABYTES(1));
        harrow_store(f->thread, (void **)harrow_elements(*root) + count++, array);
    }
    return count;
}

/* Keeps the nodes whose values are multiples of `period`, and numbers them anew. */
static void thin_out(struct fixture *f, void **root, size_t period) {
    struct node *last_kept = NULL, *node = *root;
    for (*root = NULL; node; node = node->left) {
        if (node->value % period)
            continue;
        node->value /= period;
        if (last_kept)
            harrow_store(f->thread, &last_kept->left, node);
        else
            *root = node;
        last_kept = node;
    }
    if (last_kept)
        harrow_store(f->thread, &last_kept->left, NULL);
}

static void fill_by_turns(void **state, size_t kept_period) {
    if (UNDER_TSAN)
        skip(); /* it would take minutes */
    char settings[64];
    snprintf(settings, sizeof settings, "HeapHardLimit=%dMB", LIMIT_MEGABYTES);
    struct fixture *f = fixture_start(state, settings);
    size_t baseline_bytes = process_resident_bytes();
    size_t node_count = fill_with_nodes(f, &f->roots[0]);
    check_fill(f, "small objects", node_count * NODE_BYTES, baseline_bytes);

    thin_out(f, &f->roots[0], kept_period);
    check_fill(f, "1 MB arrays", MEGABYTES(fill_with_arrays(f, &f->roots[1])), baseline_bytes);

    f->roots[1] = NULL;
    check_fill(f, "small objects again", fill_with_nodes(f, &f->roots[1]) * NODE_BYTES, baseline_bytes);
    assert_true(list_is_intact(f->roots[0], node_count / kept_period));
}

static void small_and_large_objects_each_fill_the_limit(void **state) {
    fill_by_turns(state, SIZE_MAX);
}

static void scattered_survivors_do_not_hold_their_regions(void **state) {
    fill_by_turns(state, 1000);
}

static void scattered_pins_do_not_hold_their_regions(void **state) {
    enum { PIN_COUNT = UNDER_TSAN ? 25 : 500 };
    struct fixture *f = fixture_start(state, "");
    harrow_handle *pins[PIN_COUNT];
    void *addresses[PIN_COUNT];
    for (size_t i = 0; i < PIN_COUNT; i++) {
        for (size_t filler = 0; filler < MEGABYTES(4) / KILOBYTES(1); filler++)
            addresses[i] = new_bytes(f, KILOBYTES(1));
        *(size_t *)harrow_elements(addresses[i]) = i;
        pins[i] = harrow_handle_new(f->thread, HARROW_HANDLE_PINNED, addresses[i]);
    }
    size_t peak_bytes = fixture_stats(f).peak_committed_bytes, resident_bytes = process_resident_bytes();
    print_message("%d pins: at most %zu MB committed, %zu MB resident\n", PIN_COUNT, peak_bytes >> 20,
                  resident_bytes >> 20);
    assert_in_range(peak_bytes, 0, MEGABYTES(64));
    if (!UNDER_SANITIZER)
        assert_in_range(resident_bytes, 0, MEGABYTES(64));
    for (size_t i = 0; i < PIN_COUNT; i++) {
        assert_ptr_equal(harrow_handle_get(pins[i]), addresses[i]);
        assert_int_equal(*(size_t *)harrow_elements(addresses[i]), i);
        harrow_handle_free(pins[i]);
    }
}

static void an_array_of_3_gib_is_traced_to_its_end(void **state) {
    if (UNDER_SANITIZER)
        skip(); /* its shadow would take gigabytes */
    const size_t bytes = MEGABYTES(3072), length = bytes / sizeof(void *);
    struct fixture *f = fixture_start(state, "");
    f->roots[0] = new_bytes(f, bytes);
    assert_int_equal(harrow_length(f->roots[0]), bytes);
    ((char *)harrow_elements(f->roots[0]))[bytes - 1] = 1;
    f->roots[0] = NULL;
    collect(f, 2, HARROW_COLLECT_FORCED);

    f->roots[0] = new_references(f, length);
    assert_null(((void **)harrow_elements(f->roots[0]))[length - 1]);
    build_list(f, &f->roots[1], 100);
    harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + length - 1, f->roots[1]);
    f->roots[1] = NULL;
    for (int generation = 0; generation <= 2; generation++) {
        collect(f, generation, HARROW_COLLECT_COMPACTING);
        make_garbage(f, MEGABYTES(1));
        assert_true(list_is_intact(((void **)harrow_elements(f->roots[0]))[length - 1], 100));
    }
    assert_in_range(fixture_stats(f).large_bytes, bytes, bytes + MEGABYTES(1));
    f->roots[0] = NULL;
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    assert_in_range(fixture_stats(f).committed_bytes, 0, MEGABYTES(32));
}

/* A hole that split a mapping would, at 65,530 of them, make every mmap in the process fail. */
static void returning_alternate_blocks_adds_no_mappings(void **state) {
    enum { BLOCK_COUNT = UNDER_SANITIZER ? 64 : 400, BLOCK_LENGTH = 2 * GRANULE_BYTES };
    struct fixture *f = fixture_start(state, "");
    harrow_handle *pins[BLOCK_COUNT];
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        pins[i] = harrow_handle_new(f->thread, HARROW_HANDLE_PINNED, new_bytes(f, BLOCK_LENGTH));
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    size_t mapping_count = process_mapping_count(), committed_bytes = fixture_stats(f).committed_bytes;

    for (size_t i = 0; i < BLOCK_COUNT; i += 2)
        harrow_handle_free(pins[i]);
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    print_message("%d holes: %zu mappings, then %zu\n", BLOCK_COUNT / 2, mapping_count,
                  process_mapping_count());
    assert_in_range(fixture_stats(f).committed_bytes, 0, committed_bytes - BLOCK_COUNT / 2 * GRANULE_BYTES);
    /* A collector thread that starts late has a stack, and perhaps an arena of malloc's. */
    assert_in_range(process_mapping_count(), 0, mapping_count + BLOCK_COUNT / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(small_and_large_objects_each_fill_the_limit),
        ON_BOTH_BACKENDS(scattered_survivors_do_not_hold_their_regions),
        ON_BOTH_BACKENDS(scattered_pins_do_not_hold_their_regions),
        ON_BOTH_BACKENDS(an_array_of_3_gib_is_traced_to_its_end),
        ON_BOTH_BACKENDS(returning_alternate_blocks_adds_no_mappings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
