/* Threads change random graphs while the heap is collected, and compare them with a model. */
#include "tests/support/child.h"
#include "tests/support/fixture.h"
#include "tests/support/graph.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define SMALL_BUDGETS "Gen0Size=64KB Gen1Size=64KB Gen2Size=2MB "

enum { THREAD_COUNT = 4 };

struct scenario {
    uint64_t seed;
    size_t steps;                /* of each thread */
    size_t steps_per_collection; /* on average; 0 for no explicit collections */
};

/* How many numbers a step draws depends on its graph. So this graph has a stream of its own: with a thread's,
 * the order in which threads take the lock would shape every graph, and the seed would fix none. */
struct shared_graph {
    pthread_mutex_t lock;
    struct random random;
    struct graph graph;
};

struct mutator {
    pthread_t id;
    harrow_heap *heap;
    unsigned attach_flags;
    struct scenario scenario;
    struct random random;
    struct shared_graph *shared;
    size_t checked_objects;
};

static void collect_somehow(harrow_thread *thread, struct random *random) {
    static const unsigned flags[] = {HARROW_COLLECT_FORCED, HARROW_COLLECT_OPTIMIZED,
                                     HARROW_COLLECT_COMPACTING, HARROW_COLLECT_AGGRESSIVE};
    unsigned flag = flags[random_below(random, COUNT_OF(flags))];
    if (random_one_in(random, 4))
        promote_untraced(thread);
    else
        harrow_collect(thread, flag == HARROW_COLLECT_AGGRESSIVE ? 2 : (int)random_below(random, 3), flag);
}

static void step_under_lock(struct shared_graph *shared, harrow_thread *thread) {
    harrow_blocking_begin(thread);
    pthread_mutex_lock(&shared->lock);
    harrow_blocking_end(thread);
    graph_step(&shared->graph, thread, &shared->random);
    pthread_mutex_unlock(&shared->lock);
}

/* A conservative thread's own graph is held by its stack alone. */
static void *mutate(void *argument) {
    struct mutator *mutator = argument;
    struct random *random = &mutator->random;
    size_t steps_per_collection = mutator->scenario.steps_per_collection;
    harrow_thread *thread = harrow_attach(mutator->heap, mutator->attach_flags);
    struct graph own = {.types = mutator->shared->graph.types};
    harrow_frame frame;
    harrow_push_frame(thread, &frame, own.roots,
                      mutator->attach_flags == HARROW_ATTACH_EXACT ? GRAPH_ROOT_COUNT : 0);
    for (size_t step = 0; step < mutator->scenario.steps; step++) {
        if (random_one_in(random, 4))
            step_under_lock(mutator->shared, thread);
        else
            graph_step(&own, thread, random);
        if (steps_per_collection && random_one_in(random, steps_per_collection))
            collect_somehow(thread, random);
    }
    graph_check(&own);
    mutator->checked_objects = own.checked_objects;
    harrow_pop_frame(thread, &frame);
    harrow_detach(thread);
    graph_release(&own);
    return NULL;
}

static void run(struct fixture *f, struct scenario scenario) {
    struct graph_types types = graph_define_types(f->heap);
    struct shared_graph shared = {PTHREAD_MUTEX_INITIALIZER, {~scenario.seed}, {.types = &types}};
    assert_true(harrow_add_roots(f->thread, shared.graph.roots, GRAPH_ROOT_COUNT));
    struct mutator mutators[THREAD_COUNT];
    for (unsigned i = 0; i < THREAD_COUNT; i++) {
        mutators[i] =
            (struct mutator){.heap = f->heap,
                             .attach_flags = i % 2 ? HARROW_ATTACH_EXACT : HARROW_ATTACH_CONSERVATIVE,
                             .scenario = scenario,
                             .random = {scenario.seed * THREAD_COUNT + i},
                             .shared = &shared};
        assert_int_equal(pthread_create(&mutators[i].id, NULL, mutate, &mutators[i]), 0);
    }
    for (unsigned i = 0; i < THREAD_COUNT; i++)
        fixture_join(f, mutators[i].id);
    graph_check(&shared.graph);
    harrow_remove_roots(f->thread, shared.graph.roots);
    graph_release(&shared.graph);

    /* A graph that had withered, or a generation that was never collected, would prove nothing. */
    for (unsigned i = 0; i < THREAD_COUNT; i++)
        assert_true(mutators[i].checked_objects > scenario.steps / 20);
    assert_true(shared.graph.checked_objects > scenario.steps / 20);
    harrow_stats stats = fixture_stats(f);
    assert_true(stats.collections[2] > 0);
    collect(f, 2, HARROW_COLLECT_FORCED);
    assert_int_equal(fixture_object_bytes(f), 0);
}

static void budgets_alone_collect_every_generation(void **state) {
    struct fixture *f = fixture_start(state, SMALL_BUDGETS);
    run(f, (struct scenario){.seed = 1, .steps = 20000});
    harrow_stats stats = fixture_stats(f);
    assert_true(stats.collections[0] > stats.collections[1]);
    assert_true(stats.collections[1] > stats.collections[2]);
}

static void with_explicit_collections(void **state) {
    run(fixture_start(state, SMALL_BUDGETS),
        (struct scenario){.seed = 2, .steps = 20000, .steps_per_collection = 600});
}

static void with_adapting_budgets(void **state) {
    run(fixture_start(state, ""), (struct scenario){.seed = 3, .steps = 20000, .steps_per_collection = 2000});
}

static void with_verify(void **state) {
    run(fixture_start(state, SMALL_BUDGETS "Verify=true"),
        (struct scenario){.seed = 4, .steps = 5000, .steps_per_collection = 400});
}

static void with_tiny_work_stacks(void **state) {
    struct fixture *f = fixture_start(state, "Gen0Size=1MB");
    fixture_shrink_work_stacks(f);
    run(f, (struct scenario){.seed = 5, .steps = 20000, .steps_per_collection = 2000});
}

/* The budgets are out of reach, so every collection is for want of memory. */
static void under_a_hard_limit(void **state) {
    struct fixture *f = fixture_start(state, "HeapHardLimit=32MB Gen0Size=1GB Gen1Size=1GB Gen2Size=1GB");
    run(f, (struct scenario){.seed = 6, .steps = 60000});
    assert_true(fixture_stats(f).peak_committed_bytes <= MEGABYTES(32));
}

/* ---- Leaving out one barrier ---- */

static void run_with_one_special_store(void **state, const char *settings, bool with_barrier) {
    struct fixture *f = fixture_start(state, settings);
    struct graph_types types = graph_define_types(f->heap);
    struct graph graph = {.types = &types};
    struct random random = {7};
    assert_true(harrow_add_roots(f->thread, graph.roots, GRAPH_ROOT_COUNT));
    for (int step = 0; step < 3000; step++)
        graph_step(&graph, f->thread, &random);
    graph_link_old_to_young(&graph, f->thread, &random, with_barrier);
    collect(f, 0, HARROW_COLLECT_COMPACTING);
    assert_true(graph_check(&graph) > 0);
    harrow_remove_roots(f->thread, graph.roots);
    graph_release(&graph);
}

static void the_special_store_is_sound_with_its_barrier(void **state) {
    run_with_one_special_store(state, SMALL_BUDGETS, true);
    run_with_one_special_store(state, SMALL_BUDGETS "Verify=true", true);
}

static void omit_barrier(void **state) {
    run_with_one_special_store(state, SMALL_BUDGETS, false);
}

static void the_model_notices_a_missing_barrier(void **state) {
    struct child_outcome child = run_in_child(omit_barrier, state);
    assert_string_equal(child.errors, "the heap differs from the model: one object is at two addresses\n");
    assert_true(WIFEXITED(child.status) && WEXITSTATUS(child.status) == GRAPH_FAULT_STATUS);
}

static void omit_barrier_under_verify(void **state) {
    run_with_one_special_store(state, SMALL_BUDGETS "Verify=true", false);
}

static void verify_names_a_missing_barrier(void **state) {
    struct child_outcome child = run_in_child(omit_barrier_under_verify, state);
    assert_non_null(strstr(child.errors, "the slot at offset 16 of the gen2 object"));
    assert_non_null(strstr(child.errors, "of type pair"));
    assert_non_null(strstr(child.errors, "without the write barrier"));
    assert_true(WIFSIGNALED(child.status) && WTERMSIG(child.status) == SIGABRT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH_BACKENDS(the_model_notices_a_missing_barrier),
        ON_BOTH_BACKENDS(verify_names_a_missing_barrier),
        ON_BOTH_BACKENDS(the_special_store_is_sound_with_its_barrier),
        ON_BOTH_BACKENDS(budgets_alone_collect_every_generation),
        ON_BOTH_BACKENDS(with_explicit_collections),
        ON_BOTH_BACKENDS(with_adapting_budgets),
        ON_BOTH_BACKENDS(with_verify),
        ON_BOTH_BACKENDS(with_tiny_work_stacks),
        ON_BOTH_BACKENDS(under_a_hard_limit),
        ON_FOUR_NODES(with_explicit_collections),
        ON_FOUR_NODES(with_verify),
        ON_FOUR_NODES(under_a_hard_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
