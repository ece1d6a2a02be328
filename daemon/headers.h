/* Reads the headers that change what a request means: its conditions, and how its body is coded. To ignore
 * one would store or delete what the client did not intend. No state; request threads enter. */
#ifndef DAEMON_HEADERS_H
#define DAEMON_HEADERS_H

#include "daemon/routes.h"

#include <microhttpd.h>

/* Returns false with a refusal if the route cannot take the request as it is meant. */
bool headers_read(struct MHD_Connection *handle, const struct route *route, struct conditions *conditions,
                  struct reply *refusal);

#endif
