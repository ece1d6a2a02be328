/* See stepping.h. */
#include "tests/support/sim/stepping.h"

#include "core/collect/cycle_turns.h"
#include "hosts/native/native.h"

void marker_take_over(struct fixture *f) {
    assert_true(harrow_set_latency_mode(f->heap, HARROW_LATENCY_SUSTAINED_LOW));
    store_ordered(&collector_of(f->heap)->markers.must_stop, true); /* each ends as soon as it starts */
}

void marker_start(struct fixture *f) {
    collect(f, 2, HARROW_COLLECT_NON_BLOCKING);
    assert_int_equal(marker_state(f), CYCLE_MARKING);
}

enum cycle_state marker_state(struct fixture *f) {
    return space_cycle_state(space_of(f->heap));
}

/* Each step starts from another tracer, as if the markers took turns. */
void marker_step(struct fixture *f) {
    harrow_blocking_begin(f->thread);
    sleep_ns(background_rest_ns(collector_of(f->heap)));
    background_take_turn(collector_of(f->heap), f->step_count++);
    harrow_blocking_end(f->thread);
}

void marker_run_to(struct fixture *f, enum cycle_state state) {
    while (marker_state(f) != state) {
        assert_int_not_equal(marker_state(f), CYCLE_IDLE);
        marker_step(f);
    }
}
