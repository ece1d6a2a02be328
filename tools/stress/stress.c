/* Sets up a run, starts the actors, and makes the checks that need them all gone. Only the thread that
 * called stress_run enters; it acts through an actor of its own, which draws no operations. */
#include "tools/stress/stress.h"

#include "os/arithmetic.h"
#include "os/clock.h"
#include "tools/stress/steering.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_LIVE_BYTES = 40 << 20, LIMIT_TO_LIVE_RATIO = 4, MARKET_SLOTS = 256, SETUP_TRIES = 4 };

/* A short run gets a small heap, or building and checking that would take most of its time. */
enum { MIN_LIVE_BYTES = 2 << 20, LIVE_BYTES_PER_OPERATION = 256 };

bool stress_set_defaults(harrow_config *config, harrow_error *error) {
    return harrow_config_default(config, "Gen0Size", "1MB", error) &&
           harrow_config_default(config, "Gen1Size", "2MB", error) &&
           harrow_config_default(config, "Gen2Size", "8MB", error) &&
           harrow_config_default(config, "PauseGoal", "5ms", error) &&
           harrow_config_default(config, "StressDirectAllocation", "true", error) &&
           harrow_config_default(config, "StressMemoryFailures", "97", error);
}

static bool open_market(struct actor *director) {
    struct stress *stress = director->stress;
    for (int tries = 0; tries < SETUP_TRIES && !stress->market.object; tries++)
        stress->market = shadow_new(director, SHAPE_REFERENCES, MARKET_SLOTS, true);
    return stress_expect(
        stress, stress->market.object && harrow_add_roots(director->thread, &stress->market.object, 1),
        "no memory to begin with: %s", harrow_last_error(director->thread));
}

static bool prepare(struct actor *director) {
    struct stress *stress = director->stress;
    stress->limit_bytes = stress_stats(stress).limit_bytes;
    stress->live_target_bytes = MAX_LIVE_BYTES;
    if (stress->limit_bytes)
        stress->live_target_bytes = smaller(MAX_LIVE_BYTES, stress->limit_bytes / LIMIT_TO_LIVE_RATIO);
    if (stress->plan.operations)
        stress->live_target_bytes = smaller(
            stress->live_target_bytes, MIN_LIVE_BYTES + stress->plan.operations * LIVE_BYTES_PER_OPERATION);
    harrow_on_collection(stress->heap, steering_note_collection, stress);
    harrow_error error;
    return stress_expect(stress, shadow_define_types(stress, &error) && mortals_define_types(stress, &error),
                         "%s", error.message) &&
           open_market(director);
}

static void run_actors(struct actor *director, struct actor *actors) {
    struct stress *stress = director->stress;
    stress->started_ns = now_ns();
    harrow_blocking_begin(director->thread);
    unsigned started = 0;
    for (; started < stress->plan.threads; started++) {
        struct actor *actor = &actors[started];
        actor->stress = stress;
        actor->random_state = next_random(&director->random_state);
        if (!stress_expect(stress, thread_start(&actor->id, actor_main, actor) == 0,
                           "thread %u could not be started", started + 1))
            break;
    }
    while (started > 0)
        thread_join(actors[--started].id);
    harrow_blocking_end(director->thread);
}

/* Collects until no finalizer is left to run. */
static void collect_to_the_end(struct actor *director) {
    struct stress *stress = director->stress;
    uint64_t finalizations = 0;
    do {
        harrow_wait_for_finalizers(director->thread);
        finalizations = stress->finalizations;
        harrow_collect(director->thread, HARROW_MAX_GENERATION, HARROW_COLLECT_COMPACTING);
        harrow_wait_for_finalizers(director->thread);
    } while (stress->finalizations != finalizations && !stress_has_failed(stress));
}

/* No stack is scanned any more, so what is unreachable must now die. */
static void check_aftermath(struct actor *director, struct actor *actors) {
    struct stress *stress = director->stress;
    uint64_t collections = stress_stats(stress).collections[0];
    collect_to_the_end(director);
    uint64_t survivors = 0;
    for (unsigned i = 0; i < stress->plan.threads; i++)
        survivors += mortals_count_survivors(&actors[i]);
    stress_expect(stress, survivors == 0, "%" PRIu64 " unreachable finalizable objects were never freed",
                  survivors);
    stress_expect(stress, stress->collections_announced >= collections,
                  "the callback heard of %" PRIu64 " collections out of %" PRIu64,
                  stress->collections_announced, collections);
    shadow_check_subtree(director, stress->market, NULL);
}

static void direct(struct stress *stress, struct actor *actors) {
    struct actor director = {.stress = stress, .is_exact = true, .random_state = stress->plan.seed};
    director.thread = harrow_attach(stress->heap, HARROW_ATTACH_EXACT);
    if (!stress_expect(stress, director.thread, "the main thread could not attach"))
        return;
    if (prepare(&director))
        run_actors(&director, actors);
    if (!stress_has_failed(stress))
        check_aftermath(&director, actors);
    shadow_release(stress, stress->market.shadow);
    harrow_detach(director.thread);
}

void stress_run(harrow_heap *heap, const struct stress_plan *plan, struct stress_result *result) {
    struct stress stress = {.heap = heap, .plan = *plan, .market_lock.rank = RANK_UNORDERED};
    struct actor *actors = calloc(plan->threads, sizeof *actors);
    if (stress_expect(&stress, actors, "no memory for %u threads", plan->threads))
        direct(&stress, actors);
    *result = (struct stress_result){.stats = stress_stats(&stress)};
    harrow_destroy(heap);

    for (unsigned i = 0; actors && i < plan->threads; i++) {
        result->operations += actors[i].operations;
        result->refusals += actors[i].refusals;
    }
    result->finalizations = stress.finalizations;
    result->failures = stress.failures;
    result->first_failure = stress.first_failure;
    free(actors);
}
