/* Brackets one run with readings of the clock and the heap's counters, and checks its checksum.
 * It keeps no state, so several threads may measure at once. */
#include "tools/run/measure.h"

#include "bench/workloads/worker.h"
#include "core/collect/stalls.h"
#include "hosts/native/instance.h"
#include "instance/stats.h"
#include "os/clock.h"
#include "os/memory_status.h"
#include "os/messages.h"
#include "tools/run/statistics.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static double to_mib(uint64_t bytes) {
    return (double)bytes / (1024 * 1024);
}

static double to_ms(uint64_t nanoseconds) {
    return (double)nanoseconds / 1e6;
}

static harrow_stats read_stats(harrow_heap *heap) {
    harrow_stats stats = {.size = sizeof stats};
    harrow_get_stats(heap, &stats);
    return stats;
}

static void record_collections(double *metrics, const harrow_stats *before, const harrow_stats *after) {
    for (int generation = 0; generation <= HARROW_MAX_GENERATION; generation++)
        metrics[METRIC_GEN0_COLLECTIONS + generation] =
            (double)(after->collections[generation] - before->collections[generation]);
    metrics[METRIC_BACKGROUND_COLLECTIONS] =
        (double)(after->background_collections - before->background_collections);
}

static void record_pauses(double *metrics, harrow_heap *heap, const harrow_stats *before,
                          const harrow_stats *after) {
    double max_ms = to_ms(after->pause_max_ns);
    metrics[METRIC_PAUSES] = (double)(after->pauses - before->pauses);
    metrics[METRIC_PAUSE_TOTAL_MS] = to_ms(after->pause_total_ns - before->pause_total_ns);
    metrics[METRIC_THROTTLE_TOTAL_MS] = to_ms(after->throttle_total_ns - before->throttle_total_ns);
    metrics[METRIC_PAUSE_MAX_MS] = max_ms;
    metrics[METRIC_STALL_MAX_MS] = to_ms(after->stall_max_ns);
    /* Percentiles are approximate and the maximum is exact, so one could come out above it. */
    metrics[METRIC_PAUSE_P50_MS] = fmin(to_ms(harrow_pause_percentile_ns(heap, 0.50)), max_ms);
    metrics[METRIC_PAUSE_P90_MS] = fmin(to_ms(harrow_pause_percentile_ns(heap, 0.90)), max_ms);
    metrics[METRIC_PAUSE_P99_MS] = fmin(to_ms(harrow_pause_percentile_ns(heap, 0.99)), max_ms);
}

static uint64_t work_ns(harrow_heap *heap) {
    struct counters counters;
    instance_read_counters(native_instance_of(heap), &counters);
    return counters.work_ns;
}

static void record_memory(double *metrics, const harrow_stats *before, const harrow_stats *after) {
    metrics[METRIC_MAX_RSS_MIB] = to_mib(memory_peak_resident_bytes());
    metrics[METRIC_PEAK_COMMITTED_MIB] = to_mib(after->peak_committed_bytes);
    metrics[METRIC_ALLOCATED_MIB] = to_mib(after->allocated_bytes - before->allocated_bytes);
    metrics[METRIC_ALLOCATION_MIB_PER_S] = metrics[METRIC_ALLOCATED_MIB] / metrics[METRIC_WALL_S];
}

static void record_workload_timings(struct measurement *measurement, struct run *run) {
    double *metrics = measurement->metrics;
    for (int metric = FIRST_WORKLOAD_METRIC; metric < METRIC_COUNT; metric++)
        metrics[metric] = NAN;

    if (run->latencies_us) {
        sort_ascending(run->latencies_us, run->latency_count);
        metrics[METRIC_LATENCY_P50_US] = sorted_percentile(run->latencies_us, run->latency_count, 500);
        metrics[METRIC_LATENCY_P99_US] = sorted_percentile(run->latencies_us, run->latency_count, 990);
        metrics[METRIC_LATENCY_P999_US] = sorted_percentile(run->latencies_us, run->latency_count, 999);
        metrics[METRIC_LATENCY_MAX_US] = sorted_percentile(run->latencies_us, run->latency_count, 1000);
    }
    if (run->has_full_collections) {
        memcpy(measurement->full_collection_ms, run->full_collection_ms, sizeof run->full_collection_ms);
        metrics[METRIC_FULL_MEDIAN_MS] = summarize(run->full_collection_ms, TIMED_FULL_COLLECTIONS).median;
    }
}

static bool run_and_record(const struct workload *workload, struct run *run, struct measurement *measurement,
                           harrow_error *error) {
    struct worker leader;
    harrow_stats before = read_stats(run->heap);
    uint64_t earlier_work_ns = work_ns(run->heap), start_ns = now_ns(), earlier_cpu_ns = process_cpu_ns();
    worker_run_here(&leader, run, 0, workload->run);
    double wall_s = seconds_since(start_ns), cpu_s = (double)(process_cpu_ns() - earlier_cpu_ns) / NS_PER_S;
    harrow_stats after = read_stats(run->heap);
    if (leader.failed)
        return fail_with(error, "%s", leader.error.message);

    *measurement = (struct measurement){
        .server = after.server,
        .heaps = after.heaps,
        .active_heaps = (unsigned)after.active_heaps,
        .threads = run->threads,
        .checksum = leader.checksum,
        .allocations = leader.allocations,
        .metrics[METRIC_WALL_S] = wall_s,
        .metrics[METRIC_CPU_S] = cpu_s,
        .metrics[METRIC_GC_CPU_S] = fmin((double)(work_ns(run->heap) - earlier_work_ns) / NS_PER_S, cpu_s),
    };
    for (unsigned window = 0; window < WINDOW_COUNT; window++)
        measurement->metrics[METRIC_MMU_10_MS + window] =
            collector_least_utilisation(native_instance_of(run->heap)->collector, window);
    record_collections(measurement->metrics, &before, &after);
    record_pauses(measurement->metrics, run->heap, &before, &after);
    record_memory(measurement->metrics, &before, &after);
    record_workload_timings(measurement, run);
    return true;
}

static bool verify_checksum(const struct job *job, struct measurement *measurement, harrow_error *error) {
    uint64_t expected = 0;
    if (!job_known_checksum(job, &expected))
        return true;
    if (measurement->checksum != expected)
        return fail_with(error, "wrong checksum: got %016" PRIx64 ", expected %016" PRIx64,
                         measurement->checksum, expected);
    measurement->checksum_verified = true;
    return true;
}

bool measure_job(harrow_heap *heap, const struct job *job, struct measurement *measurement,
                 harrow_error *error) {
    const struct workload *workload = job->workload;
    struct run run = {.heap = heap,
                      .size = job->size,
                      .threads = workload->threading == THREADING_NONE ? 1 : job->threads,
                      .scale = job->scale,
                      .repeat = job->repeat,
                      .parameters = workload_parameters(job->name),
                      .watch = job->watch};
    if (workload->object_type) {
        run.object_type = harrow_define_type(heap, workload->object_type, error);
        if (!run.object_type)
            return false;
    }
    bool completed = run_and_record(workload, &run, measurement, error);
    free(run.latencies_us);
    return completed && verify_checksum(job, measurement, error);
}
