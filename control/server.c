/* See server.h. The accepting thread owns the clients. A working thread only reads its own, and then says
 * that it is done. */
#include "control/server.h"

#include "control/folder.h"
#include "instance/instance.h"
#include "os/fork_hooks.h"
#include "os/wait.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_WORKING = 32,
    MAX_CLIENTS = 2 * MAX_WORKING, /* past this, the one that has been silent longest makes way */
    REQUEST_PATIENCE_MS = 5000,
    POLL_MS = 1000,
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
    thread_id thread;
};

/* A program that turns into a daemon may close every descriptor, and then open its own under our numbers. */
struct descriptor {
    int number; /* or -1; atomic */
    ino_t inode;
};

struct control {
    struct instance *instance;
    struct inspector *inspector;
    struct control_folder folder;
    struct descriptor listener, wakeup, waker; /* the last two are a pair */
    bool has_thread;
    uint32_t must_stop; /* atomic */
    thread_id thread;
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

static void adopt(struct descriptor *descriptor, int number) {
    struct stat status = {0};
    fstat(number, &status);
    descriptor->inode = status.st_ino;
    store_ordered(&descriptor->number, number);
}

static bool is_ours(const struct descriptor *descriptor) {
    struct stat status;
    return fstat(load_ordered(&descriptor->number), &status) == 0 && S_ISSOCK(status.st_mode) &&
           status.st_ino == descriptor->inode;
}

static void close_own_descriptors(struct control *control) {
    struct descriptor *all[] = {&control->listener, &control->wakeup, &control->waker};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) {
        if (is_ours(all[i]))
            close_descriptor(&all[i]->number);
        store_ordered(&all[i]->number, -1);
    }
}

static void wake(struct control *control) {
    if (is_ours(&control->waker))
        send(load_ordered(&control->waker.number), "", 1, MSG_NOSIGNAL);
}

/* ---- A client ---- */

static void drop(struct client *client) {
    if (load_acquire(&client->state) >= CLIENT_WORKING)
        thread_join(client->thread);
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

    control_answer(control->inspector, &client->exchange);
    store_release(&client->state, CLIENT_DONE);
    wake(control);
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
    fork_hold_off(); /* the JSON parser takes the lock of the locales */
    bool is_valid = control_parse_request(&client->exchange.request, client->text, client->length, &error);
    fork_allow();
    if (!is_valid) {
        refuse(client, error.message);
    } else if (client->exchange.request.verb < VERB_SET) {
        control_answer(control->inspector, &client->exchange);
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
    int connection = accept4(control->listener.number, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection < 0) {
        futex_wait(&control->must_stop, false, (uint64_t)ACCEPT_RETRY_MS * NS_PER_MS);
        return;
    }
    char *text = peer_is_trusted(connection) ? malloc(CONTROL_MAX_REQUEST_BYTES) : NULL;
    if (!text) {
        close(connection);
        return;
    }
    struct client *client = free_place(control);
    *client = (struct client){CLIENT_NONE, control, {connection, .file = -1}, now_ns(), .text = text};
    store_ordered(&client->state, CLIENT_SENDING);
}

/* Returns false if the program has closed our descriptors. */
static bool serve_once(struct control *control) {
    enum { LISTENER, WAKEUP, FIRST_CLIENT };
    struct pollfd watched[FIRST_CLIENT + MAX_CLIENTS] = {{control->listener.number, POLLIN, 0},
                                                         {control->wakeup.number, POLLIN, 0}};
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
    if (wait_for_files(watched, FIRST_CLIENT + count, POLL_MS) < 0)
        return errno == EINTR;
    if (!is_ours(&control->listener) || !is_ours(&control->wakeup))
        return false;
    if (watched[WAKEUP].revents)
        recv(control->wakeup.number, (char[MAX_CLIENTS]){0}, MAX_CLIENTS, 0);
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
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) == 0) {
        adopt(&control->wakeup, pair[0]);
        adopt(&control->waker, pair[1]);
        adopt(&control->listener, folder_listen(&control->folder, &error));
    }
    if (control->listener.number >= 0)
        store_ordered(&listening, control);
    else
        report_warning("there is no control socket: %s", error.message);
    return control->listener.number >= 0;
}

static void *serve_child(void *argument) {
    struct control *control = argument;
    futex_wait(&control->must_stop, false, (uint64_t)FORK_DELAY_MS * NS_PER_MS);
    return !load_ordered(&control->must_stop) && open_socket(control) ? serve(control) : NULL;
}

/* ---- Starting and stopping ---- */

struct control *control_start(struct inspector *inspector) {
    struct instance *instance = inspector->instance;
    if (!settings_number(&instance->settings, SETTING_CONTROL) || getauxval(AT_SECURE))
        return NULL;
    harrow_error error = {"out of memory"};
    struct control *control = malloc(sizeof *control);
    if (control)
        *control = (struct control){instance, inspector, .listener.number = -1, .wakeup.number = -1,
                                    .waker.number = -1};
    if (!control || !folder_name(&control->folder,
                                 settings_text(&instance->settings, SETTING_CONTROL_DIRECTORY), &error)) {
        report_warning("there is no control socket: %s", error.message);
        free(control);
        return NULL;
    }
    if (open_socket(control) &&
        (control->has_thread =
             starter_start(control->instance->starter, &control->thread, "harrow-control", serve, control)))
        return control;
    control_stop(control);
    return NULL;
}

void control_stop(struct control *control) {
    if (!control)
        return;
    store_ordered(&control->must_stop, true);
    futex_wake_all(&control->must_stop);
    wake(control);
    if (control->has_thread)
        thread_join(control->thread);
    if (load_ordered(&listening) == control)
        withdraw_at_exit();
    close_own_descriptors(control);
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
    close_own_descriptors(control);
    control->has_thread =
        starter_start(control->instance->starter, &control->thread, "harrow-control", serve_child, control);
}
