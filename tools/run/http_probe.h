/* Asks whether a service listens at a URL, and what it answers. No call waits for long, so that the caller
 * can watch for other things between them. One thread uses a probe. */
#ifndef TOOLS_RUN_HTTP_PROBE_H
#define TOOLS_RUN_HTTP_PROBE_H

#include <harrow/base.h>

struct http_probe {
    const char *url;
    struct addrinfo *addresses;
    int socket_fd; /* of the request that awaits its answer, or -1 */
};

enum { HTTP_NO_ANSWER_YET = 0, HTTP_NOT_HTTP = -1 };

/* Checks only its form: http://HOST[:PORT][/PATH]. */
bool http_url_is_valid(const char *url, harrow_error *error);

/* Looks up the host. It must be closed after a failure too. */
bool http_probe_open(struct http_probe *probe, const char *url, harrow_error *error);
void http_probe_close(struct http_probe *probe);

bool http_probe_finds_listener(const struct http_probe *probe);

/* Sends a GET unless one is under way. Returns the status of its answer, or one of the values above. */
int http_probe_ask(struct http_probe *probe);

#endif
