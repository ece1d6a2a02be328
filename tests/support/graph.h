/* A random graph in the heap, beside a model of it in malloc's memory that every change is also made to.
 *
 * One thread at a time may use a graph. If heap and model disagree, the process says so and exits with
 * GRAPH_FAULT_STATUS: the heap can no longer be trusted, and cmocka cannot fail on another thread. */
#ifndef TESTS_SUPPORT_GRAPH_H
#define TESTS_SUPPORT_GRAPH_H

#include "tests/support/random.h"

#include <harrow/harrow.h>

enum { GRAPH_ROOT_COUNT = 32, GRAPH_SHAPE_COUNT = 6, GRAPH_FAULT_STATUS = 42 };

struct graph_types {
    const harrow_type *of_shape[GRAPH_SHAPE_COUNT];
};

/* Starts as zeros but for `types`. */
struct graph {
    const struct graph_types *types;
    void *roots[GRAPH_ROOT_COUNT]; /* its owner makes these known to the collector */
    struct twin *root_twins[GRAPH_ROOT_COUNT];
    struct twin *twins; /* all, live or dead */
    uint64_t steps, checks;
    size_t checked_objects; /* over all checks */
};

struct graph_types graph_define_types(harrow_heap *heap);

/* Makes one random change, and now and then a check. It is a safepoint. */
void graph_step(struct graph *graph, harrow_thread *thread, struct random *random);

/* Compares all that the roots reach with the model, and returns its size in bytes. */
size_t graph_check(struct graph *graph);

/* Makes an old object refer to a new one, with the barrier or by a plain store. */
void graph_link_old_to_young(struct graph *graph, harrow_thread *thread, struct random *random,
                             bool with_barrier);

void graph_release(struct graph *graph);

#endif
