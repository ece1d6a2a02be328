/* The state of a stress run, and of each of its threads, the actors.
 *
 * Checks hold under any interleaving because an actor judges only what it owns, and asserts no death while
 * another's stack is scanned. Any allocation may be refused. Operations are written for exact threads: across
 * a safepoint they keep references only in roots. */
#ifndef TOOLS_STRESS_ACTOR_H
#define TOOLS_STRESS_ACTOR_H

#include "bench/workloads/arithmetic.h"
#include "os/lock.h"
#include "tools/stress/hoard.h"
#include "tools/stress/mortals.h"
#include "tools/stress/pockets.h"
#include "tools/stress/shadow.h"
#include "tools/stress/stress.h"

/* How often an operation may run. The paced ones of a kind run one at a time in the whole process. */
enum pace { PACE_FREE, PACE_BRIEF_PAUSE, PACE_FULL_COLLECTION, PACE_BESIDE_PROGRAM, PACE_COUNT };

enum {
    ROOTS_PER_KIND = 2,
    FRAME_ROOTS = 0,
    GLOBAL_ROOTS = ROOTS_PER_KIND,
    CALLBACK_ROOTS = 2 * ROOTS_PER_KIND,
    ROOT_COUNT = 3 * ROOTS_PER_KIND,
};

enum held { HELD_HOLDER, HELD_VALUE, HELD_COUNT };

struct stress {
    /* Constant while the actors run. */
    harrow_heap *heap;
    struct stress_plan plan;
    uint64_t started_ns;
    uint64_t limit_bytes, live_target_bytes;
    const harrow_type *shape_types[SHAPE_COUNT], *mortal_type, *critical_type;

    struct lock market_lock;
    struct value market; /* a pinned array through which actors trade subtrees; a root */

    /* Atomic. The relaxed ones order nothing, which would hide the collector's races from ThreadSanitizer. */
    uint64_t live_bytes; /* of all objects that have a shadow */
    uint64_t begun_operations, failures;
    uint64_t due_ns[PACE_COUNT]; /* UINT64_MAX while an operation of that pace runs */
    _Atomic uint64_t finalizations, collections_announced;
    _Atomic unsigned hoard_round;
    uint64_t last_announced_index; /* the collection callback's */
    harrow_error first_failure;    /* written by whoever raises `failures` from 0 */
};

struct actor {
    struct stress *stress;
    thread_id id;
    harrow_thread *thread;
    bool is_exact;
    uint64_t random_state, operations, refusals;

    void *roots[ROOT_COUNT];
    struct shadow *root_shadows[ROOT_COUNT];
    void *held[HELD_COUNT]; /* roots for the operation under way */
    harrow_frame root_frame, held_frame;

    struct hoard hoard;
    struct pocket pockets[POCKET_COUNT];
    struct mortal mortals[MORTAL_COUNT];
};

/* Counts a failure, which ends the run. Any thread. */
void stress_fail(struct stress *stress, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Gives the condition, having counted a failure with that message if it is false. */
#define stress_expect(stress, condition, ...)                                                                \
    expected((condition) || (stress_fail(stress, __VA_ARGS__), false))

static inline bool expected(bool condition) {
    return condition;
}

static inline bool stress_has_failed(const struct stress *stress) {
    return load_relaxed(&stress->failures) > 0;
}

harrow_stats stress_stats(const struct stress *stress);

static inline unsigned actor_below(struct actor *actor, unsigned bound) {
    return (unsigned)high_half_below(next_random(&actor->random_state), bound);
}

static inline bool actor_one_in(struct actor *actor, unsigned odds) {
    return actor_below(actor, odds) == 0;
}

/* Passes on the result of an allocation, having checked that a refusal gives its reason. */
void *actor_allocated(struct actor *actor, void *object);
void *actor_new_bytes(struct actor *actor, size_t length);

/* The body of an actor's thread. */
void *actor_main(void *argument);

/* Operations. */
void actor_make_garbage(struct actor *actor);
void actor_block(struct actor *actor);
void actor_reattach(struct actor *actor);

#endif
