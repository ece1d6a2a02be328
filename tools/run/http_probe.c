/* See http_probe.h. */
#include "tools/run/http_probe.h"

#include "os/messages.h"

#include <errno.h>
#include <netdb.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_URL_BYTES = 4096, MAX_PORT = 65535 };

struct url_parts {
    char authority[NI_MAXHOST], host[NI_MAXHOST], port[sizeof "65535"], path[MAX_URL_BYTES];
};

static void copy_match(char *part, size_t capacity, const char *url, regmatch_t match, const char *absent) {
    int length = match.rm_eo - match.rm_so;
    (void)snprintf(part, capacity, "%.*s", length ? length : (int)strlen(absent),
                   length ? url + match.rm_so : absent);
}

static bool split_url(const char *url, struct url_parts *parts) {
    enum { AUTHORITY = 1, NAME = 3, IPV6 = 4, PORT = 6, PATH = 7, GROUP_COUNT };
    static const char form[] = "^http://((([-._[:alnum:]]+)|\\[([:.[:xdigit:]]+)])(:([0-9]{1,5}))?)"
                               "(/[^#[:space:][:cntrl:]]*)?$";
    regex_t pattern;
    regmatch_t groups[GROUP_COUNT];
    if (strlen(url) >= MAX_URL_BYTES || regcomp(&pattern, form, REG_EXTENDED) != 0)
        return false;
    bool is_match = regexec(&pattern, url, GROUP_COUNT, groups, 0) == 0;
    regfree(&pattern);
    if (!is_match)
        return false;
    copy_match(parts->authority, sizeof parts->authority, url, groups[AUTHORITY], "");
    copy_match(parts->host, sizeof parts->host, url, groups[groups[NAME].rm_so < 0 ? IPV6 : NAME], "");
    copy_match(parts->port, sizeof parts->port, url, groups[PORT], "80");
    copy_match(parts->path, sizeof parts->path, url, groups[PATH], "/");
    long port = strtol(parts->port, NULL, 10);
    return port >= 1 && port <= MAX_PORT;
}

bool http_url_is_valid(const char *url, harrow_error *error) {
    struct url_parts parts;
    return split_url(url, &parts) ||
           fail_with(error, "--http takes http://HOST[:PORT][/PATH], not '%.200s'", url);
}

bool http_probe_open(struct http_probe *probe, const char *url, harrow_error *error) {
    *probe = (struct http_probe){.url = url, .socket_fd = -1};
    struct url_parts parts;
    if (!split_url(url, &parts))
        return http_url_is_valid(url, error);
    int failure = getaddrinfo(parts.host, parts.port, &(struct addrinfo){.ai_socktype = SOCK_STREAM},
                              &probe->addresses);
    return !failure || fail_with(error, "cannot look up %.200s: %s", parts.host, gai_strerror(failure));
}

static void hang_up(struct http_probe *probe) {
    if (probe->socket_fd >= 0)
        close(probe->socket_fd);
    probe->socket_fd = -1;
}

void http_probe_close(struct http_probe *probe) {
    hang_up(probe);
    if (probe->addresses)
        freeaddrinfo(probe->addresses);
}

/* A socket that is given the very port that it calls, on which nobody listens yet, connects to itself. */
static bool is_own_peer(int socket_fd, const struct addrinfo *peer) {
    struct sockaddr_storage own;
    return getsockname(socket_fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0 &&
           memcmp(&own, peer->ai_addr, peer->ai_addrlen) == 0;
}

/* Returns a socket, or -1. */
static int connect_to_any(const struct addrinfo *addresses) {
    static const struct timeval patience = {.tv_usec = 200000};
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        int socket_fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (socket_fd < 0)
            continue;
        setsockopt(socket_fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        setsockopt(socket_fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        if (connect(socket_fd, address->ai_addr, address->ai_addrlen) == 0 &&
            !is_own_peer(socket_fd, address))
            return socket_fd;
        close(socket_fd);
    }
    return -1;
}

bool http_probe_finds_listener(const struct http_probe *probe) {
    int socket_fd = connect_to_any(probe->addresses);
    if (socket_fd >= 0)
        close(socket_fd);
    return socket_fd >= 0;
}

static bool send_request(struct http_probe *probe) {
    struct url_parts parts;
    if (!split_url(probe->url, &parts) || (probe->socket_fd = connect_to_any(probe->addresses)) < 0)
        return false;
    char request[sizeof parts];
    int length = snprintf(request, sizeof request, "GET %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n",
                          parts.path, parts.authority);
    /* If this fails, the connection is found closed when the answer is read. */
    (void)send(probe->socket_fd, request, (size_t)length, MSG_NOSIGNAL);
    return true;
}

int http_probe_ask(struct http_probe *probe) {
    if (probe->socket_fd < 0 && !send_request(probe))
        return HTTP_NO_ANSWER_YET;
    char answer[16 << 10] = "";
    ssize_t length = recv(probe->socket_fd, answer, sizeof answer - 1, MSG_WAITALL);
    if (length < 0 && errno == EAGAIN)
        return HTTP_NO_ANSWER_YET;
    hang_up(probe);
    if (length < (ssize_t)strlen("HTTP/1.1 200"))
        return HTTP_NO_ANSWER_YET;
    long status = strtol(answer + strlen("HTTP/1.1"), NULL, 10);
    return strncmp(answer, "HTTP/1.", strlen("HTTP/1.")) == 0 && status > 0 ? (int)status : HTTP_NOT_HTTP;
}
