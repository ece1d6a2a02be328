/* See service.h. */
#include "tools/run/service.h"

#include "os/clock.h"
#include "os/messages.h"
#include "tools/run/process_group.h"
#include "tools/run/wrk.h"

#include <math.h>

static const double between_probes_s = 0.05, longest_request_s = 10;

static bool is_running(const struct service *service, double wait_s, const char *when, harrow_error *error) {
    harrow_error cause;
    return process_runs_on(&service->process, wait_s, &cause) ||
           fail_with(error, "the service ended %s: %s", when, cause.message);
}

static bool answers(struct service *service, double timeout_s, const char *when, harrow_error *error) {
    const char *url = service->load->url;
    int status;
    for (uint64_t start_ns = now_ns(); (status = http_probe_ask(&service->probe)) == HTTP_NO_ANSWER_YET;) {
        if (!is_running(service, between_probes_s, when, error))
            return false;
        if (seconds_since(start_ns) > timeout_s)
            return fail_with(error, "the service did not answer at %.200s within %.3g s %s", url, timeout_s,
                             when);
    }
    if (status == HTTP_NOT_HTTP)
        return fail_with(error, "the answer at %.200s is not HTTP", url);
    return (status >= 200 && status < 400) ||
           fail_with(error, "the service answered %.200s with status %d %s", url, status, when);
}

static unsigned request_timeout_s(const struct service *service) {
    return (unsigned)ceil(fmin(service->timeout_s, longest_request_s));
}

static bool bears_load(struct service *service, unsigned duration_s, double *metrics, harrow_error *error) {
    struct wrk_run run = {service->load->url, service->load->connections, duration_s,
                          request_timeout_s(service), service->folder};
    bool is_measured = wrk_measure(&run, metrics, error);
    /* A service that has ended is the cause of whatever wrk saw, so its message takes the place of that. */
    return is_running(service, is_measured ? 0 : between_probes_s, "under load", error) && is_measured;
}

bool service_start(struct service *service, const struct launch *launch, const struct http_load *load,
                   const char *folder, harrow_error *error) {
    *service = (struct service){.load = load, .folder = folder, .timeout_s = launch->timeout_s};
    if (!http_probe_open(&service->probe, load->url, error))
        return false;
    if (http_probe_finds_listener(&service->probe))
        return fail_with(error, "something is already listening at %.200s; stop it, or choose another port",
                         load->url);
    double dropped[METRIC_COUNT];
    return process_start(&service->process, launch, error) &&
           answers(service, service->timeout_s, "at its start", error) &&
           (!load->warm_up_s || bears_load(service, load->warm_up_s, dropped, error));
}

bool service_load(struct service *service, double *metrics, harrow_error *error) {
    struct group_usage before = process_group_usage(service->process.id);
    service->loaded_from_ns = now_ns();
    if (!bears_load(service, service->load->duration_s, metrics, error))
        return false;
    service->loaded_until_ns = now_ns();
    struct group_usage after = process_group_usage(service->process.id);
    metrics[METRIC_WALL_S] = (double)(service->loaded_until_ns - service->loaded_from_ns) / NS_PER_S;
    metrics[METRIC_CPU_S] = fmax(after.cpu_s - before.cpu_s, 0);
    metrics[METRIC_MAX_RSS_MIB] = after.max_rss_mib;
    /* wrk counts no error for a request that is never answered, so it misses a service that hangs midway. */
    return answers(service, request_timeout_s(service), "after the load", error);
}

void service_stop(struct service *service) {
    http_probe_close(&service->probe);
    if (service->process.id)
        process_stop(&service->process);
}
