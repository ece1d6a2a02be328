/* See listener.h. */
#include "daemon/listener.h"

#include "os/messages.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char unix_prefix[] = "unix:";

/* Returns what follows the host in `text`, or NULL. */
static const char *parse_host(union socket_address *address, const char *text) {
    bool is_v6 = *text == '[';
    size_t length = strcspn(text + is_v6, is_v6 ? "]" : ":");
    char host[INET6_ADDRSTRLEN];
    if (length >= sizeof host || (is_v6 && !text[1 + length]))
        return NULL;
    (void)snprintf(host, sizeof host, "%.*s", (int)length, text + is_v6);
    address->any.sa_family = is_v6 ? AF_INET6 : AF_INET;
    void *number = is_v6 ? (void *)&address->v6.sin6_addr : (void *)&address->v4.sin_addr;
    if (inet_pton(address->any.sa_family, strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host, number) !=
        1)
        return NULL;
    return text + length + (is_v6 ? 2 : 0);
}

static bool is_port(const char *text) {
    size_t digits = *text == ':' ? strspn(text + 1, "0123456789") : 0;
    return digits && !text[1 + digits] && strtoul(text + 1, NULL, 10) <= UINT16_MAX;
}

static bool is_loopback(const union socket_address *address) {
    return address->any.sa_family == AF_INET6
               ? IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr)
               : ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool names_loopback(const char *host) {
    union socket_address address;
    const char *rest = parse_host(&address, host);
    return rest && (!*rest || is_port(rest)) && is_loopback(&address);
}

bool listener_parse(struct listener *listener, const char *text, harrow_error *error) {
    *listener = (struct listener){.socket = -1};
    union socket_address *address = &listener->address;
    memset(address, 0, sizeof *address);
    (void)snprintf(listener->name, sizeof listener->name, "%s", text);
    if (strncmp(text, unix_prefix, strlen(unix_prefix)) == 0) {
        const char *path = text + strlen(unix_prefix);
        address->file.sun_family = AF_UNIX;
        if (!*path || strlen(path) >= sizeof address->file.sun_path)
            return fail_with(error, "--listen: a unix socket's path takes 1 to %zu bytes",
                             sizeof address->file.sun_path - 1);
        memcpy(address->file.sun_path, path, strlen(path));
        return true;
    }
    const char *port = parse_host(address, text);
    if (!port || !is_port(port))
        return fail_with(
            error, "--listen cannot be \"%.80s\"; it takes 127.0.0.1:PORT, [::1]:PORT or unix:PATH", text);
    address->v4.sin_port = htons((uint16_t)strtoul(port + 1, NULL, 10)); /* where IPv6 has it too */
    return true;
}

bool listener_is_local(const struct listener *listener) {
    return listener->address.any.sa_family == AF_UNIX || is_loopback(&listener->address);
}

static bool is_abandoned(const union socket_address *address) {
    struct stat status;
    if (lstat(address->file.sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return false;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_refused = connect(probe, &address->any, sizeof address->file) != 0 && errno == ECONNREFUSED;
    close(probe);
    return is_refused;
}

static bool bind_file(const struct listener *listener) {
    if (is_abandoned(&listener->address))
        unlink(listener->address.file.sun_path);
    mode_t mask = umask(S_IXUSR | S_IRWXG | S_IRWXO);
    bool is_bound = bind(listener->socket, &listener->address.any, sizeof listener->address.file) == 0;
    umask(mask);
    return is_bound;
}

static bool bind_port(struct listener *listener) {
    union socket_address *address = &listener->address;
    socklen_t length = sizeof address->v6;
    char host[INET6_ADDRSTRLEN], port[sizeof "65535"];
    if (setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener->socket, &address->any, length) != 0 ||
        getsockname(listener->socket, &address->any, &length) != 0 ||
        getnameinfo(&address->any, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV))
        return false;
    (void)snprintf(listener->name, sizeof listener->name,
                   address->any.sa_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s", host, port);
    return true;
}

bool listener_open(struct listener *listener, harrow_error *error) {
    sa_family_t family = listener->address.any.sa_family;
    listener->socket = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener->socket >= 0 && (family == AF_UNIX ? bind_file(listener) : bind_port(listener)) &&
        listen(listener->socket, SOMAXCONN) == 0)
        return true;
    fail_with(error, "cannot listen on %s: %s", listener->name, strerror(errno));
    if (listener->socket >= 0)
        close(listener->socket);
    return false;
}

/* The file goes first: once the socket is closed, a successor may put its own there. */
void listener_close(struct listener *listener) {
    if (listener->address.any.sa_family == AF_UNIX)
        unlink(listener->address.file.sun_path);
    close(listener->socket);
}
