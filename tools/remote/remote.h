/* Asks other processes, through their control sockets. No state; any thread. */
#ifndef TOOLS_REMOTE_REMOTE_H
#define TOOLS_REMOTE_REMOTE_H

#include "control/folder.h"
#include "control/protocol.h"

enum remote_fault { REMOTE_ABSENT = 1, REMOTE_SILENT, REMOTE_REFUSED };

struct remote_call {
    const struct control_folder *folder;
    pid_t pid;
    enum control_verb verb;
    json_object *arguments;  /* may be NULL; stays the caller's */
    int file;                /* to send along, or 0 */
    unsigned patience_ms;    /* 0: no end */
    enum remote_fault fault; /* after a failure, as is the next */
    harrow_error error;
};

/* Returns the reply, a new object; or NULL. */
json_object *remote_ask(struct remote_call *call);

/* For a request whose reply is followed by lines. Returns a connection from which to read them, or -1. */
int remote_open_lines(struct remote_call *call);

/* Sends a request, and does not wait for the reply. */
void remote_tell(struct remote_call *call);

/* A new array with the status of each process but this one. One that does not answer within a moment has only
 * "pid" and "error". NULL if the folder cannot be used. */
json_object *remote_statuses(const struct control_folder *folder, harrow_error *error);

/* Element `index` of an array of numbers in a status, or 0. */
uint64_t remote_element(const json_object *status, const char *key, size_t index);

/* 0, which no process has, for anything but digits. */
pid_t remote_parse_pid(const char *text, size_t length);

#endif
