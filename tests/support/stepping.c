/* See stepping.h. */
#include "tests/support/stepping.h"

#include "hosts/native/native.h"
#include "workstation-gc/workstation.h"

static void take_over(void *collector) {
    workstation_step_by_hand(collector);
}

void marker_take_over(struct fixture *f) {
    assert_true(harrow_set_latency_mode(f->heap, HARROW_LATENCY_SUSTAINED_LOW));
    instance_exclusively(&f->heap->instance, take_over, collector_of(f->heap));
}

void marker_start(struct fixture *f) {
    collect(f, 2, HARROW_COLLECT_NON_BLOCKING);
    assert_int_equal(marker_state(f), CYCLE_MARKING);
}

enum cycle_state marker_state(struct fixture *f) {
    return collector_of(f->heap)->cycle->state;
}

static void step(void *cycle) {
    cycle_step(cycle);
}

void marker_step(struct fixture *f) {
    instance_exclusively(&f->heap->instance, step, collector_of(f->heap)->cycle);
}

void marker_run_to(struct fixture *f, enum cycle_state state) {
    while (marker_state(f) != state) {
        assert_int_not_equal(marker_state(f), CYCLE_IDLE);
        marker_step(f);
    }
}
