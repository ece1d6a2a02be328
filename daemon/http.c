/* See http.h. A request is refused as early as its cause is known, before its body is read. */
#include "daemon/http.h"

#include "config/spelling.h"
#include "daemon/headers.h"
#include "daemon/linger.h"
#include "daemon/log.h"
#include "os/arithmetic.h"
#include "os/atomics.h"
#include "os/clock.h"
#include "os/messages.h"
#include "os/wait.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MAX_BUFFERED_BYTES = 512 << 20,   /* of all connections */
    ALWAYS_BUFFERED_BYTES = 64 << 10, /* of one, whatever the others hold */
    REFUSED_CONNECTIONS = 256,        /* that can wait for their 429 at a time; more wait to be accepted */
    OTHER_DESCRIPTORS = 128,
    IDLE_TIMEOUTS_PER_EXCHANGE = 6,
    DRAIN_MS = 5000,
};

struct exchange {
    bool is_open, is_head;
    const struct route *route; /* once it is admitted */
    const char *operand;       /* as it was sent */
    struct conditions conditions;
    struct bytes body;
    size_t body_capacity;
    size_t buffered_bytes;
    struct waiter *waiter; /* while another thread works on the reply */
};

struct connection {
    struct deadline deadline;
    bool is_surplus;
    bool has_unread_input;
    struct exchange request;
};

static struct connection *state_of(struct MHD_Connection *handle) {
    return MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static bool take_buffer_space(struct http_server *server, struct connection *connection, size_t bytes) {
    connection->request.buffered_bytes += bytes;
    return add_relaxed(&server->buffered_bytes, bytes) + bytes <= MAX_BUFFERED_BYTES ||
           connection->request.buffered_bytes <= ALWAYS_BUFFERED_BYTES;
}

/* ---- Replying ---- */

static struct reply too_many(const char *what) {
    return reply_with_header(reply_error(MHD_HTTP_TOO_MANY_REQUESTS, "too many %s", what), "Retry-After",
                             "1");
}

static struct reply too_large(const struct route *route) {
    return reply_error(MHD_HTTP_CONTENT_TOO_LARGE, "this route takes a body of at most %zu bytes",
                       route->max_body_bytes);
}

static struct reply too_slow(void) {
    return reply_error(MHD_HTTP_REQUEST_TIMEOUT, "the request did not arrive in time (--idle-timeout)");
}

static void count_reply(struct http_server *server, struct connection *connection,
                        const struct reply *reply) {
    store_relaxed(&connection->deadline.is_replying, true);
    add_relaxed(&server->services->metrics.replies[reply->status / 100], 1);
}

static enum MHD_Result send_reply(struct http_server *server, struct MHD_Connection *handle,
                                  struct reply reply) {
    struct connection *connection = state_of(handle);
    count_reply(server, connection, &reply);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply.body.length, reply.body.data, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        free(reply.body.data);
        return MHD_NO;
    }
    if (reply.content_type) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.content_type);
        /* A stored value must not become a page or a script, ours or another site's. */
        MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    }
    if (reply.header_name)
        MHD_add_response_header(response, reply.header_name, reply.header_value);
    if (connection->is_surplus || load_relaxed(&server->is_draining))
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    enum MHD_Result result = MHD_queue_response(handle, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

/* For the middle of a request, where libmicrohttpd can only close the connection. It must not wait, so what
 * does not fit the socket's buffer is lost, as the client can tell from the length. */
static enum MHD_Result cut_off(struct http_server *server, struct connection *connection,
                               struct reply reply) {
    count_reply(server, connection, &reply);
    connection->has_unread_input = true;
    bool has_body = !connection->request.is_head && reply.status != MHD_HTTP_NOT_MODIFIED;
    dprintf(connection->deadline.socket,
            "HTTP/1.1 %u %s\r\nConnection: close\r\nX-Content-Type-Options: nosniff\r\nContent-Type: "
            "%s\r\nContent-Length: %zu\r\n\r\n%.*s",
            reply.status, MHD_get_reason_phrase_for(reply.status),
            reply.content_type ? reply.content_type : "text/plain", reply.body.length,
            has_body ? (int)reply.body.length : 0, reply.body.data);
    free(reply.body.data);
    return MHD_NO;
}

/* ---- A request ---- */

static const char *header(struct MHD_Connection *handle, const char *name) {
    const char *text = MHD_lookup_connection_value(handle, MHD_HEADER_KIND, name);
    return text ? text : "";
}

/* A target in absolute form names the host itself, in place of the header (RFC 9112). Returns the path. */
static const char *split_target(const char *target, char *host, size_t capacity) {
    const char *authority = spelling_skip_prefix(spelling_skip_prefix(target, "http://"), "https://");
    if (authority == target)
        return target;
    const char *path = strchrnul(authority, '/');
    (void)snprintf(host, capacity, "%.*s", (int)(path - authority), authority);
    return *path ? path : "/";
}

static bool admit(struct http_server *server, struct MHD_Connection *handle, const char *method,
                  const char *path, struct reply *refusal) {
    struct connection *connection = state_of(handle);
    if (connection->is_surplus) {
        *refusal = too_many("connections (--max-connections)");
        return false;
    }
    char host[NI_MAXHOST] = "";
    const struct route *route =
        route_find(method, split_target(path, host, sizeof host), &connection->request.operand, refusal);
    if (!route ||
        !access_is_allowed(&server->rules, handle, *host ? host : NULL, !route->needs_no_token, refusal) ||
        !headers_read(handle, route, &connection->request.conditions, refusal))
        return false;
    if (strtoull(header(handle, MHD_HTTP_HEADER_CONTENT_LENGTH), NULL, 10) > route->max_body_bytes) {
        *refusal = too_large(route);
        return false;
    }
    connection->request.route = route;

    return true;
}

/* The buffer grows with what arrives, not with what was declared, and always ends in a NUL. */
static enum MHD_Result take_body(struct http_server *server, struct connection *connection, const char *data,
                                 size_t length) {
    struct bytes *body = &connection->request.body;
    size_t most_bytes = connection->request.route->max_body_bytes;
    if (length > most_bytes - body->length)
        return cut_off(server, connection, too_large(connection->request.route));

    if (body->length + length > connection->request.body_capacity) {
        size_t capacity =
            smaller(larger(body->length + length, 2 * connection->request.body_capacity), most_bytes);
        char *grown = take_buffer_space(server, connection, capacity - connection->request.body_capacity)
                          ? realloc(body->data, capacity + 1)
                          : NULL;
        if (!grown)
            return cut_off(server, connection, too_many("large bodies at once"));
        body->data = grown;
        connection->request.body_capacity = capacity;
    }
    memcpy(body->data + body->length, data, length);
    body->length += length;
    body->data[body->length] = '\0';
    return MHD_YES;
}

static enum MHD_Result send_answer(struct http_server *server, struct MHD_Connection *handle,
                                   struct reply reply) {
    if (reply.body.length > ALWAYS_BUFFERED_BYTES &&
        !take_buffer_space(server, state_of(handle), reply.body.length)) {
        free(reply.body.data);
        reply = too_many("large bodies at once");
    }
    return send_reply(server, handle, reply);
}

static enum MHD_Result answer(struct http_server *server, struct MHD_Connection *handle) {
    struct connection *connection = state_of(handle);
    const struct route *route = connection->request.route;
    char operand[3 * MAX_KEY_BYTES + 1]; /* each byte may be escaped */
    struct call call = {
        server->services, {operand, SIZE_MAX}, connection->request.body, connection->request.conditions};
    if ((size_t)snprintf(operand, sizeof operand, "%s", connection->request.operand) < sizeof operand)
        call.operand.length = MHD_http_unescape(operand);
    if (call.operand.length > MAX_KEY_BYTES)
        return send_reply(server, handle,
                          reply_error(MHD_HTTP_URI_TOO_LONG, "a key takes at most %d bytes", MAX_KEY_BYTES));
    if (route->waits_for == FOR_NOTHING)
        return send_answer(server, handle, route_answer(route, &call));
    if (!(connection->request.waiter = waiter_start(&server->waiters, handle, route, &call)))
        return send_reply(server, handle, too_many("requests that wait for a heap or a process"));
    deadline_lift(&connection->deadline);
    return MHD_YES;
}

static struct reply end_wait(struct http_server *server, struct connection *connection) {
    struct reply reply = waiter_finish(connection->request.waiter);
    connection->request.waiter = NULL;
    deadline_renew(&server->deadlines, &connection->deadline);
    return reply;
}

/* Called with the headers, with each piece of the body, at the end, and again after a wait. */
static enum MHD_Result on_request(void *self, struct MHD_Connection *handle, const char *path,
                                  const char *method, const char *version, const char *data,
                                  size_t *unread_bytes, void **request) {
    (void)version, (void)request;
    struct http_server *server = self;
    struct connection *connection = state_of(handle);
    if (!connection)
        return MHD_NO;
    if (!connection->request.route) {
        struct reply refusal;
        connection->request.is_head = strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;
        if (admit(server, handle, method, path, &refusal))
            return MHD_YES;
        connection->has_unread_input = true;
        return send_reply(server, handle, refusal);
    }
    if (connection->request.waiter)
        return send_answer(server, handle, end_wait(server, connection));
    size_t length = *unread_bytes;
    *unread_bytes = 0;
    return length ? take_body(server, connection, data, length) : answer(server, handle);
}

static void *on_request_line(void *self, const char *target, struct MHD_Connection *handle) {
    (void)target;
    struct http_server *server = self;
    struct connection *connection = state_of(handle);
    if (connection && !connection->request.is_open) {
        connection->request.is_open = true;
        add_relaxed(&server->open_requests, 1);
    }
    return connection;
}

static void forget_request(struct http_server *server, struct connection *connection) {
    if (connection->request.waiter)
        free(end_wait(server, connection).body.data);
    free(connection->request.body.data);
    subtract_relaxed(&server->buffered_bytes, connection->request.buffered_bytes);
    subtract_relaxed(&server->open_requests, connection->request.is_open);
    connection->request = (struct exchange){0};
}

static void on_request_end(void *self, struct MHD_Connection *handle, void **request,
                           enum MHD_RequestTerminationCode cause) {
    (void)request;
    struct http_server *server = self;
    struct connection *connection = state_of(handle);
    if (!connection)
        return;
    /* After a wait libmicrohttpd reads first, and takes a client that has only finished sending for gone. */
    if (connection->request.waiter)
        cut_off(server, connection, end_wait(server, connection));
    else if (!connection->deadline.is_replying &&
             (cause == MHD_REQUEST_TERMINATED_TIMEOUT_REACHED || deadline_has_passed(&connection->deadline)))
        cut_off(server, connection, too_slow());
    forget_request(server, connection);
    deadline_renew(&server->deadlines, &connection->deadline);
}

/* Paths are matched as they were sent, and a key may hold any byte. */
static size_t leave_escaped(void *self, struct MHD_Connection *handle, char *text) {
    (void)self, (void)handle;
    return strlen(text);
}

/* ---- A connection ---- */

/* In place of MHD_quiesce_daemon, which aborts if a request thread drops the listening socket before it does.
 */
static enum MHD_Result may_connect(void *self, const struct sockaddr *address, socklen_t length) {
    (void)address, (void)length;
    return load_relaxed(&((struct http_server *)self)->is_draining) ? MHD_NO : MHD_YES;
}

static struct connection *open_connection(struct http_server *server, struct MHD_Connection *handle) {
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return NULL;
    uint64_t *count = &server->services->metrics.connections;
    deadline_add(&server->deadlines, &connection->deadline,
                 MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    if ((connection->is_surplus = add_relaxed(count, 1) >= server->options->max_connections)) {
        subtract_relaxed(count, 1);
        MHD_set_connection_option(handle, MHD_CONNECTION_OPTION_TIMEOUT, 1u);
    }
    return connection;
}

static void close_connection(struct http_server *server, struct connection *connection) {
    deadline_remove(&server->deadlines, &connection->deadline);
    forget_request(server, connection);
    if (connection->has_unread_input)
        linger_on(connection->deadline.socket);
    subtract_relaxed(&server->services->metrics.connections, !connection->is_surplus);
    free(connection);
}

static void on_connection(void *self, struct MHD_Connection *handle, void **state,
                          enum MHD_ConnectionNotificationCode event) {
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *state = open_connection(self, handle);
    else if (*state)
        close_connection(self, *state);
}

/* ---- The server ---- */

/* Takes all that it may, since the requests that wait also need one for each process that they ask. */
static bool allow_descriptors(rlim_t count) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    return count <= limit.rlim_max && setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

bool http_start(struct http_server *server, const struct daemon_options *options,
                const struct listener *listener, unsigned threads, struct services *services,
                harrow_error *error) {
    bool is_tcp = listener->address.any.sa_family != AF_UNIX;
    *server =
        (struct http_server){options, services, .rules = {options->token, is_tcp && !*options->token},
                             .waiters.lock = PTHREAD_MUTEX_INITIALIZER,
                             .deadlines.allowance_ns = IDLE_TIMEOUTS_PER_EXCHANGE * options->idle_timeout_ns};
    unsigned connections = (unsigned)options->max_connections + larger(REFUSED_CONNECTIONS, threads);
    if (!allow_descriptors(connections + 2 * threads + OTHER_DESCRIPTORS))
        return fail_with(error, "ulimit -n does not allow %u connections; lower --max-connections",
                         connections);
    unsigned timeout_s = (unsigned)((options->idle_timeout_ns + NS_PER_S - 1) / NS_PER_S);
    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, dup(listener->socket), NULL}, /* which it closes */
        {MHD_OPTION_THREAD_POOL_SIZE, threads, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, connections, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, timeout_s, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, server},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_request_line, server},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)leave_escaped, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_end, server},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, may_connect, server,
                         on_request, server, MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
    return server->daemon || fail_with(error, "cannot start the request threads");
}

static void let_requests_finish(const struct http_server *server) {
    for (int waited_ms = 0; waited_ms < DRAIN_MS && load_relaxed(&server->open_requests); waited_ms++)
        sleep_ns(NS_PER_MS);
}

void http_drain(struct http_server *server) {
    store_relaxed(&server->is_draining, true);
    log_line("draining");
    let_requests_finish(server);
    if (waiters_close(&server->waiters)) /* their replies are yet to be sent */
        let_requests_finish(server);
    MHD_stop_daemon(server->daemon);
}
