/* The threads that work beside the program, and the gate at which they park.
 *
 * Background work comes in short steps. A thread enters the gate for each step and holds no lock from its
 * start to its end. Whoever needs the heap to itself closes the gate and waits for the steps under way to
 * end. The one entering counts itself and then looks at the gate; the one closing does the reverse. Both are
 * ordered, so at least one sees the other. tests/models/markers.pml checks it. */
#ifndef CORE_WORK_MARKERS_H
#define CORE_WORK_MARKERS_H

#include "core/work/backend.h"
#include "os/gate.h"
#include "os/threads.h"

struct step_gate {
    _Alignas(UNSHARED_BYTES) struct gate gate;
    unsigned inside; /* atomic */
};

/* Any thread. The first returns false if the gate is closed; the second whether nobody is left inside. */
bool step_gate_enter(struct step_gate *gate);
bool step_gate_leave(struct step_gate *gate);

/* For the holder of the collection lock. Once it is closed and then seen empty, no step runs until it opens.
 */
void step_gate_close(struct step_gate *gate);
bool step_gate_is_empty(const struct step_gate *gate);
void step_gate_wait_until_empty(const struct step_gate *gate);
void step_gate_open(struct step_gate *gate);

#define REST_UNTIL_WOKEN UINT64_MAX

/* One turn of a marker. Returns how long it should rest before the next, unless it is woken. */
typedef uint64_t marker_turn(void *context, unsigned index);

struct marker {
    struct markers *markers;
    unsigned index;
    thread_id thread;
};

struct markers {
    const struct backend *backend;
    marker_turn *turn;
    void *context;
    struct marker *threads;
    unsigned running_count; /* the first so many; under the collection lock */
    uint32_t wakeups;       /* the threads sleep on it; atomic, as are the rest */
    unsigned resting_count;
    bool must_stop;
};

bool markers_create(struct markers *markers, const struct backend *backend, marker_turn *turn, void *context);
/* Without the collection lock, which a marker may be waiting for. */
void markers_destroy(struct markers *markers);

/* Under the collection lock: starts those that are not running. Returns false if none could be. */
bool markers_start(struct markers *markers);
void markers_forget_threads(struct markers *markers);

/* Any thread. The second is only a hint, for when there is work to spare. */
void markers_wake_all(struct markers *markers);
void markers_wake_another(struct markers *markers);

#endif
