/* See access.h. */
#include "daemon/access.h"

#include "config/spelling.h"
#include "daemon/listener.h"

#include <string.h>

static const char *header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Its time does not tell how much of the guess was right. */
static bool is_token(const char *token, const char *guess) {
    size_t length = strlen(token);
    if (!guess || strlen(guess) != length)
        return false;
    unsigned char difference = 0;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(token[i] ^ guess[i]);
    return difference == 0;
}

/* Programs send it as a bearer token; browsers ask for it as a password. */
static bool brings_token(const char *token, struct MHD_Connection *connection) {
    const char *credentials = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    if (credentials && spelling_has_prefix(credentials, "Bearer "))
        return is_token(token, spelling_skip_prefix(credentials, "Bearer "));
    char *password = NULL, *user = MHD_basic_auth_get_username_password(connection, &password);
    bool is_right = is_token(token, password);
    MHD_free(user);
    MHD_free(password);
    return is_right;
}

static bool is_same_origin(const char *origin, const char *host) {
    const char *authority = strstr(origin, "://");
    return host && authority && strcasecmp(authority + strlen("://"), host) == 0;
}

bool access_is_allowed(const struct access_rules *rules, struct MHD_Connection *connection,
                       const char *target_host, bool needs_token, struct reply *refusal) {
    const char *host = target_host ? target_host : header(connection, MHD_HTTP_HEADER_HOST),
               *origin = header(connection, MHD_HTTP_HEADER_ORIGIN);
    if (rules->needs_loopback_host && host && !names_loopback(host))
        *refusal =
            reply_error(MHD_HTTP_FORBIDDEN, "without a token, Host must be localhost or a loopback address");
    else if (origin && !is_same_origin(origin, host))
        *refusal = reply_error(MHD_HTTP_FORBIDDEN, "a page of another Origin may not use this daemon");
    else if (needs_token && *rules->token && !brings_token(rules->token, connection))
        *refusal = reply_with_header(
            reply_error(MHD_HTTP_UNAUTHORIZED, "send the token as Authorization: Bearer TOKEN"),
            MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Basic realm=\"harrowd: the token is the password\"");
    else
        return true;
    return false;
}
