/* Many heaps on the calling thread, each with one live object that has a finalizer. The thread is in a
 * blocking region for each, except between crowd_enter and crowd_leave. */
#ifndef TESTS_SUPPORT_CROWD_H
#define TESTS_SUPPORT_CROWD_H

#include "os/atomics.h"
#include "tests/support/fixture.h"

#include <stdlib.h>

struct crowd {
    size_t count;
    unsigned finalized_count; /* atomic */
    struct fixture members[];
};

static inline void crowd_count_finalized(harrow_thread *thread, void *object, void *crowd) {
    (void)thread, (void)object;
    add_ordered(&((struct crowd *)crowd)->finalized_count, 1);
}

static inline struct fixture *crowd_enter(struct crowd *crowd, size_t index) {
    harrow_blocking_end(crowd->members[index].thread);
    return &crowd->members[index];
}

static inline void crowd_leave(const struct fixture *member) {
    harrow_blocking_begin(member->thread);
}

/* They are of the kind that the test's fixture is for. */
static inline struct crowd *crowd_start(void **state, size_t count, const char *settings) {
    struct crowd *crowd = calloc(1, sizeof *crowd + count * sizeof *crowd->members);
    assert_non_null(crowd);
    harrow_type_spec spec = {.size = sizeof spec,
                             .bytes = sizeof(struct node),
                             .finalizer = crowd_count_finalized,
                             .finalizer_data = crowd};
    for (; crowd->count < count; crowd->count++) {
        struct fixture *member = &crowd->members[crowd->count];
        *member = *(struct fixture *)*state;
        fixture_start(&(void *){member}, settings);
        assert_non_null(member->roots[0] =
                            harrow_new(member->thread, harrow_define_type(member->heap, &spec, NULL)));
        crowd_leave(member);
    }
    return crowd;
}

static inline void crowd_finish(struct crowd *crowd) {
    for (size_t i = 0; i < crowd->count; i++)
        harrow_destroy(crowd_enter(crowd, i)->heap);
    free(crowd);
}

#endif
