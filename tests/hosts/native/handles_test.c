/* What each kind of handle keeps alive, and when it is cleared. */
#include "tests/support/watch.h"

/* Gen0 has room for all that a test allocates, so objects move only when it collects. */
static const char settings[] = "Verify=true Gen0Size=16MB";

static void a_strong_handle_follows_its_object_until_it_is_set_or_freed(void **state) {
    struct fixture *f = fixture_start(state, settings);
    harrow_handle *handle = new_handle(f, HARROW_HANDLE_STRONG, new_node(f, 1));
    for (int generation = 0; generation <= 2; generation++) {
        collect(f, generation, HARROW_COLLECT_COMPACTING);
        assert_true(list_is_intact(harrow_handle_get(handle), 1));
    }
    harrow_handle_set(handle, new_node(f, 2));
    for (int generation = 0; generation <= 2; generation++)
        collect(f, generation, HARROW_COLLECT_FORCED);
    assert_int_equal(((struct node *)harrow_handle_get(handle))->value, 2);
    assert_int_equal(fixture_object_bytes(f), NODE_BYTES);
    harrow_handle_free(handle);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void a_pinned_handle_holds_an_object_with_references_in_place(void **state) {
    struct fixture *f = fixture_start(state, settings);
    make_garbage(f, KILOBYTES(4));
    build_list(f, &f->roots[0], 2);
    struct node *pinned = f->roots[0], *neighbour = pinned->left;
    harrow_handle *handle = new_handle(f, HARROW_HANDLE_PINNED, pinned);
    f->roots[0] = NULL;
    for (int i = 0; i < 4; i++) {
        collect(f, 2, HARROW_COLLECT_COMPACTING);
        assert_ptr_equal(harrow_handle_get(handle), pinned);
        assert_int_equal(harrow_generation_of(f->thread, pinned), 0);
        assert_true(list_is_intact(pinned, 2));
    }
    assert_ptr_not_equal(pinned->left, neighbour);
    f->roots[0] = pinned;
    harrow_handle_free(handle);
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    assert_ptr_not_equal(f->roots[0], pinned);
    assert_true(list_is_intact(f->roots[0], 2));
}

static void a_weak_handle_is_cleared_by_a_collection_of_its_objects_generation(void **state) {
    struct fixture *f = fixture_start(state, settings);
    for (harrow_handle_kind kind = HARROW_HANDLE_SHORT_WEAK; kind <= HARROW_HANDLE_DEPENDENT; kind++) {
        for (int generation = 0; generation <= 2; generation++) {
            harrow_handle *handle = new_handle(f, kind, f->roots[0] = new_node(f, 1));
            for (int younger = 0; younger < generation; younger++)
                collect(f, younger, HARROW_COLLECT_FORCED);
            assert_ptr_equal(harrow_handle_get(handle), f->roots[0]);
            f->roots[0] = NULL;
            for (int collected = 0; collected <= generation; collected++) {
                assert_true(list_is_intact(harrow_handle_get(handle), 1));
                collect(f, collected, HARROW_COLLECT_FORCED);
            }
            assert_null(harrow_handle_get(handle));
        }
    }
}

static void handles_leave_alone_what_is_no_reference(void **state) {
    static uint64_t outside;
    struct fixture *f = fixture_start(state, settings);
    void *const values[] = {NULL, &outside, (char *)new_node(f, 1) + 1};
    for (harrow_handle_kind kind = HARROW_HANDLE_STRONG; kind <= HARROW_HANDLE_DEPENDENT; kind++) {
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            harrow_handle *handle = new_handle(f, kind, values[i]);
            collect(f, 0, HARROW_COLLECT_FORCED);
            collect(f, 2, HARROW_COLLECT_COMPACTING);
            assert_ptr_equal(harrow_handle_get(handle), values[i]);
        }
    }
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void misuse_is_refused(void **state) {
    struct fixture *f = fixture_start(state, settings);
    assert_null(harrow_handle_new(f->thread, HARROW_HANDLE_DEPENDENT + 1, NULL));
    harrow_handle *handle = new_handle(f, HARROW_HANDLE_STRONG, NULL);
    assert_false(harrow_handle_set_dependent(handle, new_node(f, 1)));
    assert_null(harrow_handle_get_dependent(handle));
    harrow_handle_free(NULL);
}

/* ---- Dependent handles ---- */

static void assert_cleared(const harrow_handle *pair) {
    assert_null(harrow_handle_get(pair));
    assert_null(harrow_handle_get_dependent(pair));
}

static void a_dependent_does_not_keep_its_key(void **state) {
    struct fixture *f = fixture_start(state, settings);
    for (int generation = 0; generation <= 2; generation++) {
        build_list(f, &f->roots[0], 2);
        struct node *dependent = f->roots[0];
        harrow_handle *pointing_back = new_dependent_handle(f, dependent->left, dependent);
        f->roots[0] = new_node(f, 1);
        harrow_handle *rooted = new_dependent_handle(f, new_node(f, 2), f->roots[0]);
        collect(f, generation, HARROW_COLLECT_FORCED);
        assert_cleared(pointing_back);
        assert_cleared(rooted);
        assert_true(list_is_intact(f->roots[0], 1));
    }
}

static void a_dead_old_key_keeps_a_new_dependent_until_a_full_collection(void **state) {
    struct fixture *f = fixture_start(state, settings);
    harrow_handle *pair = new_dependent_handle(f, f->roots[0] = new_node(f, 2), NULL);
    make_old(f);
    f->roots[0] = NULL;
    assert_true(harrow_handle_set_dependent(pair, new_node(f, 1)));
    for (int generation = 0; generation <= 2; generation++) {
        assert_true(list_is_intact(harrow_handle_get_dependent(pair), 1));
        collect(f, generation, HARROW_COLLECT_FORCED);
    }
    assert_cleared(pair);
    assert_int_equal(fixture_object_bytes(f), 0);
}

/* Each link's dependent is the next link's key. Roots the first key, and returns the last link. */
static harrow_handle *build_chain(struct fixture *f, size_t length, bool last_link_first) {
    void **keys = harrow_elements(new_references(f, length + 1));
    for (size_t i = 0; i <= length; i++)
        harrow_store(f->thread, &keys[i], new_node(f, i));
    harrow_handle *last = NULL;
    for (size_t made = 0; made < length; made++) {
        size_t i = last_link_first ? length - 1 - made : made;
        harrow_handle *link = new_dependent_handle(f, keys[i], keys[i + 1]);
        last = i == length - 1 ? link : last;
    }
    f->roots[0] = keys[0];
    for (size_t i = 0; i <= length; i++)
        harrow_store(f->thread, &keys[i], NULL); /* a large array is old, so it would keep them */
    return last;
}

static void check_chain(void **state, size_t length, bool last_link_first) {
    struct fixture *f = fixture_start(state, settings);
    harrow_handle *last = build_chain(f, length, last_link_first);
    for (int generation = 0; generation <= 2; generation++) {
        collect(f, generation, HARROW_COLLECT_COMPACTING);
        assert_int_equal(((struct node *)harrow_handle_get_dependent(last))->value, length);
    }
    assert_int_equal(fixture_object_bytes(f), (length + 1) * NODE_BYTES);
    f->roots[0] = NULL;
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_cleared(last);
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void a_chain_lives_and_dies_with_its_first_key(void **state) {
    check_chain(state, 1000, false);
}

static void a_long_chain_made_last_link_first_resolves(void **state) {
    check_chain(state, 100000, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(a_strong_handle_follows_its_object_until_it_is_set_or_freed),
        ON_BOTH_BACKENDS(a_pinned_handle_holds_an_object_with_references_in_place),
        ON_BOTH_BACKENDS(a_weak_handle_is_cleared_by_a_collection_of_its_objects_generation),
        ON_BOTH_BACKENDS(handles_leave_alone_what_is_no_reference),
        ON_WORKSTATION(misuse_is_refused),
        ON_BOTH_BACKENDS(a_dependent_does_not_keep_its_key),
        ON_BOTH_BACKENDS(a_dead_old_key_keeps_a_new_dependent_until_a_full_collection),
        ON_BOTH_BACKENDS(a_chain_lives_and_dies_with_its_first_key),
        ON_BOTH_BACKENDS(a_long_chain_made_last_link_first_resolves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
