/* Compaction in steps keeps up with a program that leaves a few survivors in every region that it fills. */
#include "core/collect/state.h"
#include "hosts/native/native.h"
#include "instance/timer_thread.h"
#include "tests/support/sim/stepping.h"

enum { ROUNDS = 48, KEPT_ROUNDS = 16, LENGTH = 1 << 17, KEPT_ONE_IN = 16 };

static size_t gen2_footprint_bytes(const struct fixture *f) {
    return total_of(&space_of(f->heap)->totals, footprint_bytes[AREA_GEN2]);
}

/* Each round's list is dense, so it is promoted in place and fills no gaps. Unless regions are emptied, gen2
 * therefore comes to hold KEPT_ROUNDS whole lists. */
static void a_heap_that_keeps_fragmenting_levels_off(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=8MB Gen2Size=1GB PauseGoal=2ms");
    timer_thread_stop(&f->heap->instance);
    marker_take_over(f);
    f->roots[0] = new_references(f, KEPT_ROUNDS);
    for (unsigned round = 0; round < ROUNDS; round++) {
        build_list(f, &f->roots[1], LENGTH);
        promote_untraced(f->thread);
        thin_list(f, f->roots[1], KEPT_ONE_IN);
        harrow_store(f->thread, (void **)harrow_elements(f->roots[0]) + round % KEPT_ROUNDS, f->roots[1]);
        marker_start(f);
        marker_run_to(f, CYCLE_IDLE);
        assert_in_range(gen2_footprint_bytes(f), 1, (size_t)KEPT_ROUNDS * LENGTH * NODE_BYTES / 4);
    }
    assert_int_equal(fixture_stats(f).collections[2], ROUNDS);
    assert_int_equal(fixture_stats(f).background_collections, ROUNDS);
    for (unsigned i = 0; i < KEPT_ROUNDS; i++)
        assert_true(list_is_intact(((void **)harrow_elements(f->roots[0]))[i], LENGTH / KEPT_ONE_IN));
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_EVERY_MACHINE(a_heap_that_keeps_fragmenting_levels_off)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
