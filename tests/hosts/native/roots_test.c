/* Each kind of root keeps its object alive while it is registered, and no longer. */
#include "os/atomics.h"
#include "tests/support/fixture.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { LENGTH = 10 };

/* Moves the list by copying and then by sliding, over an older one that dies. */
static void check_root_follows(struct fixture *f, void **root) {
    build_list(f, &f->roots[0], 1000);
    collect(f, 1, HARROW_COLLECT_FORCED);
    collect(f, 1, HARROW_COLLECT_FORCED);
    build_list(f, root, LENGTH);
    for (int generation = 0; generation <= 2; generation++) {
        void *before = *root;
        if (generation == 2)
            f->roots[0] = NULL;
        collect(f, generation, HARROW_COLLECT_COMPACTING);
        assert_true(list_is_intact(*root, LENGTH));
        /* In server mode the two lists may have gone to different workers. */
        if (generation < 2 || !f->server)
            assert_ptr_not_equal(*root, before);
    }
}

static size_t live_nodes(struct fixture *f) {
    collect(f, 2, HARROW_COLLECT_FORCED);
    return fixture_object_bytes(f) / NODE_BYTES;
}

static void frames(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    void *outer_slot = NULL, *inner_slots[2] = {0};
    harrow_frame outer, inner;
    harrow_push_frame(f->thread, &outer, &outer_slot, 1);
    harrow_push_frame(f->thread, &inner, inner_slots, 2);
    check_root_follows(f, &inner_slots[1]);
    outer_slot = new_node(f, 1);
    assert_int_equal(live_nodes(f), LENGTH + 1);
    harrow_pop_frame(f->thread, &outer); /* as after a longjmp past the inner one */
    assert_int_equal(live_nodes(f), 0);
}

static void globals(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    void *root = NULL;
    assert_true(harrow_add_roots(f->thread, &root, 1));
    check_root_follows(f, &root);
    harrow_remove_roots(f->thread, &root);
    assert_int_equal(live_nodes(f), 0);
}

static void report_exactly(harrow_root_visitor *visitor, void *slot) {
    harrow_visit_roots(visitor, slot, 1);
}

static void callbacks(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    void *root = NULL;
    assert_true(harrow_add_root_callback(f->thread, report_exactly, &root));
    check_root_follows(f, &root);
    harrow_remove_root_callback(f->thread, report_exactly, &root);
    assert_int_equal(live_nodes(f), 0);
}

static void a_root_reported_twice_moves_once(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    assert_true(harrow_add_root_callback(f->thread, report_exactly, &f->roots[1]));
    check_root_follows(f, &f->roots[1]);
    assert_int_equal(live_nodes(f), LENGTH);
}

enum { MANY_ROOTS = 2000 };
static bool refuses_realloc; /* atomic, as is the count */
static unsigned refusal_count;

/* It takes the place of the C library's, or a sanitizer's, which may call it before it is ready itself. */
__attribute__((no_sanitize("address", "thread"))) void *realloc(void *ptr, size_t size) {
    if (load_relaxed(&refuses_realloc)) {
        add_relaxed(&refusal_count, 1);
        return NULL;
    }
    return ((void *(*)(void *, size_t))dlsym(RTLD_NEXT, "realloc"))(ptr, size);
}

/* Each backwards, and the first many times over. */
static void report_many(harrow_root_visitor *visitor, void *slots) {
    for (size_t i = MANY_ROOTS; i-- > 0;) {
        harrow_visit_roots(visitor, (void **)slots + i, 1);
        harrow_visit_roots(visitor, slots, 1);
    }
}

static void roots_reported_twice_move_once_with_no_memory(void **state) {
    static struct node *nodes[MANY_ROOTS];
    struct fixture *f = fixture_start(state, "Verify=true Gen0Size=8MB");
    for (size_t i = 0; i < MANY_ROOTS; i++) {
        new_node(f, 0); /* garbage, for the rest to slide over */
        nodes[i] = new_node(f, i);
    }
    assert_true(harrow_add_roots(f->thread, (void *)nodes, MANY_ROOTS) &&
                harrow_add_root_callback(f->thread, report_many, (void *)nodes));
    store_relaxed(&refusal_count, 0);
    store_relaxed(&refuses_realloc, true);
    collect(f, 2, HARROW_COLLECT_COMPACTING);
    store_relaxed(&refuses_realloc, false);
    assert_true(load_relaxed(&refusal_count) > 0);
    for (size_t i = 0; i < MANY_ROOTS; i++)
        assert_int_equal(nodes[i]->value, i);
}

static void values_that_are_no_references_are_left_alone(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    void *tagged = (char *)new_node(f, 1) + 1;
    f->roots[0] = tagged;
    f->roots[1] = f;
    assert_int_equal(live_nodes(f), 0);
    assert_ptr_equal(f->roots[0], tagged);
    assert_ptr_equal(f->roots[1], f);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(harrow_generation_of(f->thread, f->roots[i]), -1);
}

static void report_conservatively(harrow_root_visitor *visitor, void *word) {
    harrow_visit_conservatively(visitor, word, sizeof(void *));
}

/* The array first reaches `generation`, unless it is large and born there. */
static void check_interior_pointer(struct fixture *f, size_t length, size_t index, int generation) {
    make_garbage(f, 1000);
    f->roots[0] = new_bytes(f, length);
    for (int younger = 0; younger < generation; younger++)
        collect(f, younger, HARROW_COLLECT_FORCED);
    void *array = f->roots[0];
    char *inside = (char *)harrow_elements(array) + index;
    f->roots[0] = NULL;
    assert_true(harrow_add_root_callback(f->thread, report_conservatively, (void *)&inside));
    collect(f, 1, HARROW_COLLECT_COMPACTING);
    collect(f, 2, HARROW_COLLECT_AGGRESSIVE);
    assert_true(fixture_object_bytes(f) >= length);
    assert_int_equal(harrow_length(array), length);
    harrow_remove_root_callback(f->thread, report_conservatively, (void *)&inside);
    assert_int_equal(live_nodes(f), 0);
}

static void interior_pointers_pin_up_to_just_past_the_end(void **state) {
    static const size_t lengths[] = {16, 20000, 3000000};
    struct fixture *f = fixture_start(state, "Verify=true");
    for (int generation = 0; generation <= 2; generation++) {
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            check_interior_pointer(f, lengths[i], 3, generation);
            check_interior_pointer(f, lengths[i], lengths[i], generation);
        }
    }
}

static void locals_of_a_conservative_thread_stay_in_place(void **state) {
    struct fixture *f = fixture_start(state, "Verify=true");
    fixture_reattach(f, HARROW_ATTACH_CONSERVATIVE);
    void *list;
    build_list(f, &list, LENGTH);
    const uint64_t *value = &new_node(f, 77)->value;
    for (int generation = 0; generation <= 2; generation++) {
        collect(f, generation, HARROW_COLLECT_COMPACTING);
        make_garbage(f, KILOBYTES(100));
        assert_true(list_is_intact(list, LENGTH));
        assert_int_equal(*value, 77);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(frames),
        ON_BOTH_BACKENDS(globals),
        ON_BOTH_BACKENDS(callbacks),
        ON_BOTH_BACKENDS(a_root_reported_twice_moves_once),
        ON_BOTH_BACKENDS(roots_reported_twice_move_once_with_no_memory),
        ON_BOTH_BACKENDS(values_that_are_no_references_are_left_alone),
        ON_BOTH_BACKENDS(interior_pointers_pin_up_to_just_past_the_end),
        ON_BOTH_BACKENDS(locals_of_a_conservative_thread_stay_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
