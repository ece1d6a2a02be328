/* See wrk.h. */
#include "tools/run/wrk.h"

#include "os/messages.h"
#include "tools/run/log_reader.h"
#include "tools/run/process.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { CONNECTIONS_PER_THREAD = 32, SECONDS_TO_END = 30 };

/* wrk's own report rounds its figures. A script with only this function does not slow the requests. */
static const char script[] =
    "function done(summary, latency)\n"
    "  local errors = summary.errors\n"
    "  io.write(string.format('{\"requests\":%.0f,\"duration_us\":%.0f,\"p50_us\":%.0f,\"p99_us\":%.0f,' ..\n"
    "    '\"max_us\":%.0f,\"bad_statuses\":%.0f,\"socket_errors\":%.0f,\"timeouts\":%.0f}\\n',\n"
    "    summary.requests, summary.duration, latency:percentile(50), latency:percentile(99), latency.max,\n"
    "    errors.status, errors.connect + errors.read + errors.write, errors.timeout))\n"
    "end\n";

static bool write_script(const char *path, harrow_error *error) {
    FILE *file = fopen(path, "we");
    if (file)
        fputs(script, file);
    return (file && fclose(file) == 0) || fail_with(error, "cannot write %s: %s", path, strerror(errno));
}

/* Few, as they take processors from the service. wrk drops the connections that do not divide evenly. */
static unsigned threads_for(unsigned connections) {
    unsigned threads = connections < CONNECTIONS_PER_THREAD ? 1 : connections / CONNECTIONS_PER_THREAD;
    while (connections % threads)
        threads--;
    return threads;
}

static bool read_report(const json_object *report, const struct wrk_run *run, double *metrics,
                        harrow_error *error) {
    double requests = event_figure(report, "requests");
    if (!event_figure(report, "duration_us"))
        return fail_with(error, "wrk printed no figures");
    if (event_figure(report, "bad_statuses"))
        return fail_with(error, "under load, %.0f of %.0f answers had a status of 400 or more",
                         event_figure(report, "bad_statuses"), requests);
    if (event_figure(report, "socket_errors"))
        return fail_with(error, "under load, there were %.0f socket errors beside %.0f answers",
                         event_figure(report, "socket_errors"), requests);
    if (event_figure(report, "timeouts"))
        return fail_with(error, "under load, %.0f of %.0f requests timed out after %u s",
                         event_figure(report, "timeouts"), requests, run->timeout_s);
    if (!requests)
        return fail_with(error, "under load, no request was answered in %u s", run->duration_s);
    metrics[METRIC_REQUESTS_PER_S] = requests / event_figure(report, "duration_us") * 1e6;
    metrics[METRIC_REQUEST_P50_MS] = event_figure(report, "p50_us") / 1e3;
    metrics[METRIC_REQUEST_P99_MS] = event_figure(report, "p99_us") / 1e3;
    metrics[METRIC_REQUEST_MAX_MS] = event_figure(report, "max_us") / 1e3;
    return true;
}

bool wrk_measure(const struct wrk_run *run, double *metrics, harrow_error *error) {
    char path[PATH_MAX], threads[32], connections[32], duration[32], timeout[32];
    (void)snprintf(path, sizeof path, "%s/report.lua", run->folder);
    (void)snprintf(threads, sizeof threads, "--threads=%u", threads_for(run->connections));
    (void)snprintf(connections, sizeof connections, "--connections=%u", run->connections);
    (void)snprintf(duration, sizeof duration, "--duration=%u", run->duration_s);
    (void)snprintf(timeout, sizeof timeout, "--timeout=%u", run->timeout_s);
    char *words[] = {"wrk",      threads, connections,      duration, timeout,
                     "--script", path,    (char *)run->url, NULL};
    struct process_output output;
    struct process_usage usage;
    harrow_error cause;
    if (!write_script(path, error))
        return false;
    if (!process_run(&(struct launch){words, environ, run->duration_s + SECONDS_TO_END}, &output, &usage,
                     &cause))
        return fail_with(error, "--http needs wrk, which failed: %s", cause.message);
    const char *last_line = strrchr(output.text, '\n');
    json_object *report = json_tokener_parse(last_line ? last_line : output.text);
    bool is_measured = read_report(report, run, metrics, error);
    json_object_put(report);
    return is_measured;
}
