/* `harrow stress`: one stress run, on heaps made for it. Main thread only. */
#include "bench/measurement.h"
#include "cli/commands.h"
#include "os/clock.h"
#include "tools/stress/formats.h"

#include <inttypes.h>

enum { DEFAULT_SECONDS = 10 };

static void add_count(json_object *object, const char *name, uint64_t count) {
    json_object_object_add(object, name, json_object_new_uint64(count));
}

static void print_json(const struct stress_plan *plan, const struct stress_result *result) {
    json_object *object = json_object_new_object(), *collections = json_object_new_array();
    for (int generation = 0; generation <= HARROW_MAX_GENERATION; generation++)
        json_object_array_add(collections, json_object_new_uint64(result->stats.collections[generation]));
    add_count(object, "seed", plan->seed);
    add_count(object, "seconds", plan->seconds);
    add_count(object, "threads", plan->threads);
    json_object_object_add(object, "backend", json_object_new_string(backend_name(result->stats.server)));
    add_count(object, "operations", result->operations);
    json_object_object_add(object, "gen_collections", collections);
    add_count(object, "background_collections", result->stats.background_collections);
    add_count(object, "finalizations", result->finalizations);
    add_count(object, "refusals", result->refusals);
    add_count(object, "peak_committed_bytes", result->stats.peak_committed_bytes);
    add_count(object, "failures", result->failures);
    command_print_json(object);
}

static void print_text(const struct stress_plan *plan, const struct stress_result *result) {
    const harrow_stats *stats = &result->stats;
    printf("stress: seed %" PRIu64 ", %u thread%s, %s backend\n", plan->seed, plan->threads,
           plan->threads == 1 ? "" : "s", backend_name(stats->server));
    printf("  operations    %" PRIu64 "\n", result->operations);
    printf("  collections   gen0 %" PRIu64 ", gen1 %" PRIu64 ", gen2 %" PRIu64 " (%" PRIu64
           " in the background)\n",
           stats->collections[0], stats->collections[1], stats->collections[2],
           stats->background_collections);
    printf("  finalized     %" PRIu64 " objects\n", result->finalizations);
    printf("  refused       %" PRIu64 " allocations\n", result->refusals);
    printf("  failures      %" PRIu64 "\n", result->failures);
}

static enum exit_status stress_with(harrow_config *config, const struct options *options) {
    harrow_error error;
    harrow_heap *heap = stress_set_defaults(config, &error) ? harrow_create(config, &error) : NULL;
    if (!heap)
        return command_fail(STATUS_BAD_USAGE, "%s", error.message);
    for (size_t i = 0; harrow_config_note(heap, i); i++)
        command_note(harrow_config_note(heap, i));

    struct stress_plan plan = {
        .seed = options->has_seed ? options->seed : (uint32_t)now_ns(),
        .seconds = options->seconds || options->operations ? options->seconds : DEFAULT_SECONDS,
        .operations = options->operations,
        .threads = options_threads(options),
    };
    /* Said first, because a broken heap may end the process. */
    fprintf(stderr, "%s: stressing for %u %s with seed %" PRIu64 "\n", program.name,
            plan.seconds + options->operations, plan.operations ? "operations" : "s", plan.seed);
    struct stress_result result;
    stress_run(heap, &plan, &result);
    /* The log is that of the first heap. */
    harrow_config_set(config, "EventLog", "none", NULL);
    formats_stress(config, &plan, &result);
    if (options->json)
        print_json(&plan, &result);
    else
        print_text(&plan, &result);
    if (result.failures == 0)
        return STATUS_DONE;
    return command_fail(STATUS_RUN_FAILED, "stress failed with seed %" PRIu64 ": %s", plan.seed,
                        result.first_failure.message);
}

enum exit_status stress_command(const struct options *options) {
    harrow_error error;
    harrow_config *config = options_new_config(options, &error);
    enum exit_status status =
        config ? stress_with(config, options) : command_fail(STATUS_BAD_USAGE, "%s", error.message);
    harrow_config_free(config);
    return status;
}
