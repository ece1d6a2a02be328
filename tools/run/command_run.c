/* See command_run.h. */
#include "tools/run/command_run.h"

#include "config/required_collector.h"
#include "os/messages.h"
#include "tools/run/dotnet_environment.h"
#include "tools/run/log_tally.h"
#include "tools/run/nettrace.h"
#include "tools/run/service.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A log is named after its process's id. */
static const char log_names[] = "[0-9]*", trace_names[] = "trace-*";

struct command_run {
    const struct configuration *configuration;
    const struct http_load *load; /* NULL for a program that ends */
    bool is_dotnet;               /* one of the runs, on either collector, that --stock compares */
    bool is_traced;
    char folder[PATH_MAX]; /* of its logs and traces */
    struct measurement *measurement;
};

/* To be given to globfree. */
static glob_t find_files(const struct command_run *run, const char *names) {
    char pattern[2 * PATH_MAX];
    glob_t files = {0};
    snprintf(pattern, sizeof pattern, "%s/%s", run->folder, names);
    glob(pattern, GLOB_NOESCAPE, NULL, &files);
    return files;
}

/* Every heap of Harrow's opens a log, so the logs tell which collector ran. */
static bool ran_on_its_collector(const struct configuration *configuration, bool has_used_harrow,
                                 harrow_error *error) {
    if (configuration->is_stock && has_used_harrow)
        return fail_with(error, "the command ran on Harrow, and not on .NET's own collector; if it has the "
                                "package Harrow.GC, build it with version " HARROW_VERSION " of that");
    return configuration->peer || has_used_harrow ||
           fail_with(error,
                     "the command never used Harrow: it wrote no event log where HARROW_EventLog asked. "
                     "A .NET program needs 'harrow dotnet' or the package Harrow.GC");
}

/* A peer need not use Harrow, so it may have none. */
static bool read_logs(const struct command_run *run, const json_object *marks, harrow_error *error) {
    glob_t logs = find_files(run, log_names);
    bool is_read = ran_on_its_collector(run->configuration, logs.gl_pathc > 0, error) &&
                   (!logs.gl_pathc || logs_tally(&logs, marks, run->measurement, error));
    globfree(&logs);
    return is_read;
}

static bool measure_to_end(const struct command_run *run, const struct launch *launch, harrow_error *error) {
    struct process_usage usage;
    if (!process_run(launch, NULL, &usage, error))
        return false;
    run->measurement->metrics[METRIC_WALL_S] = usage.wall_s;
    run->measurement->metrics[METRIC_CPU_S] = usage.cpu_s;
    run->measurement->metrics[METRIC_MAX_RSS_MIB] = usage.max_rss_mib;
    return read_logs(run, NULL, error);
}

static bool mark_logs(const struct command_run *run, json_object *marks, harrow_error *error) {
    glob_t logs = find_files(run, log_names);
    bool is_marked = logs_mark(&logs, marks, error);
    globfree(&logs);
    return is_marked;
}

static bool read_traces(const struct command_run *run, const struct service *service, harrow_error *error) {
    struct counters counters = {0};
    glob_t traces = find_files(run, trace_names);
    bool is_read = traces.gl_pathc || fail_with(error, "the service wrote no trace of .NET's runtime, so its "
                                                       "pauses are unknown; is it a .NET program?");
    for (size_t i = 0; is_read && i < traces.gl_pathc; i++)
        is_read = nettrace_count(traces.gl_pathv[i], service->loaded_from_ns, service->loaded_until_ns,
                                 &counters, error);
    globfree(&traces);
    metrics_from_counters(run->measurement->metrics, &counters);
    return is_read;
}

/* The logs are read before the service is stopped, so that they hold nothing of its end. */
static bool measure_under_load(const struct command_run *run, const struct launch *launch,
                               harrow_error *error) {
    struct service service;
    json_object *marks = json_object_new_object();
    bool is_measured =
        service_start(&service, launch, run->load, run->folder, error) && mark_logs(run, marks, error) &&
        service_load(&service, run->measurement->metrics, error) && read_logs(run, marks, error) &&
        (!run->is_traced || process_runs_on(&service.process, NETTRACE_DELAY_S, error));
    service_stop(&service);
    json_object_put(marks);
    return is_measured && (!run->is_traced || read_traces(run, &service, error));
}

static struct environment environment_for(const struct command_run *run,
                                          const struct fresh_run_setup *setup) {
    const struct configuration *configuration = run->configuration;
    char path[2 * PATH_MAX];
    struct environment environment = environment_inherit();
    environment_add_settings(&environment, setup->config_path, setup->assignments, setup->assignment_count);
    environment_add_settings(&environment, NULL, configuration->assignments, configuration->assignment_count);
    snprintf(path, sizeof path, "%s/%%p", run->folder);
    environment_add_settings(&environment, NULL, &(struct assignment){"EventLog", path}, 1);
    /* One process's log would hide that another had fallen back on .NET's collector. */
    if (!configuration->peer)
        environment_set(&environment, REQUIRED_COLLECTOR_VARIABLE, REQUIRE_HARROW);
    /* A program with the package may be started with no `harrow dotnet` to do these. */
    if (configuration->is_stock)
        dotnet_ask_for_stock(&environment);
    if (run->is_dotnet)
        dotnet_tell_the_mode(&environment, configuration->is_stock);
    snprintf(path, sizeof path, "%s/trace-{pid}", run->folder);
    if (run->is_traced)
        nettrace_request(&environment, path);
    return environment;
}

static void remove_folder(const struct command_run *run) {
    glob_t files = find_files(run, "*");
    for (size_t i = 0; i < files.gl_pathc; i++)
        unlink(files.gl_pathv[i]);
    globfree(&files);
    rmdir(run->folder);
}

bool command_run_measure(const struct fresh_run_setup *setup, const struct job *job,
                         const struct configuration *configuration, struct measurement *measurement,
                         harrow_error *error) {
    bool is_dotnet = configuration->peer ? configuration->is_stock : setup->is_beside_stock;
    /* Harrow's runs are traced too, so that both collectors bear that cost and are timed alike. */
    struct command_run run = {configuration, job->load, is_dotnet, .is_traced = is_dotnet && job->load,
                              .measurement = measurement};
    snprintf(run.folder, sizeof run.folder, "%s/harrow-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    if (!mkdtemp(run.folder))
        return fail_with(error, "cannot make a folder for event logs: %s: %s", run.folder, strerror(errno));
    *measurement = (struct measurement){.server = configuration->server};
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        measurement->metrics[metric] = NAN;
    struct environment environment = environment_for(&run, setup);
    struct launch launch = {configuration->peer ? configuration->peer : job->command,
                            environment_entries(&environment), setup->timeout_s};
    bool is_measured = !launch.variables ? fail_with(error, "cannot prepare the command's environment")
                       : run.load        ? measure_under_load(&run, &launch, error)
                                         : measure_to_end(&run, &launch, error);
    environment_release(&environment);
    remove_folder(&run);
    return is_measured;
}
