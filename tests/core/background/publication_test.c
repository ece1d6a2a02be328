/* Objects that a real marker meets first through a slot that the program has just stored. ThreadSanitizer
 * fails this test unless the marker's look at them is ordered after their allocation. */
#include "hosts/native/native.h"
#include "tests/support/fixture.h"

#include <sched.h>

/* The marker has the list to get through while the buffer is allocated, and the program does nothing
 * afterwards that would order the two by chance. */
static void a_large_buffer_allocated_during_marking_is_found(void **state) {
    enum { LIST_LENGTH = 50000, BUFFER_BYTES = 100000, ROUNDS = 4 };
    struct fixture *f = fixture_start(state, "LatencyMode=SustainedLowLatency");
    build_list(f, &f->roots[0], LIST_LENGTH);
    struct node *holder = harrow_new_pinned(f->thread, f->node_type), *last = f->roots[0];
    while (last->left)
        last = last->left;
    harrow_store(f->thread, &last->right, holder);
    collect(f, 2, HARROW_COLLECT_FORCED);

    for (unsigned round = 0; round < ROUNDS; round++) {
        collect(f, 2, HARROW_COLLECT_NON_BLOCKING);
        harrow_store(f->thread, &holder->right, new_bytes(f, BUFFER_BYTES + round));
        while (space_cycle_state(space_of(f->heap)) != CYCLE_IDLE) {
            harrow_safepoint(f->thread);
            sched_yield();
        }
        assert_true(bitmap_test(space_of(f->heap)->map.starts, (struct object *)holder->right));
        assert_int_equal(harrow_length(holder->right), BUFFER_BYTES + round);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_BOTH_BACKENDS(a_large_buffer_allocated_during_marking_is_found)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
