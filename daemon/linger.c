/* See linger.h. The threads may outlive the server, so their count is the process's. */
#include "daemon/linger.h"

#include "os/atomics.h"
#include "os/clock.h"
#include "os/threads.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LINGER_MS = 2000, MAX_LINGERING = 32 };

static unsigned lingering; /* atomic */

static void finish(int socket) {
    if (socket >= 0)
        close(socket);
    subtract_relaxed(&lingering, 1);
}

static void *discard_input(void *argument) {
    struct pollfd input = {.fd = (int)(intptr_t)argument, .events = POLLIN};
    char discarded[64 << 10];
    uint64_t end_ns = now_ns() + (uint64_t)LINGER_MS * NS_PER_MS;
    for (uint64_t now; (now = now_ns()) < end_ns;)
        if (poll(&input, 1, (int)((end_ns - now) / NS_PER_MS)) <= 0 ||
            recv(input.fd, discarded, sizeof discarded, MSG_DONTWAIT) <= 0)
            break;
    finish(input.fd);
    return NULL;
}

void linger_on(int socket) {
    int copy = add_relaxed(&lingering, 1) < MAX_LINGERING ? dup(socket) : -1;
    pthread_t thread;
    if (copy >= 0 && pthread_create(&thread, NULL, discard_input, (void *)(intptr_t)copy) == 0)
        pthread_detach(thread);
    else
        finish(copy);
}
