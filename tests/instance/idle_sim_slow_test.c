/* A program that has gone quiet gives its memory back by itself. */
#include "os/clock.h"
#include "tests/support/fixture.h"
#include "tests/support/process.h"

enum { BURST_MEGABYTES = UNDER_SANITIZER ? 80 : 2048, KEPT_MEGABYTES = UNDER_SANITIZER ? 2 : 50 };
enum { GOAL_MEGABYTES = UNDER_SANITIZER ? 32 : 150, PAYLOAD_LENGTH = 1000 };

/* Under a sanitizer only the heap's own count means anything. */
static size_t held_bytes(const struct fixture *f) {
    return UNDER_SANITIZER ? fixture_stats(f).committed_bytes : process_resident_bytes();
}

static bool has_shrunk(const void *fixture) {
    return held_bytes(fixture) < MEGABYTES(GOAL_MEGABYTES);
}

/* Adds a node of about 1 KB to a list like build_list's. */
static void push(struct fixture *f, void **root, size_t value) {
    struct node *node = new_node(f, value);
    node->left = *root;
    *root = node;
    void *payload = new_bytes(f, PAYLOAD_LENGTH);
    harrow_store(f->thread, &((struct node *)*root)->right, payload);
}

/* What is kept is spread through the burst, so that no region falls empty without compaction. */
static void memory_returns_after_a_burst(void **state) {
    struct fixture *f = fixture_start(state, "");
    size_t kept_count = 0;
    for (size_t i = 0; i < MEGABYTES(BURST_MEGABYTES) / KILOBYTES(1); i++) {
        if (i % (BURST_MEGABYTES / KEPT_MEGABYTES))
            push(f, &f->roots[0], i);
        else
            push(f, &f->roots[1], ++kept_count);
    }
    size_t burst_bytes = held_bytes(f);
    assert_true(burst_bytes >= MEGABYTES(BURST_MEGABYTES));
    f->roots[0] = NULL;

    uint64_t started_ns = now_ns();
    harrow_blocking_begin(f->thread);
    bool shrank = eventually(has_shrunk, f);
    harrow_blocking_end(f->thread);
    print_message("%s memory went from %zu MB to %zu MB in %.1f s\n",
                  UNDER_SANITIZER ? "committed" : "resident", burst_bytes >> 20, held_bytes(f) >> 20,
                  (double)(now_ns() - started_ns) / NS_PER_S);
    assert_true(shrank);
    assert_true(list_is_intact(f->roots[1], kept_count));
}

static bool is_nearly_empty(const void *fixture) {
    return fixture_stats(fixture).committed_bytes < MEGABYTES(32);
}

/* A background cycle promotes what the cards lead to before it knows that their holder is dead. */
static void young_garbage_held_by_a_dead_old_object_returns(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=128MB LatencyMode=SustainedLowLatency");
    f->roots[0] = new_node(f, 0);
    collect(f, 1, 0);
    collect(f, 1, 0);
    assert_int_equal(harrow_generation_of(f->thread, f->roots[0]), 2);
    for (size_t i = 0; i < MEGABYTES(64) / KILOBYTES(1); i++)
        push(f, &f->roots[1], i);
    harrow_store(f->thread, &((struct node *)f->roots[0])->left, f->roots[1]);
    f->roots[0] = f->roots[1] = NULL;

    harrow_blocking_begin(f->thread);
    bool shrank = eventually(is_nearly_empty, f);
    harrow_blocking_end(f->thread);
    assert_true(shrank);
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_BOTH_BACKENDS(memory_returns_after_a_burst),
                                       ON_BOTH_BACKENDS(young_garbage_held_by_a_dead_old_object_returns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
