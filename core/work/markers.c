/* See markers.h. */
#include "core/work/markers.h"

#include <stdio.h>
#include <stdlib.h>

/* ---- The gate ---- */

bool step_gate_enter(struct step_gate *gate) {
    if (!gate_is_open(&gate->gate))
        return false;
    add_ordered(&gate->inside, 1);
    if (gate_is_open(&gate->gate))
        return true;
    step_gate_leave(gate);
    return false;
}

bool step_gate_leave(struct step_gate *gate) {
    return subtract_ordered(&gate->inside, 1) == 1;
}

void step_gate_close(struct step_gate *gate) {
    gate_close(&gate->gate);
}

bool step_gate_is_empty(const struct step_gate *gate) {
    return load_ordered(&gate->inside) == 0;
}

void step_gate_wait_until_empty(const struct step_gate *gate) {
    for (struct backoff backoff = {0}; !step_gate_is_empty(gate);)
        backoff_wait(&backoff);
}

void step_gate_open(struct step_gate *gate) {
    gate_open(&gate->gate);
}

/* ---- The threads ---- */

/* The count of wake-ups is read before the turn, so one that comes during the turn cancels the rest. */
static void *take_turns(void *argument) {
    const struct marker *marker = argument;
    struct markers *markers = marker->markers;
    const struct backend *backend = markers->backend;
    if (backend->bind_marker)
        backend->bind_marker(backend->self, marker->index % backend->place_count);
    if (marker->index == 0)
        process_fence_prepare();
    for (;;) {
        uint32_t wakeups = load_ordered(&markers->wakeups);
        if (load_ordered(&markers->must_stop))
            return NULL;
        uint64_t rest_ns = markers->turn(markers->context, marker->index);
        if (rest_ns) {
            add_relaxed(&markers->resting_count, 1);
            futex_wait(&markers->wakeups, wakeups, rest_ns == REST_UNTIL_WOKEN ? 0 : rest_ns);
            subtract_relaxed(&markers->resting_count, 1);
        }
    }
}

bool markers_create(struct markers *markers, const struct backend *backend, marker_turn *turn,
                    void *context) {
    *markers = (struct markers){backend, turn, context,
                                .threads = calloc(backend->marker_count + 1, sizeof(struct marker))};
    return markers->threads != NULL;
}

void markers_destroy(struct markers *markers) {
    store_ordered(&markers->must_stop, true);
    markers_wake_all(markers);
    for (unsigned i = 0; i < markers->running_count; i++)
        thread_join(markers->threads[i].thread);
    free(markers->threads);
}

bool markers_start(struct markers *markers) {
    for (; markers->running_count < markers->backend->marker_count; markers->running_count++) {
        struct marker *marker = &markers->threads[markers->running_count];
        *marker = (struct marker){.markers = markers, .index = markers->running_count};
        if (!starter_start(markers->backend->starter, &marker->thread, "harrow-marker", take_turns, marker))
            break;
    }
    return markers->running_count > 0;
}

void markers_forget_threads(struct markers *markers) {
    markers->running_count = markers->resting_count = 0;
}

void markers_wake_all(struct markers *markers) {
    add_ordered(&markers->wakeups, 1);
    futex_wake_all(&markers->wakeups);
}

void markers_wake_another(struct markers *markers) {
    if (load_relaxed(&markers->resting_count))
        futex_wake_one(&markers->wakeups);
}
