/* See answers.h. */
#include "control/answers.h"

#include "config/report.h"
#include "control/intrusion.h"
#include "control/patch.h"
#include "control/status.h"
#include "instance/retune.h"
#include "os/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { SEND_PATIENCE_MS = 30000, LOG_PERIOD_MS = 20 };

/* ---- Sending ---- */

static bool send_all(int connection, const char *text, size_t length, int patience_ms) {
    while (length) {
        ssize_t sent_bytes = send(connection, text, length, MSG_NOSIGNAL);
        if (sent_bytes > 0)
            text += sent_bytes, length -= (size_t)sent_bytes;
        else if (errno != EAGAIN ||
                 wait_for_files(&(struct pollfd){connection, POLLOUT, 0}, 1, patience_ms) <= 0)
            return false;
    }
    return true;
}

/* Takes over the reply. */
static bool send_reply(int connection, json_object *reply, int patience_ms) {
    json_object_object_add(reply, "protocol", json_object_new_int(CONTROL_PROTOCOL));
    const char *text =
        json_object_to_json_string_ext(reply, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
    char *line = NULL;
    int length = text ? asprintf(&line, "%s\n", text) : -1;
    json_object_put(reply);
    if (length < 0)
        return false;
    text_repair(line);
    bool is_sent = send_all(connection, line, (size_t)length, patience_ms);
    free(line);
    return is_sent;
}

static json_object *object_with(const char *key, json_object *value) {
    json_object *object = json_object_new_object();
    json_object_object_add(object, key, value);
    return object;
}

void control_refuse(int connection, const char *message) {
    send_reply(connection, object_with("error", json_object_new_string(message)), 0);
}

static bool send_lines(struct instance *instance, int connection, uint64_t *next) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return false;
    recent_print(&instance->recent, &instance->event_log, next, out);
    bool is_sent = fclose(out) == 0 && send_all(connection, text, length, SEND_PATIENCE_MS);
    free(text);
    return is_sent;
}

/* It looks for new lines by itself, so that a collection has nobody to wake. */
static void send_log(struct instance *instance, int connection, bool follows) {
    uint64_t next = follows ? recent_count(&instance->recent) : 0;
    bool is_open = send_reply(connection, json_object_new_object(), SEND_PATIENCE_MS);
    while (is_open && send_lines(instance, connection, &next))
        is_open = follows && wait_for_files(&(struct pollfd){.fd = connection}, 1, LOG_PERIOD_MS) == 0;
}

/* ---- The requests. Each returns NULL with an error. ---- */

static json_object *describe_settings(struct instance *instance, harrow_error *error) {
    struct settings settings;
    char *table = NULL;
    size_t length;
    FILE *out = retune_copy_in_force(instance, &settings) ? open_memstream(&table, &length) : NULL;
    if (out)
        config_print_table(out, &settings);
    json_object *reply = out && fclose(out) == 0 ? object_with("settings", config_to_json(&settings)) : NULL;
    if (reply)
        json_object_object_add(reply, "table", json_object_new_string(table));
    free(table);
    settings_release(&settings);
    return reply ? reply : null_with(error, "out of memory");
}

struct collection {
    struct instance *instance;
    struct request request;
    harrow_error *error;
    json_object *reply;
};

/* Under one hold of the lock, so that the record is this collection's. */
static void collect(void *argument) {
    struct collection *call = argument;
    if (!intrusion_collect(call->instance, call->request, call->error))
        return;
    struct collection_record record = instance_latest_record(call->instance, RECORD_ANY);
    call->reply = status_of_collection(call->instance, call->request.may_be_background ? NULL : &record);
}

json_object *control_collect(struct instance *instance, struct request request, harrow_error *error) {
    struct collection call = {instance, request, error, NULL};
    instance_exclusively(instance, collect, &call);
    return call.reply;
}

/* The program is stopped while the snapshot is written, so it must not go to a pipe that nobody reads. */
static json_object *inspect(struct inspector *inspector, const struct exchange *exchange,
                            harrow_error *error) {
    struct stat status;
    if (exchange->request.verb == VERB_HISTOGRAM) {
        json_object *types = inspector_histogram(inspector, error);
        return types ? object_with("types", types) : NULL;
    }
    if (exchange->file < 0 || fstat(exchange->file, &status) != 0 || !S_ISREG(status.st_mode))
        return null_with(error, "a snapshot needs the descriptor of a regular file");
    return inspector_snapshot(inspector, exchange->file, error) ? json_object_new_object() : NULL;
}

static json_object *reply_to(struct inspector *inspector, const struct exchange *exchange,
                             harrow_error *error) {
    struct instance *instance = inspector->instance;
    const struct control_request *request = &exchange->request;
    switch (request->verb) {
    case VERB_STATUS:
        return status_of_process(instance);
    case VERB_CONFIG:
        return describe_settings(instance, error);
    case VERB_LEASE:
        retune_offer_lease(instance, request->lease_bytes, request->lease_ms * NS_PER_MS);
        return json_object_new_object();
    case VERB_SET:
        return control_patch(instance, request->patch, "control socket", error)
                   ? describe_settings(instance, error)
                   : NULL;
    case VERB_COLLECT:
        return control_collect(instance, request->collection, error);
    default:
        return inspect(inspector, exchange, error);
    }
}

void control_answer(struct inspector *inspector, const struct exchange *exchange) {
    enum control_verb verb = exchange->request.verb;
    if (verb == VERB_RECENT || verb == VERB_LOG) {
        send_log(inspector->instance, exchange->connection, verb == VERB_LOG);
        return;
    }
    harrow_error error;
    json_object *reply = reply_to(inspector, exchange, &error);
    if (reply)
        send_reply(exchange->connection, reply, verb < VERB_SET ? 0 : SEND_PATIENCE_MS);
    else
        control_refuse(exchange->connection, error.message);
}
