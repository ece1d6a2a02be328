/* See command_run.h. */
#include "tools/run/command_run.h"

#include "config/required_collector.h"
#include "config/table.h"
#include "core/observe/counters.h"
#include "os/messages.h"
#include "tools/run/environment.h"
#include "tools/run/log_reader.h"
#include "tools/run/process.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double bytes_per_mib = 1 << 20, ns_per_ms = 1e6;

struct tally {
    struct measurement *measurement;
    struct counters counters;
    double allocated_mib; /* by the process whose log is being read */
};

static void count_event(const json_object *event, void *context) {
    struct tally *tally = context;
    double *metrics = tally->measurement->metrics;
    for (int generation = GEN0; generation <= GEN2; generation++)
        metrics[METRIC_GEN0_COLLECTIONS + generation] += generation <= event_figure(event, "generation");
    metrics[METRIC_BACKGROUND_COLLECTIONS] += event_figure(event, "background");
    metrics[METRIC_THROTTLE_TOTAL_MS] += event_figure(event, "throttle_ms");
    metrics[METRIC_STALL_MAX_MS] = fmax(metrics[METRIC_STALL_MAX_MS], event_figure(event, "stall_max_ms"));
    metrics[METRIC_PEAK_COMMITTED_MIB] =
        fmax(metrics[METRIC_PEAK_COMMITTED_MIB], event_figure(event, "committed_bytes") / bytes_per_mib);
    event_add_costs(event, metrics);
    const json_object *names = json_object_object_get(event, "overridden");
    for (size_t i = 0; json_object_is_type(names, json_type_array) && i < json_object_array_length(names);
         i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(names, i));
        enum setting_id id;
        if (name && setting_find(name, &id) && id < SETTING_COUNT)
            tally->measurement->overridden |= UINT64_C(1) << id;
    }
    tally->allocated_mib = event_figure(event, "allocated_bytes") / bytes_per_mib;
    const char *backend = json_object_get_string(json_object_object_get(event, "backend"));
    tally->measurement->server = backend && strcmp(backend, backend_name(true)) == 0;
    tally->measurement->heaps = (unsigned)event_figure(event, "heaps");
    tally->measurement->active_heaps = (unsigned)event_figure(event, "active_heaps");
    const json_object *pauses = json_object_object_get(event, "pauses");
    for (size_t i = 0; json_object_is_type(pauses, json_type_array) && i < json_object_array_length(pauses);
         i++)
        counters_add_pause(
            &tally->counters,
            (uint64_t)(event_figure(json_object_array_get_idx(pauses, i), "pause_ms") * ns_per_ms));
}

static bool read_logs(const glob_t *logs, struct measurement *measurement, harrow_error *error) {
    struct tally tally = {.measurement = measurement};
    double *metrics = measurement->metrics;
    for (int metric = METRIC_GC_CPU_S; metric < METRIC_COUNT; metric++)
        metrics[metric] = NAN;
    for (size_t i = 0; i < logs->gl_pathc; i++) {
        bool was_cut;
        tally.allocated_mib = 0;
        if (!log_read(logs->gl_pathv[i], count_event, &tally, &was_cut, error))
            return false;
        metrics[METRIC_ALLOCATED_MIB] += tally.allocated_mib;
    }
    metrics[METRIC_ALLOCATION_MIB_PER_S] = metrics[METRIC_ALLOCATED_MIB] / metrics[METRIC_WALL_S];
    metrics[METRIC_PAUSES] = (double)tally.counters.pauses;
    metrics[METRIC_PAUSE_TOTAL_MS] = (double)tally.counters.pause_total_ns / ns_per_ms;
    metrics[METRIC_PAUSE_MAX_MS] = (double)tally.counters.pause_max_ns / ns_per_ms;
    metrics[METRIC_PAUSE_P50_MS] = (double)counters_pause_percentile_ns(&tally.counters, 0.50) / ns_per_ms;
    metrics[METRIC_PAUSE_P90_MS] = (double)counters_pause_percentile_ns(&tally.counters, 0.90) / ns_per_ms;
    metrics[METRIC_PAUSE_P99_MS] = (double)counters_pause_percentile_ns(&tally.counters, 0.99) / ns_per_ms;
    if (metrics[METRIC_GC_CPU_S] > metrics[METRIC_CPU_S])
        metrics[METRIC_GC_CPU_S] = metrics[METRIC_CPU_S];
    return true;
}

/* A peer need not use Harrow, so only what the system says of it is known. */
static bool keep_only_usage(struct measurement *measurement) {
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (metric != METRIC_WALL_S && metric != METRIC_CPU_S && metric != METRIC_MAX_RSS_MIB)
            measurement->metrics[metric] = NAN;
    return true;
}

/* Every heap of Harrow's opens a log, so the logs tell which collector ran. */
static bool read_outcome(const struct configuration *configuration, const glob_t *logs,
                         struct measurement *measurement, harrow_error *error) {
    bool has_used_harrow = logs->gl_pathc > 0;
    if (configuration->is_stock && has_used_harrow)
        return fail_with(error, "the command ran on Harrow, and not on .NET's own collector; if it has the "
                                "package Harrow.GC, build it with version " HARROW_VERSION " of that");
    if (!configuration->peer && !has_used_harrow)
        return fail_with(error,
                         "the command never used Harrow: it wrote no event log where HARROW_EventLog asked");
    return has_used_harrow ? read_logs(logs, measurement, error) : keep_only_usage(measurement);
}

static bool run_with_settings(const struct fresh_run_setup *setup, char *const *command,
                              const struct configuration *configuration, const char *log_path,
                              struct process_usage *usage, harrow_error *error) {
    struct environment environment = environment_inherit();
    environment_add_settings(&environment, setup->config_path, setup->assignments, setup->assignment_count);
    environment_add_settings(&environment, NULL, configuration->assignments, configuration->assignment_count);
    environment_add_settings(&environment, NULL, &(struct assignment){"EventLog", log_path}, 1);
    /* One process's log would hide that another had fallen back on .NET's collector. */
    if (!configuration->peer)
        environment_set(&environment, REQUIRED_COLLECTOR_VARIABLE, REQUIRE_HARROW);
    struct launch launch = {command, environment_entries(&environment), setup->timeout_s};
    bool has_run = launch.variables ? process_run(&launch, NULL, usage, error)
                                    : fail_with(error, "cannot prepare the command's environment");
    environment_release(&environment);
    return has_run;
}

bool command_run_measure(const struct fresh_run_setup *setup, char *const *command,
                         const struct configuration *configuration, struct measurement *measurement,
                         harrow_error *error) {
    char folder[PATH_MAX], pattern[PATH_MAX + 8];
    snprintf(folder, sizeof folder, "%s/harrow-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    if (!mkdtemp(folder))
        return fail_with(error, "cannot make a folder for event logs: %s: %s", folder, strerror(errno));
    snprintf(pattern, sizeof pattern, "%s/%%p", folder);
    struct process_usage usage = {0};
    bool has_run = run_with_settings(setup, command, configuration, pattern, &usage, error);
    *measurement = (struct measurement){.server = configuration->server,
                                        .metrics[METRIC_WALL_S] = usage.wall_s,
                                        .metrics[METRIC_CPU_S] = usage.cpu_s,
                                        .metrics[METRIC_MAX_RSS_MIB] = usage.max_rss_mib};
    glob_t logs = {0};
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    glob(pattern, GLOB_NOESCAPE, NULL, &logs);
    bool is_measured = has_run && read_outcome(configuration, &logs, measurement, error);
    for (size_t i = 0; i < logs.gl_pathc; i++)
        unlink(logs.gl_pathv[i]);
    globfree(&logs);
    rmdir(folder);
    return is_measured;
}
