/* The listening socket. Main thread only. */
#ifndef DAEMON_LISTENER_H
#define DAEMON_LISTENER_H

#include <harrow/base.h>
#include <netinet/in.h>
#include <sys/un.h>

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un file;
};

struct listener {
    union socket_address address;
    int socket;
    char name[128]; /* once open: "http://127.0.0.1:7420" or "unix:PATH" */
};

/* Takes HOST:PORT, where HOST is localhost or a numeric address, or unix:PATH. No name is looked up. */
bool listener_parse(struct listener *listener, const char *text, harrow_error *error);

/* Whether only this machine can connect. */
bool listener_is_local(const struct listener *listener);

/* A unix socket is private to the user, and replaces one that nobody listens on. Call it before any thread
 * starts, as it changes the umask for a moment. */
bool listener_open(struct listener *listener, harrow_error *error);
void listener_close(struct listener *listener);

/* For a Host header: localhost, 127.x.x.x or [::1], with any port or none. */
bool names_loopback(const char *host);

#endif
