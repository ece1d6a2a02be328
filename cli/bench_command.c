/* `harrow bench`: one run of one workload, on a heap made for it. Main thread only. */
#include "cli/commands.h"
#include "tools/run/measure.h"
#include "tools/run/parallelism.h"
#include "tools/run/results_json.h"

#include <harrow/heap.h>
#include <inttypes.h>
#include <math.h>

static void print_figures(const struct measurement *run) {
    const double *metrics = run->metrics;
    printf("  time          %.3f s, and %.3f s of CPU, %.0f%% of it the collector's\n",
           metrics[METRIC_WALL_S], metrics[METRIC_CPU_S],
           100 * metrics[METRIC_GC_CPU_S] / metrics[METRIC_CPU_S]);
    printf("  allocated     %.0f MiB in %" PRIu64 " objects, %.0f MiB/s\n", metrics[METRIC_ALLOCATED_MIB],
           run->allocations, metrics[METRIC_ALLOCATION_MIB_PER_S]);
    printf("  collections   gen0 %.0f, gen1 %.0f, gen2 %.0f (%.0f in the background)\n",
           metrics[METRIC_GEN0_COLLECTIONS], metrics[METRIC_GEN1_COLLECTIONS],
           metrics[METRIC_GEN2_COLLECTIONS], metrics[METRIC_BACKGROUND_COLLECTIONS]);
    printf("  pauses        total %.1f ms, p50 %.3f ms, p99 %.3f ms, max %.3f ms\n",
           metrics[METRIC_PAUSE_TOTAL_MS], metrics[METRIC_PAUSE_P50_MS], metrics[METRIC_PAUSE_P99_MS],
           metrics[METRIC_PAUSE_MAX_MS]);
    printf("  stalls        max %.3f ms; assists took %.1f ms in all\n", metrics[METRIC_STALL_MAX_MS],
           metrics[METRIC_THROTTLE_TOTAL_MS]);
    printf("  utilisation   at least %.0f%% in any 10 ms, and %.0f%% in any 100 ms\n",
           100 * metrics[METRIC_MMU_10_MS], 100 * metrics[METRIC_MMU_100_MS]);
    if (!isnan(metrics[METRIC_LATENCY_MAX_US]))
        printf("  batch time    p50 %.1f us, p99 %.1f us, p99.9 %.1f us, max %.1f us\n",
               metrics[METRIC_LATENCY_P50_US], metrics[METRIC_LATENCY_P99_US],
               metrics[METRIC_LATENCY_P999_US], metrics[METRIC_LATENCY_MAX_US]);
    if (!isnan(metrics[METRIC_FULL_MEDIAN_MS]))
        printf("  full GC       %.1f ms, the median of %d\n", metrics[METRIC_FULL_MEDIAN_MS],
               TIMED_FULL_COLLECTIONS);
    printf("  peak memory   %.0f MiB resident, %.0f MiB committed\n", metrics[METRIC_MAX_RSS_MIB],
           metrics[METRIC_PEAK_COMMITTED_MIB]);
    printf("  checksum      %016" PRIx64 " (%s)\n", run->checksum,
           run->checksum_verified ? "correct" : "none is known for this run");
}

static void print_run(const struct options *options, const struct job *job, const struct measurement *run,
                      const struct parallelism *parallelism) {
    if (options->json) {
        json_object *result = json_object_new_object();
        job_write_json(job, result);
        measurement_write_json(run, result);
        parallelism_write_json(parallelism, result);
        command_print_json(result);
    } else {
        printf("%s: size %s, %u thread%s, %s backend, %u heap%s\n", job->name, workload_size_name(job->size),
               run->threads, run->threads == 1 ? "" : "s", backend_name(run->server), run->heaps,
               run->heaps == 1 ? "" : "s");
        print_figures(run);
    }
}

static harrow_heap *create_heap(const struct options *options, harrow_error *error) {
    harrow_config *config = options_new_config(options, error);
    if (!config)
        return NULL;
    harrow_heap *heap = harrow_create(config, error);
    harrow_config_free(config);
    return heap;
}

enum exit_status bench_command(const struct options *options) {
    harrow_error error;
    const struct workload *workload = workload_find(options->operands[0], &error);
    harrow_heap *heap = workload ? create_heap(options, &error) : NULL;
    if (!heap)
        return command_fail(STATUS_BAD_USAGE, "%s", error.message);
    for (size_t i = 0; harrow_config_note(heap, i); i++)
        command_note(harrow_config_note(heap, i));

    struct measurement run;
    struct job job = {workload,
                      options->size,
                      options_threads(options),
                      options->scales.values[0],
                      options->repeat,
                      .name = options->operands[0]};
    struct parallelism parallelism;
    parallelism_observe(&parallelism, heap);
    bool succeeded = measure_job(heap, &job, &run, &error);
    harrow_destroy(heap);
    if (!succeeded)
        return command_fail(STATUS_RUN_FAILED, "%s: %s", workload->name, error.message);
    print_run(options, &job, &run, &parallelism);
    return STATUS_DONE;
}
