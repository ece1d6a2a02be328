/* See remote.h. */
#include "tools/remote/remote.h"

#include "config/json_text.h"
#include "os/arithmetic.h"
#include "os/clock.h"
#include "os/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { STATUS_PATIENCE_MS = 500, MAX_REPLY_BYTES = 256 << 20, ASKED_AT_ONCE = 64 };

static bool send_line(int connection, char *line, int file) {
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof file)] = {0};
    struct iovec parts[] = {{line, strlen(line)}, {"\n", 1}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    if (file) {
        message.msg_control = rights, message.msg_controllen = sizeof rights;
        *CMSG_FIRSTHDR(&message) = (struct cmsghdr){CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(CMSG_FIRSTHDR(&message)), &file, sizeof file);
    }
    return sendmsg(connection, &message, MSG_NOSIGNAL) >= 0;
}

/* Returns the connection, or -1. If sending fails, the reply or its absence tells why. */
static int send_request(struct remote_call *call) {
    int connection = folder_connect(call->folder, call->pid, &call->error);
    if (connection < 0) {
        call->fault = errno == ESRCH ? REMOTE_ABSENT : REMOTE_SILENT;
        return -1;
    }
    json_object *request = json_object_new_object();
    json_object_object_add(request, "protocol", json_object_new_int(CONTROL_PROTOCOL));
    json_object_object_add(request, "request", json_object_new_string(control_verb_name(call->verb)));
    json_object_object_add(request, "arguments", json_object_get(call->arguments));
    send_line(connection, (char *)json_object_to_json_string_ext(request, JSON_C_TO_STRING_PLAIN),
              call->file);
    json_object_put(request);
    return connection;
}

static uint64_t deadline_of(const struct remote_call *call) {
    return call->patience_ms ? now_ns() + (uint64_t)call->patience_ms * NS_PER_MS : UINT64_MAX;
}

/* Takes nothing beyond the end of the line. */
static bool copy_line(int connection, FILE *line, uint64_t deadline_ns) {
    for (char piece[4096]; ftell(line) < MAX_REPLY_BYTES;) {
        int wait_ms = (int)smaller(excess(deadline_ns, now_ns()) / NS_PER_MS, INT_MAX);
        ssize_t bytes = poll(&(struct pollfd){connection, POLLIN, 0}, 1, wait_ms) > 0
                            ? recv(connection, piece, sizeof piece, MSG_PEEK)
                            : 0;
        const char *end = bytes > 0 ? memchr(piece, '\n', (size_t)bytes) : NULL;
        if (bytes <= 0 || (bytes = recv(connection, piece, (size_t)(end ? end + 1 - piece : bytes), 0)) <= 0)
            return false;
        fwrite(piece, 1, (size_t)bytes, line);
        if (end)
            return true;
    }
    return false;
}

static json_object *read_reply(struct remote_call *call, int connection, uint64_t deadline_ns) {
    char *text = NULL;
    size_t length = 0;
    FILE *line = open_memstream(&text, &length);
    bool is_whole = line && copy_line(connection, line, deadline_ns);
    json_object *reply =
        line && fclose(line) == 0 && is_whole ? json_text_read_object(text, length, NULL) : NULL;
    free(text);
    const char *refusal = json_object_get_string(json_object_object_get(reply, "error"));
    if (reply && !refusal) {
        json_object_object_del(reply, "protocol");
        return reply;
    }
    call->fault = refusal ? REMOTE_REFUSED : REMOTE_SILENT;
    if (refusal)
        fail_with(&call->error, "%s", refusal);
    else
        fail_with(&call->error, "process %d does not answer%s", call->pid,
                  call->verb < VERB_SET ? "" : "; it may still carry the request out");
    json_object_put(reply);
    return NULL;
}

json_object *remote_ask(struct remote_call *call) {
    int connection = send_request(call);
    if (connection < 0)
        return NULL;
    json_object *reply = read_reply(call, connection, deadline_of(call));
    close(connection);
    return reply;
}

int remote_open_lines(struct remote_call *call) {
    int connection = send_request(call);
    if (connection < 0)
        return -1;
    json_object *reply = read_reply(call, connection, deadline_of(call));
    if (!reply) {
        close(connection);
        return -1;
    }
    json_object_put(reply);
    fcntl(connection, F_SETFL, 0); /* from here on it blocks */
    return connection;
}

void remote_tell(struct remote_call *call) {
    int connection = send_request(call);
    if (connection >= 0)
        close(connection);
}

/* ---- All processes. Many are asked before any is waited for, so those that hang share one wait. ---- */

struct survey {
    const struct control_folder *folder;
    json_object *statuses;
    size_t count;
    struct remote_call calls[ASKED_AT_ONCE];
    int connections[ASKED_AT_ONCE];
};

static void gather_replies(struct survey *survey) {
    uint64_t deadline_ns = now_ns() + (uint64_t)STATUS_PATIENCE_MS * NS_PER_MS;
    for (size_t i = 0; i < survey->count; i++) {
        struct remote_call *call = &survey->calls[i];
        json_object *status = NULL;
        if (survey->connections[i] >= 0) {
            status = read_reply(call, survey->connections[i], deadline_ns);
            close(survey->connections[i]);
        }
        if (!status) {
            status = json_object_new_object();
            json_object_object_add(status, "error", json_object_new_string(call->error.message));
        }
        json_object_object_add(status, "pid", json_object_new_int(call->pid));
        json_object_array_add(survey->statuses, status);
    }
    survey->count = 0;
}

static void ask_for_status(pid_t pid, void *context) {
    struct survey *survey = context;
    struct remote_call *call = &survey->calls[survey->count];
    *call = (struct remote_call){survey->folder, pid, .verb = VERB_STATUS};
    if (pid == getpid())
        return;
    survey->connections[survey->count] = send_request(call);
    if (call->fault != REMOTE_ABSENT && ++survey->count == ASKED_AT_ONCE)
        gather_replies(survey);
}

json_object *remote_statuses(const struct control_folder *folder, harrow_error *error) {
    struct survey survey = {folder, .statuses = json_object_new_array()};
    bool is_listed = folder_list(folder, ask_for_status, &survey, error);
    gather_replies(&survey);
    if (is_listed)
        return survey.statuses;
    json_object_put(survey.statuses);
    return NULL;
}

uint64_t remote_element(const json_object *status, const char *key, size_t index) {
    const json_object *array = json_object_object_get(status, key);
    return json_object_is_type(array, json_type_array)
               ? json_object_get_uint64(json_object_array_get_idx(array, index))
               : 0;
}

pid_t remote_parse_pid(const char *text, size_t length) {
    enum { MOST_DIGITS = 9 };
    return length <= MOST_DIGITS && strspn(text, "0123456789") == length ? (pid_t)strtol(text, NULL, 10) : 0;
}
