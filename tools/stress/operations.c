/* See operations.h. */
#include "tools/stress/operations.h"

#include "os/arithmetic.h"
#include "os/clock.h"
#include "tools/stress/graph.h"
#include "tools/stress/steering.h"

#include <string.h>

/* An operation is drawn in proportion to its weight, and drawn again if its pace says that it is too soon. */
static const struct operation {
    void (*run)(struct actor *actor);
    unsigned weight;
    enum pace pace;
} operations[] = {
    {graph_move, 4000, PACE_FREE},
    {graph_renew, 2500, PACE_FREE},
    {graph_rotate, 300, PACE_FREE},
    {graph_tag, 100, PACE_FREE},
    {graph_trade, 100, PACE_FREE},
    {graph_audit, 40, PACE_FREE},
    {pockets_use, 600, PACE_FREE},
    {pockets_hold_on_stack, 200, PACE_FREE},
    {mortals_advance, 600, PACE_FREE},
    {mortals_await_finalizers, 10, PACE_FREE},
    {hoard_renew, 500, PACE_FREE},
    {actor_make_garbage, 600, PACE_FREE},
    {actor_block, 5, PACE_FREE},
    {actor_reattach, 2, PACE_FREE},
    {steering_read_stats, 2, PACE_FREE},
    {steering_collect_young, 10, PACE_BRIEF_PAUSE},
    {hoard_call_round, 4, PACE_BESIDE_PROGRAM},
    {steering_start_cycle, 4, PACE_BESIDE_PROGRAM},
    {steering_collect_old, 8, PACE_FULL_COLLECTION},
    {steering_compact_large, 2, PACE_FULL_COLLECTION},
    {steering_await_notices, 2, PACE_FULL_COLLECTION},
    {steering_add_pressure, 2, PACE_FULL_COLLECTION},
    {steering_forbid_collection, 2, PACE_FULL_COLLECTION},
    {steering_walk_heap, 2, PACE_FULL_COLLECTION},
    {steering_take_histogram, 2, PACE_FULL_COLLECTION},
    {steering_exhaust_memory, 3, PACE_FULL_COLLECTION},
};

enum { OPERATION_COUNT = sizeof operations / sizeof operations[0] };

/* The rest after a paced operation is this, plus twice the time that it took. Now and then it is much longer,
 * so that background collections finish even in a slow build. */
enum { LONG_REST_ODDS = 8, LONG_REST_FACTOR = 12 };
static const uint64_t rest_ns[PACE_COUNT] = {
    [PACE_BRIEF_PAUSE] = 20000000, [PACE_FULL_COLLECTION] = 250000000, [PACE_BESIDE_PROGRAM] = 150000000};

static const struct operation *draw(struct actor *actor, unsigned total_weight) {
    const struct operation *operation = operations;
    for (unsigned ticket = actor_below(actor, total_weight); ticket >= operation->weight; operation++)
        ticket -= operation->weight;
    return operation;
}

/* On the simulated machine an operation takes as long as a workload does for so many objects. Quick ones put
 * many beside each step of a cycle, and slow ones let more cycles finish. */
static size_t objects_per_operation(const struct stress *stress) {
    return (size_t)256 << stress->plan.seed % 5;
}

static void perform(struct actor *actor, const struct operation *operation) {
    count_work(WORK_NEW_OBJECT, objects_per_operation(actor->stress));
    operation->run(actor);
    memset(actor->held, 0, sizeof actor->held);
    actor->operations++;
}

/* How long the run has gone on. If it is bounded by operations, each stands for the same time, and even a
 * short run lasts for several rests of each pace. */
static uint64_t progress_ns(const struct stress *stress) {
    enum { LEAST_OPERATION_NS = 20 * NS_PER_US, LEAST_RUN_NS = NS_PER_S };
    if (!stress->plan.operations)
        return now_ns() - stress->started_ns;
    return load_relaxed(&stress->begun_operations) *
           larger(LEAST_OPERATION_NS, LEAST_RUN_NS / stress->plan.operations);
}

static bool may_begin_another(struct stress *stress) {
    if (stress_has_failed(stress))
        return false;
    return stress->plan.operations ? add_relaxed(&stress->begun_operations, 1) < stress->plan.operations
                                   : progress_ns(stress) < (uint64_t)stress->plan.seconds * NS_PER_S;
}

/* Returns whether it was due. */
static bool perform_if_due(struct actor *actor, const struct operation *operation) {
    uint64_t *due_ns = &actor->stress->due_ns[operation->pace];
    uint64_t start_ns = progress_ns(actor->stress), seen_ns = load_ordered(due_ns);
    if (start_ns < seen_ns || !compare_exchange(due_ns, &seen_ns, UINT64_MAX))
        return false;
    perform(actor, operation);
    uint64_t end_ns = progress_ns(actor->stress);
    unsigned factor = actor_one_in(actor, LONG_REST_ODDS) ? LONG_REST_FACTOR : 1;
    store_ordered(due_ns, end_ns + factor * rest_ns[operation->pace] + 2 * (end_ns - start_ns));
    return true;
}

void operations_run(struct actor *actor) {
    unsigned total_weight = 0;
    for (size_t i = 0; i < OPERATION_COUNT; i++)
        total_weight += operations[i].weight;
    while (may_begin_another(actor->stress)) {
        harrow_safepoint(actor->thread);
        const struct operation *operation = draw(actor, total_weight);
        while (operation->pace != PACE_FREE && !perform_if_due(actor, operation))
            operation = draw(actor, total_weight);
        if (operation->pace == PACE_FREE)
            perform(actor, operation);
    }
}
