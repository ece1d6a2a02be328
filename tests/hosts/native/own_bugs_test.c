/* The mistakes that an embedder makes are caught, and reported in a way that leads to them. */
#include "tests/support/child.h"
#include "tests/support/fixture.h"
#include "tests/support/process.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

static const char checked[] = "Stress=1 Verify=true";

static struct node *new_old_node(struct fixture *f) {
    f->roots[0] = new_node(f, 1);
    for (int generation = 0; generation < 2; generation++)
        collect(f, generation, HARROW_COLLECT_FORCED);
    return f->roots[0];
}

/* Its first line is what the report must go on to say. */
static void expect_report_on_right_slot(const struct node *holder, const struct node *value) {
    fprintf(stderr, "the slot at offset %zu of the gen2 object %p, of type node, refers to %p\n",
            offsetof(struct node, right), (const void *)holder, (const void *)value);
}

static void check_report(void (*mistake)(void **state), void **state, const char *diagnosis) {
    struct child_outcome child = run_in_child(mistake, state);
    char *report = child.errors, *expected = strsep(&report, "\n");
    assert_non_null(report);
    assert_says(report, expected);
    assert_says(report, diagnosis);
    assert_true(WIFSIGNALED(child.status) && WTERMSIG(child.status) == SIGABRT);
}

static void store_without_the_barrier(void **state) {
    struct fixture *f = fixture_start(state, checked);
    new_old_node(f);
    struct node *young = new_node(f, 2), *holder = f->roots[0];
    expect_report_on_right_slot(holder, young);
    holder->right = young;
    new_node(f, 3);
}

static void a_missing_barrier_is_named(void **state) {
    check_report(store_without_the_barrier, state, "without the write barrier");
}

static void store_into_a_named_field_without_the_barrier(void **state) {
    struct fixture *f = fixture_start(state, checked);
    const size_t right = offsetof(struct node, right);
    harrow_type_spec spec = {sizeof spec,     "node", sizeof(struct node),
                             &right,          1,      .fields = &(harrow_field){right, "right"},
                             .field_count = 1};
    f->node_type = harrow_define_type(f->heap, &spec, NULL);
    new_old_node(f);
    struct node *young = new_node(f, 2), *holder = f->roots[0];
    fprintf(stderr, "the slot right at offset %zu of\n", right);
    holder->right = young;
    new_node(f, 3);
}

static void a_field_with_a_name_is_called_by_it(void **state) {
    check_report(store_into_a_named_field_without_the_barrier, state, "without the write barrier");
}

static void hold_a_node_in_no_root(void **state) {
    struct fixture *f = fixture_start(state, checked);
    new_old_node(f);
    struct node *unrooted = new_node(f, 2);
    new_node(f, 3);
    struct node *holder = f->roots[0];
    expect_report_on_right_slot(holder, unrooted);
    harrow_store(f->thread, &holder->right, unrooted);
    new_node(f, 4);
}

static void a_missing_root_is_named(void **state) {
    check_report(hold_a_node_in_no_root, state, "while no root held it");
}

static void root_a_node_too_late(void **state) {
    struct fixture *f = fixture_start(state, checked);
    struct node *unrooted = new_node(f, 1);
    new_node(f, 2);
    fprintf(stderr, "the root at %p refers to %p\n", (void *)&f->roots[0], (void *)unrooted);
    f->roots[0] = unrooted;
    new_node(f, 3);
}

static void a_root_that_came_too_late_is_named(void **state) {
    check_report(root_a_node_too_late, state, "while no root held it");
}

static void read_after_collection(struct fixture *f, const uint64_t *word, int generation) {
    fprintf(stderr, "%" PRIu64 " before\n", *word);
    collect(f, generation, HARROW_COLLECT_FORCED);
    fprintf(stderr, "%" PRIu64 " after\n", *word);
}

static void read_a_dead_young_node(void **state) {
    struct fixture *f = fixture_start(state, "");
    read_after_collection(f, &new_node(f, 1)->value, 0);
}

static void read_a_dead_old_node(void **state) {
    struct fixture *f = fixture_start(state, "");
    build_list(f, &f->roots[1], 1000); /* keeps the region in use */
    struct node *node = new_old_node(f);
    f->roots[0] = NULL;
    read_after_collection(f, &node->value, 2);
}

static void read_a_dead_large_array(void **state) {
    struct fixture *f = fixture_start(state, "");
    read_after_collection(f, (uint64_t *)harrow_elements(new_bytes(f, MEGABYTES(1))) + 100000, 2);
}

static void freed_memory_is_poisoned(void **state) {
    if (!UNDER_ASAN)
        skip();
    void (*const mistakes[])(void **) = {read_a_dead_young_node, read_a_dead_old_node,
                                         read_a_dead_large_array};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        struct child_outcome child = run_in_child(mistakes[i], state);
        assert_says(child.errors, " before\n");
        assert_says(child.errors, "AddressSanitizer: use-after-poison");
        assert_says(child.errors, "read_after_collection");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(a_missing_barrier_is_named), ON_WORKSTATION(a_field_with_a_name_is_called_by_it),
        ON_BOTH_BACKENDS(a_missing_root_is_named),    ON_BOTH_BACKENDS(a_root_that_came_too_late_is_named),
        ON_BOTH_BACKENDS(freed_memory_is_poisoned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
