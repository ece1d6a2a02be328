/* What each request does. The control threads enter. None sends while it holds a lock, so no client can hold
 * up a collection. */
#ifndef CONTROL_ANSWERS_H
#define CONTROL_ANSWERS_H

#include "control/inspector.h"
#include "control/protocol.h"

struct exchange {
    int connection; /* does not block */
    int file;       /* that the client sent, or -1 */
    struct control_request request;
};

/* Returns once the answer is sent, or the connection is shut down. */
void control_answer(struct inspector *inspector, const struct exchange *exchange);

/* Waits for nothing. */
void control_refuse(int connection, const char *message);

/* Collects, and returns a new object that says what came of it; or NULL. */
json_object *control_collect(struct instance *instance, struct request request, harrow_error *error);

#endif
