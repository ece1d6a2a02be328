/* See routes.h. */
#include "daemon/routes.h"

#include "bench/workload.h"
#include "config/json_text.h"
#include "control/answers.h"
#include "daemon/log.h"
#include "hosts/native/instance.h"
#include "os/messages.h"
#include "tools/report/web.h"

#include <harrow/harrow.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

extern const char web_dashboard_html[], web_dashboard_css[], web_dashboard_js[], web_daemon_js[],
    web_form_js[], web_heaps_js[], web_names_js[], web_programs_js[], web_runs_js[], web_subject_js[],
    web_table_js[], web_views_js[];

static struct reply no_memory(void) {
    return reply_with_header(reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, "out of memory"), "Retry-After", "1");
}

static struct reply reply_with_member(const char *key, json_object *value) {
    json_object *object = json_object_new_object();
    json_object_object_add(object, key, value);
    return reply_json(MHD_HTTP_OK, object);
}

/* An empty body is an empty object. NULL if it is neither. */
static json_object *parse_object(struct bytes body, harrow_error *error) {
    return body.length ? json_text_read_object(body.data, body.length, error) : json_object_new_object();
}

static json_object *parse_patch(struct bytes body, harrow_error *error) {
    return body.length ? parse_object(body, error)
                       : null_with(error, "the body must be a JSON object of settings");
}

/* ---- Conditions, in the order of RFC 9110, 13.2.2 ---- */

static bool passes_if_match(struct conditions conditions, bool exists) {
    return exists ? !conditions.needs_tag : !conditions.needs_something;
}

static bool holds(struct conditions conditions, bool exists) {
    return passes_if_match(conditions, exists) && !(exists && conditions.needs_nothing);
}

static struct reply failed_condition(struct conditions conditions, bool exists) {
    return reply_error(MHD_HTTP_PRECONDITION_FAILED, "%s",
                       !exists                ? "If-Match is false: there is nothing here"
                       : conditions.needs_tag ? "If-Match is false: nothing has an ETag, so only * can match"
                                              : "If-None-Match is false: there is something here");
}

/* ---- Watching ---- */

static struct reply get_dashboard(const struct call *call) {
    (void)call;
    return reply_with_header(reply_text(MHD_HTTP_OK, "text/html; charset=utf-8", web_dashboard_html),
                             "Content-Security-Policy",
                             "default-src 'self'; img-src data:; frame-ancestors 'none'");
}

static struct reply get_page_file(const struct call *call) {
    static const char script[] = "text/javascript; charset=utf-8";
    static const struct {
        const char *name, *type, *text;
    } files[] = {
        {"chart.js", script, web_chart_library},
        {"chart-licence.txt", "text/plain; charset=utf-8", web_chart_licence},
        {"charts.js", script, web_charts_js},
        {"dashboard.js", script, web_dashboard_js},
        {"daemon.js", script, web_daemon_js},
        {"form.js", script, web_form_js},
        {"heaps.js", script, web_heaps_js},
        {"names.js", script, web_names_js},
        {"programs.js", script, web_programs_js},
        {"runs.js", script, web_runs_js},
        {"subject.js", script, web_subject_js},
        {"table.js", script, web_table_js},
        {"views.js", script, web_views_js},
        {"dashboard.css", "text/css; charset=utf-8", web_dashboard_css},
        {"style.css", "text/css; charset=utf-8", web_style_css},
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        if (strcmp(call->operand.data, files[i].name) == 0)
            return reply_text(MHD_HTTP_OK, files[i].type, files[i].text);
    return reply_error(MHD_HTTP_NOT_FOUND, "the dashboard has no such file");
}

static struct reply get_health(const struct call *call) {
    (void)call;
    return reply_text(MHD_HTTP_OK, "text/plain", "ok\n");
}

static struct reply get_metrics(const struct call *call) {
    struct reply reply = {MHD_HTTP_OK, .content_type = "text/plain; version=0.0.4; charset=utf-8"};
    FILE *out = open_memstream(&reply.body.data, &reply.body.length);
    bool is_printed = out && metrics_print(&call->services->metrics, out);
    if (out && fclose(out) == 0 && is_printed)
        return reply;
    free(reply.body.data);
    return no_memory();
}

/* ---- Steering ---- */

static struct reply get_config(const struct call *call) {
    json_object *settings = live_settings_to_json(&call->services->live);
    return settings ? reply_json(MHD_HTTP_OK, settings) : no_memory();
}

static struct reply patch_config(const struct call *call) {
    harrow_error error;
    json_object *patch = parse_patch(call->body, &error);
    bool is_applied = patch && live_settings_patch(&call->services->live, patch, &error);
    if (is_applied)
        log_line("settings changed: %s", json_object_to_json_string(patch));
    json_object_put(patch);
    return is_applied ? get_config(call) : reply_error(MHD_HTTP_BAD_REQUEST, "%s", error.message);
}

static struct reply preview_config(const struct call *call) {
    harrow_error error;
    size_t evicted_bytes;
    json_object *patch = parse_patch(call->body, &error);
    bool is_valid = patch && live_settings_preview(&call->services->live, patch, &evicted_bytes, &error);
    json_object_put(patch);
    return is_valid ? reply_with_member("evicted_bytes", json_object_new_uint64(evicted_bytes))
                    : reply_error(MHD_HTTP_BAD_REQUEST, "%s", error.message);
}

static struct reply reply_for_collection(json_object *outcome) {
    return reply_json(json_object_object_get(outcome, "index") ? MHD_HTTP_OK : MHD_HTTP_ACCEPTED, outcome);
}

static struct reply post_collect(const struct call *call) {
    harrow_error error;
    struct request request;
    json_object *options = parse_object(call->body, &error);
    bool is_valid = options && control_read_collection(&request, options, &error);
    json_object_put(options);
    json_object *outcome =
        is_valid ? control_collect(native_instance_of(call->services->live.heap), request, &error) : NULL;
    return outcome ? reply_for_collection(outcome)
                   : reply_error(is_valid ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_BAD_REQUEST, "%s",
                                 error.message);
}

/* ---- Other processes ---- */

static struct reply get_processes(const struct call *call) {
    harrow_error error;
    json_object *statuses = remote_statuses(&call->services->folder, &error);
    return statuses ? reply_with_member("processes", statuses)
                    : reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, "%s", error.message);
}

pid_t call_pid(const struct call *call) {
    return remote_parse_pid(call->operand.data, strcspn(call->operand.data, "/"));
}

/* Takes over the arguments. */
static struct reply pass_on(const struct call *call, enum control_verb verb, json_object *arguments) {
    enum { READ_PATIENCE_MS = 500, CHANGE_PATIENCE_MS = 10000 };
    static const unsigned statuses[] = {[REMOTE_ABSENT] = MHD_HTTP_NOT_FOUND,
                                        [REMOTE_SILENT] = MHD_HTTP_GATEWAY_TIMEOUT,
                                        [REMOTE_REFUSED] = MHD_HTTP_BAD_REQUEST};
    struct remote_call remote = {&call->services->folder, call_pid(call), verb, arguments,
                                 .patience_ms = verb == VERB_CONFIG ? READ_PATIENCE_MS : CHANGE_PATIENCE_MS};
    json_object *answer = remote_ask(&remote),
                *settings = json_object_get(json_object_object_get(answer, "settings"));
    if (answer && verb == VERB_SET)
        log_line("settings of process %d changed: %s", remote.pid, json_object_to_json_string(arguments));
    json_object_put(arguments);
    if (!answer)
        return reply_error(statuses[remote.fault], "%s", remote.error.message);
    if (!json_object_is_type(settings, json_type_object))
        return reply_for_collection(answer);
    json_object_put(answer);
    return reply_json(MHD_HTTP_OK, settings);
}

static struct reply get_process_config(const struct call *call) {
    return pass_on(call, VERB_CONFIG, NULL);
}

static struct reply patch_process_config(const struct call *call) {
    harrow_error error;
    json_object *patch = parse_patch(call->body, &error);
    return patch ? pass_on(call, VERB_SET, patch) : reply_error(MHD_HTTP_BAD_REQUEST, "%s", error.message);
}

static struct reply post_process_collect(const struct call *call) {
    harrow_error error;
    json_object *options = parse_object(call->body, &error);
    return options ? pass_on(call, VERB_COLLECT, options)
                   : reply_error(MHD_HTTP_BAD_REQUEST, "%s", error.message);
}

/* ---- Runs ---- */

/* 0, which no run has, for anything but digits. */
static uint64_t run_id(struct bytes text) {
    return strspn(text.data, "0123456789") == text.length ? strtoull(text.data, NULL, 10) : 0;
}

static struct reply describe_run(const struct call *call, uint64_t id, unsigned status) {
    json_object *run = runs_describe(&call->services->runs, id);
    return run ? reply_json(status, run)
               : reply_error(MHD_HTTP_NOT_FOUND, "no such run; the last %d are kept", KEPT_RUNS);
}

static struct reply post_run(const struct call *call) {
    static const unsigned statuses[] = {[RUN_BAD_REQUEST] = MHD_HTTP_BAD_REQUEST,
                                        [RUN_BUSY] = MHD_HTTP_CONFLICT,
                                        [RUN_NO_THREAD] = MHD_HTTP_SERVICE_UNAVAILABLE};
    harrow_error error;
    uint64_t id = 0;
    json_object *request = parse_object(call->body, &error);
    enum run_start outcome =
        request ? runs_start(&call->services->runs, request, &id, &error) : RUN_BAD_REQUEST;
    json_object_put(request);
    if (outcome != RUN_STARTED)
        return reply_error(statuses[outcome], "%s", error.message);
    char location[64];
    (void)snprintf(location, sizeof location, "/v1/runs/%" PRIu64, id);
    return reply_with_header(describe_run(call, id, MHD_HTTP_ACCEPTED), "Location", location);
}

static struct reply get_workloads(const struct call *call) {
    (void)call;
    json_object *list = json_object_new_array();
    const struct workload *workload;
    for (size_t i = 0; (workload = workload_at(i)); i++) {
        json_object *entry = json_object_new_object();
        json_object_object_add(entry, "name", json_object_new_string(workload->name));
        json_object_object_add(entry, "summary", json_object_new_string(workload->summary));
        json_object_object_add(entry, "takes_parameters",
                               json_object_new_boolean(workload->check_parameters != NULL));
        json_object_array_add(list, entry);
    }
    return reply_with_member("workloads", list);
}

static struct reply get_runs(const struct call *call) {
    return reply_with_member("runs", runs_describe_all(&call->services->runs));
}

static struct reply get_run(const struct call *call) {
    return describe_run(call, run_id(call->operand), MHD_HTTP_OK);
}

static struct reply delete_run(const struct call *call) {
    runs_cancel(&call->services->runs, run_id(call->operand));
    return get_run(call);
}

/* ---- The cache ---- */

static struct reply reply_for(enum cache_outcome outcome) {
    if (outcome == CACHE_NO_ROOM)
        return no_memory();
    return outcome == CACHE_FOUND ? (struct reply){.status = MHD_HTTP_NO_CONTENT}
                                  : reply_error(MHD_HTTP_NOT_FOUND, "no such key");
}

static struct reply get_value(const struct call *call) {
    struct reply reply = {MHD_HTTP_OK, .content_type = "application/octet-stream"};
    enum cache_outcome outcome = cache_get(call->services->live.cache, call->operand, &reply.body);
    return outcome == CACHE_FOUND ? reply : reply_for(outcome);
}

static struct cache_permit permit_of(const struct call *call) {
    return (struct cache_permit){.if_found = holds(call->conditions, true),
                                 .if_not_found = holds(call->conditions, false)};
}

static struct reply put_value(const struct call *call) {
    enum cache_outcome outcome =
        cache_put(call->services->live.cache, call->operand, call->body, permit_of(call));
    if (outcome == CACHE_NO_ROOM)
        return reply_error(
            MHD_HTTP_SERVICE_UNAVAILABLE,
            "no room for %zu bytes under the cache's cap (--cache-size) and the heap's limit (HeapHardLimit)",
            call->body.length);
    if (!holds(call->conditions, outcome == CACHE_FOUND))
        return failed_condition(call->conditions, outcome == CACHE_FOUND);
    return (struct reply){.status = outcome == CACHE_FOUND ? MHD_HTTP_NO_CONTENT : MHD_HTTP_CREATED};
}

static struct reply delete_value(const struct call *call) {
    enum cache_outcome outcome = cache_delete(call->services->live.cache, call->operand, permit_of(call));
    return outcome == CACHE_FOUND && !holds(call->conditions, true) ? failed_condition(call->conditions, true)
                                                                    : reply_for(outcome);
}

/* ---- The table ---- */

static const struct route routes[] = {
    {"GET", "/v1/cache/*", get_value, .max_body_bytes = 0},
    {"PUT", "/v1/cache/*", put_value, MAX_VALUE_BYTES, .checks_conditions = true},
    {"DELETE", "/v1/cache/*", delete_value, .checks_conditions = true},
    {"GET", "/", get_dashboard, .max_body_bytes = 0},
    {"GET", "/web/*", get_page_file, .max_body_bytes = 0},
    {"GET", "/healthz", get_health, .needs_no_token = true},
    {"GET", "/metrics", get_metrics, .waits_for = FOR_ALL_PROCESSES},
    {"GET", "/v1/config", get_config, .waits_for = FOR_OWN_HEAP},
    {"PATCH", "/v1/config", patch_config, MAX_JSON_BYTES, .waits_for = FOR_OWN_HEAP},
    {"POST", "/v1/collect", post_collect, MAX_JSON_BYTES, .waits_for = FOR_OWN_HEAP},
    {"POST", "/v1/config/preview", preview_config, MAX_JSON_BYTES, .waits_for = FOR_OWN_HEAP},
    {"GET", "/v1/processes", get_processes, .waits_for = FOR_ALL_PROCESSES},
    {"GET", "/v1/processes/*/config", get_process_config, .waits_for = FOR_ONE_PROCESS},
    {"PATCH", "/v1/processes/*/config", patch_process_config, MAX_JSON_BYTES, .waits_for = FOR_ONE_PROCESS},
    {"POST", "/v1/processes/*/collect", post_process_collect, MAX_JSON_BYTES, .waits_for = FOR_ONE_PROCESS},
    {"GET", "/v1/runs", get_runs, .max_body_bytes = 0},
    {"POST", "/v1/runs", post_run, .max_body_bytes = MAX_JSON_BYTES},
    {"GET", "/v1/runs/*", get_run, .max_body_bytes = 0},
    {"DELETE", "/v1/runs/*", delete_run, .max_body_bytes = 0},
    {"GET", "/v1/workloads", get_workloads, .max_body_bytes = 0},
};

/* Returns the path from the operand on, which is empty for a pattern without one; or NULL. */
static const char *match(const char *pattern, const char *path) {
    size_t length = strcspn(pattern, "*");
    bool has_operand = pattern[length];
    if (strncmp(path, pattern, length) != 0 || has_operand != (path[length] != '\0'))
        return NULL;
    const char *ending = pattern + length + has_operand;
    return !*ending || strcmp(strchrnul(path + length, '/'), ending) == 0 ? path + length : NULL;
}

const struct route *route_find(const char *method, const char *path, const char **operand,
                               struct reply *refusal) {
    if (strcmp(method, "HEAD") == 0) /* libmicrohttpd leaves the body out */
        method = "GET";
    char allowed[32] = "";
    for (const struct route *route = routes; route < routes + sizeof routes / sizeof *routes; route++) {
        if (!(*operand = match(route->path, path)))
            continue;
        if (strcmp(method, route->method) == 0)
            return route;
        size_t length = strlen(allowed);
        (void)snprintf(allowed + length, sizeof allowed - length, "%s%s", length ? ", " : "",
                       strcmp(route->method, "GET") == 0 ? "GET, HEAD" : route->method);
    }
    *refusal =
        *allowed ? reply_with_header(reply_error(MHD_HTTP_METHOD_NOT_ALLOWED, "this path takes %s", allowed),
                                     "Allow", allowed)
                 : reply_error(MHD_HTTP_NOT_FOUND, "no such route");
    return NULL;
}

/* The route that GETs the same path, or NULL. */
static const struct route *reader_of(const struct route *route) {
    for (const struct route *other = routes; other < routes + sizeof routes / sizeof *routes; other++)
        if (strcmp(other->method, "GET") == 0 && strcmp(other->path, route->path) == 0)
            return other;
    return NULL;
}

/* A target exists if a GET finds it. Where there is a GET we first suppose that it would, since a missing
 * target gets its 404 whatever the conditions say. So only a refusal has to look. */
struct reply route_answer(const struct route *route, const struct call *call) {
    const struct route *reader = reader_of(route);
    if (route->checks_conditions || holds(call->conditions, reader != NULL))
        return route->answer(call);
    if (!reader)
        return failed_condition(call->conditions, false);
    struct reply reply = reader->answer(call);
    if (reply.status != MHD_HTTP_OK)
        return reply;
    if (route == reader && passes_if_match(call->conditions, true)) {
        reply.status = MHD_HTTP_NOT_MODIFIED; /* libmicrohttpd sends only the body's length */
        return reply;
    }
    free(reply.body.data);
    return failed_condition(call->conditions, true);
}
