/* See routes.h. */
#include "daemon/routes.h"

#include "config/document.h"
#include "config/spelling.h"
#include "daemon/log.h"
#include "os/messages.h"
#include "tools/report/web.h"

#include <harrow/harrow.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

extern const char web_dashboard_html[], web_dashboard_js[];

static struct reply no_memory(void) {
    return reply_with_header(reply_error(MHD_HTTP_SERVICE_UNAVAILABLE, "out of memory"), "Retry-After", "1");
}

/* An empty body is an empty object. NULL if it is neither. */
static json_object *parse_object(struct bytes body, harrow_error *error) {
    if (!body.length)
        return json_object_new_object();
    const char *text = spelling_skip_prefix(body.data, BYTE_ORDER_MARK), *end = body.data + body.length;
    json_tokener *tokener = json_tokener_new_ex(CONFIG_MAX_DEPTH);
    json_object *object = json_tokener_parse_ex(tokener, text, (int)(end + 1 - text));
    enum json_tokener_error cause = json_tokener_get_error(tokener);
    bool is_whole = text + json_tokener_get_parse_end(tokener) >= end;
    json_tokener_free(tokener);
    if (is_whole && json_object_is_type(object, json_type_object))
        return object;
    json_object_put(object);
    fail_with(error, "the body must be one JSON object%s%s", cause ? ": " : "",
              cause ? json_tokener_error_desc(cause) : "");
    return NULL;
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
    harrow_error error = {"the body must be a JSON object of settings"};
    json_object *patch = call->body.length ? parse_object(call->body, &error) : NULL;
    bool is_applied = patch && live_settings_patch(&call->services->live, patch, &error);
    if (is_applied)
        log_line("settings changed: %s", json_object_to_json_string(patch));
    json_object_put(patch);
    return is_applied ? get_config(call) : reply_error(MHD_HTTP_BAD_REQUEST, "%s", error.message);
}

static bool read_collect_member(const char *key, json_object *value, int *generation, unsigned *flags) {
    static const struct {
        const char *key;
        unsigned flag;
    } switches[] = {{"compacting", HARROW_COLLECT_COMPACTING},
                    {"aggressive", HARROW_COLLECT_AGGRESSIVE},
                    {"background", HARROW_COLLECT_NON_BLOCKING}};
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        if (strcasecmp(key, switches[i].key) == 0) {
            *flags |= json_object_get_boolean(value) ? switches[i].flag : 0;
            return json_object_is_type(value, json_type_boolean);
        }
    }
    *generation = json_object_get_int(value);
    return strcasecmp(key, "generation") == 0 && json_object_is_type(value, json_type_int) &&
           *generation >= 0 && *generation <= HARROW_MAX_GENERATION;
}

static bool read_collect_request(struct bytes body, int *generation, unsigned *flags, harrow_error *error) {
    json_object *request = parse_object(body, error);
    if (!request)
        return false;
    bool is_valid = true;
    json_object_iter member;
    json_object_object_foreachC(request, member) {
        if (is_valid && !read_collect_member(member.key, member.val, generation, flags))
            is_valid = fail_with(error,
                                 "bad \"%.80s\"; a collection takes generation (0 to 2), and compacting, "
                                 "aggressive and background (true or false)",
                                 member.key);
    }
    json_object_put(request);
    return is_valid;
}

static json_object *describe_collection(harrow_collection_info info) {
    json_object *object = json_object_new_object();
    json_object_object_add(object, "index", json_object_new_uint64(info.index));
    json_object_object_add(object, "generation", json_object_new_int(info.generation));
    json_object_object_add(object, "pause_ms", json_number((double)info.pause_ns[0] / 1e6));
    json_object_object_add(object, "before_bytes", json_object_new_uint64(info.before_bytes));
    json_object_object_add(object, "after_bytes", json_object_new_uint64(info.after_bytes));
    json_object_object_add(object, "committed_bytes", json_object_new_uint64(info.committed_bytes));
    return object;
}

static struct reply post_collect(const struct call *call) {
    int generation = HARROW_MAX_GENERATION;
    unsigned flags = 0;
    harrow_error error;
    if (!read_collect_request(call->body, &generation, &flags, &error))
        return reply_error(MHD_HTTP_BAD_REQUEST, "%s", error.message);
    harrow_thread *thread = cache_thread(call->services->live.cache);
    if (!thread)
        return no_memory();
    harrow_blocking_end(thread);
    bool is_valid = harrow_collect(thread, generation, flags);
    harrow_blocking_begin(thread);
    if (!is_valid)
        return reply_error(MHD_HTTP_BAD_REQUEST, "%s", harrow_last_error(thread));
    if (flags == HARROW_COLLECT_NON_BLOCKING)
        return reply_json(MHD_HTTP_ACCEPTED, json_object_new_object());
    return reply_json(MHD_HTTP_OK, describe_collection(metrics_last_collection_here()));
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

static struct reply get_runs(const struct call *call) {
    json_object *object = json_object_new_object();
    json_object_object_add(object, "runs", runs_describe_all(&call->services->runs));
    return reply_json(MHD_HTTP_OK, object);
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

static struct reply put_value(const struct call *call) {
    enum cache_outcome outcome = cache_put(call->services->live.cache, call->operand, call->body);
    if (outcome == CACHE_NO_ROOM)
        return reply_error(
            MHD_HTTP_SERVICE_UNAVAILABLE,
            "no room for %zu bytes under the cache's cap (--cache-size) and the heap's limit (HeapHardLimit)",
            call->body.length);
    return (struct reply){.status = outcome == CACHE_FOUND ? MHD_HTTP_NO_CONTENT : MHD_HTTP_CREATED};
}

static struct reply delete_value(const struct call *call) {
    return reply_for(cache_delete(call->services->live.cache, call->operand));
}

/* ---- The table ---- */

static const struct route routes[] = {
    {"GET", "/v1/cache/*", get_value, .max_body_bytes = 0},
    {"PUT", "/v1/cache/*", put_value, .max_body_bytes = MAX_VALUE_BYTES},
    {"DELETE", "/v1/cache/*", delete_value, .max_body_bytes = 0},
    {"GET", "/", get_dashboard, .max_body_bytes = 0},
    {"GET", "/web/*", get_page_file, .max_body_bytes = 0},
    {"GET", "/healthz", get_health, .needs_no_token = true},
    {"GET", "/metrics", get_metrics, .max_body_bytes = 0},
    {"GET", "/v1/config", get_config, .max_body_bytes = 0},
    {"PATCH", "/v1/config", patch_config, .max_body_bytes = MAX_JSON_BYTES},
    {"POST", "/v1/collect", post_collect, .max_body_bytes = MAX_JSON_BYTES},
    {"GET", "/v1/runs", get_runs, .max_body_bytes = 0},
    {"POST", "/v1/runs", post_run, .max_body_bytes = MAX_JSON_BYTES},
    {"GET", "/v1/runs/*", get_run, .max_body_bytes = 0},
    {"DELETE", "/v1/runs/*", delete_run, .max_body_bytes = 0},
};

/* Returns the operand, which is empty for a pattern without one; or NULL. */
static const char *match(const char *pattern, const char *path) {
    size_t length = strcspn(pattern, "*");
    bool has_operand = pattern[length];
    return strncmp(path, pattern, length) == 0 && has_operand == (path[length] != '\0') ? path + length
                                                                                        : NULL;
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
        (void)snprintf(allowed + length, sizeof allowed - length, "%s%s", length ? ", " : "", route->method);
    }
    *refusal =
        *allowed ? reply_with_header(reply_error(MHD_HTTP_METHOD_NOT_ALLOWED, "this path takes %s", allowed),
                                     "Allow", allowed)
                 : reply_error(MHD_HTTP_NOT_FOUND, "no such route");
    return NULL;
}
