/* A process's control socket, and the threads that serve it.
 *
 * One thread accepts clients, reads their requests, and answers those that wait for nothing; so it answers
 * in a pause too. Each other request gets a thread of its own. With no client, all sleep. The host calls
 * these functions, one thread at a time. */
#ifndef CONTROL_SERVER_H
#define CONTROL_SERVER_H

#include "control/answers.h"

struct control;

/* NULL without Control, in a setuid program, or after a warning: a program must not fail for want of being
 * watched. */
struct control *control_start(struct inspector *inspector);

/* Waits for the requests that are under way. Takes NULL too, as does the next. */
void control_stop(struct control *control);

/* In a forked child: drops the parent's clients, and serves a socket of its own. */
void control_restart_in_child(struct control *control);

#endif
