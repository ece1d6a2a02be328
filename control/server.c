/* See server.h. The accepting thread owns the clients. A working thread only reads its own, and then says
 * that it is done. */
#include "control/server.h"

#include "control/folder.h"
#include "instance/instance.h"
#include "os/wait.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MAX_WORKING = 32,
    MAX_CLIENTS = 2 * MAX_WORKING, /* past this, the one that has been silent longest makes way */
    REQUEST_PATIENCE_MS = 5000,
    FORK_DELAY_MS = 50,    /* most children only go on to exec, and would leave a stale socket */
    ACCEPT_RETRY_MS = 100, /* while the process is out of descriptors */
};

enum client_state { CLIENT_NONE, CLIENT_SENDING, CLIENT_WORKING, CLIENT_DONE };

struct client {
    enum client_state state; /* atomic */
    struct control *control;
    struct exchange exchange;
    uint64_t connected_ns;
    char *text;
    size_t length;
    pthread_t thread;
};

struct control {
    struct instance *instance;
    struct inspector inspector;
    struct control_folder folder;
    int listener, wakeup; /* or -1; atomic */
    bool has_thread;
    uint32_t must_stop; /* atomic */
    pthread_t thread;
    struct client clients[MAX_CLIENTS];
};

/* The one whose socket bears this process's id; atomic. */
static struct control *listening;

/* A program need not destroy its heap. */
__attribute__((destructor)) static void withdraw_at_exit(void) {
    struct control *control = exchange_ordered(&listening, NULL);
    if (control)
        folder_withdraw(&control->folder);
}

/* The number is forgotten first, so that a child that is forked meanwhile closes nothing of the program's. */
static void close_descriptor(int *descriptor) {
    int number = exchange_ordered(descriptor, -1);
    if (number >= 0)
        close(number);
}

/* ---- A client ---- */

static void drop(struct client *client) {
    if (load_acquire(&client->state) >= CLIENT_WORKING)
        pthread_join(client->thread, NULL);
    store_ordered(&client->state, CLIENT_NONE);
    shutdown(client->exchange.connection, SHUT_RDWR); /* a child may have a copy */
    close_descriptor(&client->exchange.connection);
    close_descriptor(&client->exchange.file);
    json_object_put(client->exchange.request.patch);
    free(client->text);
}

static void refuse(struct client *client, const char *message) {
    control_refuse(client->exchange.connection, message);
    drop(client);
}

static void *work(void *argument) {
    struct client *client = argument;
    struct control *control = client->control;

    control_answer(control->instance, &control->inspector, &client->exchange);
    store_release(&client->state, CLIENT_DONE);
    eventfd_write(load_relaxed(&control->wakeup), 1);
    return NULL;
}

#define for_each_client(each, control)                                                                       \
    for (struct client * (each) = (control)->clients; (each) < (control)->clients + MAX_CLIENTS; (each)++)

static bool start_work(struct client *client) {
    unsigned working_count = 0;
    for_each_client(other, client->control) working_count += load_relaxed(&other->state) == CLIENT_WORKING;
    store_relaxed(&client->state, CLIENT_WORKING);
    if (working_count < MAX_WORKING && helper_thread_start(&client->thread, "harrow-request", work, client))
        return true;
    store_relaxed(&client->state, CLIENT_SENDING);
    return false;
}

static void dispatch(struct client *client) {
    struct control *control = client->control;
    harrow_error error;
    client->text[client->length] = '\0';
    if (!control_parse_request(&client->exchange.request, client->text, client->length, &error)) {
        refuse(client, error.message);
    } else if (client->exchange.request.verb < VERB_SET) {
        control_answer(control->instance, &control->inspector, &client->exchange);
        drop(client);
    } else if (!start_work(client)) {
        refuse(client, "too many requests are under way");
    }
}

/* Keeps the last descriptor that comes with the text. */
static ssize_t receive(struct client *client) {
    _Alignas(struct cmsghdr) char rights[CMSG_SPACE(sizeof(int))];
    struct iovec room = {client->text + client->length, CONTROL_MAX_REQUEST_BYTES - client->length};
    struct msghdr message = {
        .msg_iov = &room, .msg_iovlen = 1, .msg_control = rights, .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t bytes = recvmsg(client->exchange.connection, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *header = bytes >= 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof(int))) {
        close_descriptor(&client->exchange.file);
        memcpy(&client->exchange.file, CMSG_DATA(header), sizeof(int));
    }
    return bytes;
}

static void read_request(struct client *client) {
    ssize_t bytes = receive(client);
    if (bytes < 0 && errno == EAGAIN)
        return;
    if (bytes < 0 || (bytes == 0 && !client->length)) {
        drop(client);
        return;
    }
    const char *line_end = memchr(client->text + client->length, '\n', (size_t)bytes);
    client->length = line_end ? (size_t)(line_end - client->text) : client->length + (size_t)bytes;
    if (line_end || bytes == 0)
        dispatch(client);
    else if (client->length == CONTROL_MAX_REQUEST_BYTES)
        refuse(client, "a request is one line of under 64 KiB");
}

/* ---- The accepting thread ---- */

static struct client *free_place(struct control *control) {
    struct client *oldest = NULL;
    for_each_client(client, control) {
        enum client_state state = load_acquire(&client->state);
        if (state == CLIENT_DONE)
            drop(client);
        if (state == CLIENT_NONE || state == CLIENT_DONE)
            return client;
        if (state == CLIENT_SENDING && (!oldest || client->connected_ns < oldest->connected_ns))
            oldest = client;
    }
    CHECK(oldest); /* since only half may be working */
    refuse(oldest, "too many clients are silent");
    return oldest;
}

static void accept_client(struct control *control) {
    int connection = accept4(control->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection < 0) {
        futex_wait(&control->must_stop, false, (uint64_t)ACCEPT_RETRY_MS * NS_PER_MS);
        return;
    }
    char *text = peer_is_trusted(connection) ? malloc(CONTROL_MAX_REQUEST_BYTES + 1) : NULL;
    if (!text) {
        close(connection);
        return;
    }
    struct client *client = free_place(control);
    *client = (struct client){CLIENT_NONE, control, {connection, .file = -1}, now_ns(), .text = text};
    store_ordered(&client->state, CLIENT_SENDING);
}

/* Returns false if the program has closed our descriptors, as one that turns into a daemon may. */
static bool serve_once(struct control *control) {
    enum { LISTENER, WAKEUP, FIRST_CLIENT };
    struct pollfd watched[FIRST_CLIENT + MAX_CLIENTS] = {{control->listener, POLLIN, 0},
                                                         {control->wakeup, POLLIN, 0}};
    struct client *senders[MAX_CLIENTS];
    unsigned count = 0;
    for_each_client(client, control) {
        enum client_state state = load_acquire(&client->state);
        if (state == CLIENT_DONE) {
            drop(client);
        } else if (state == CLIENT_SENDING &&
                   now_ns() - client->connected_ns > (uint64_t)REQUEST_PATIENCE_MS * NS_PER_MS) {
            refuse(client, "the request did not arrive in time");
        } else if (state == CLIENT_SENDING) {
            watched[FIRST_CLIENT + count] = (struct pollfd){client->exchange.connection, POLLIN, 0};
            senders[count++] = client;
        }
    }
    if (poll(watched, FIRST_CLIENT + count, count ? REQUEST_PATIENCE_MS / 10 : -1) < 0)
        return errno == EINTR;
    if ((watched[LISTENER].revents | watched[WAKEUP].revents) & POLLNVAL)
        return false;
    if (watched[WAKEUP].revents)
        eventfd_read(control->wakeup, &(eventfd_t){0});
    for (unsigned i = 0; i < count; i++)
        if (watched[FIRST_CLIENT + i].revents)
            read_request(senders[i]);
    if (watched[LISTENER].revents)
        accept_client(control);
    return true;
}

static void *serve(void *argument) {
    struct control *control = argument;
    while (!load_ordered(&control->must_stop) && serve_once(control))
        continue;
    for_each_client(client, control) {
        if (load_acquire(&client->state) == CLIENT_NONE)
            continue;
        shutdown(client->exchange.connection, SHUT_RDWR);
        drop(client);
    }
    return NULL;
}

static bool open_socket(struct control *control) {
    harrow_error error = {"the process has no descriptor left"};
    store_ordered(&control->wakeup, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
    if (control->wakeup >= 0)
        store_ordered(&control->listener, folder_listen(&control->folder, &error));
    if (control->listener >= 0)
        store_ordered(&listening, control);
    else
        report_warning("there is no control socket: %s", error.message);
    return control->listener >= 0;
}

static void *serve_child(void *argument) {
    struct control *control = argument;
    futex_wait(&control->must_stop, false, (uint64_t)FORK_DELAY_MS * NS_PER_MS);
    return !load_ordered(&control->must_stop) && open_socket(control) ? serve(control) : NULL;
}

/* ---- Starting and stopping ---- */

struct control *control_start(struct instance *instance, struct inspector inspector) {
    if (!settings_number(&instance->settings, SETTING_CONTROL) || getauxval(AT_SECURE))
        return NULL;
    harrow_error error = {"out of memory"};
    struct control *control = malloc(sizeof *control);
    if (control)
        *control = (struct control){instance, inspector, .listener = -1, .wakeup = -1};
    if (!control || !folder_name(&control->folder,
                                 settings_text(&instance->settings, SETTING_CONTROL_DIRECTORY), &error)) {
        report_warning("there is no control socket: %s", error.message);
        free(control);
        return NULL;
    }
    if (open_socket(control) &&
        (control->has_thread = helper_thread_start(&control->thread, "harrow-control", serve, control)))
        return control;
    control_stop(control);
    return NULL;
}

void control_stop(struct control *control) {
    if (!control)
        return;
    store_ordered(&control->must_stop, true);
    futex_wake_all(&control->must_stop);
    if (load_ordered(&control->wakeup) >= 0)
        eventfd_write(load_ordered(&control->wakeup), 1);
    if (control->has_thread)
        pthread_join(control->thread, NULL);
    if (load_ordered(&listening) == control)
        withdraw_at_exit();
    close_descriptor(&control->listener);
    close_descriptor(&control->wakeup);
    free(control);
}

/* The requests' memory is left alone, since a thread may have been in the middle of changing it. */
void control_restart_in_child(struct control *control) {
    if (!control)
        return;
    store_ordered(&listening, NULL);
    for_each_client(client, control) {
        if (client->state == CLIENT_NONE)
            continue;
        client->state = CLIENT_NONE;
        close_descriptor(&client->exchange.connection);
        close_descriptor(&client->exchange.file);
    }
    close_descriptor(&control->listener);
    close_descriptor(&control->wakeup);
    control->has_thread = helper_thread_start(&control->thread, "harrow-control", serve_child, control);
}
